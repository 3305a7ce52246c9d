package kerberos

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/stretchr/testify/require"
)

// What needs a KDC is tested in scripts/interop.

// inFiles makes files in a new working directory, and leaves no Kerberos setting but a krb5.conf there.
func inFiles(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	}
	t.Setenv("KRB5_CONFIG", "krb5.conf")
	t.Setenv("KRB5CCNAME", "")
	t.Setenv("KRB5_CLIENT_KTNAME", "")
}

func TestProfileFollowsListsAndIncludes(t *testing.T) {
	inFiles(t, map[string]string{
		"first": "text before any section\nincludedir conf.d\n[libdefaults]\n dns_canonicalize_hostname = fallback\n" +
			" default_ccache_name = too late\n[realms]\n A =\n {\n  kdc = a1\n }\n B = {\n  kdc = [::1]:99\n }*\n",
		"conf.d/cache":         "[libdefaults]\n; a comment\n default_ccache_name = \"FILE:/c/%{uid}\"\r\n",
		"conf.d/a.rpmsave":     "[libdefaults]\n default_ccache_name = left over\n",
		"conf.d/policies.conf": "[libdefaults]\n permitted_enctypes = camellia256-cts-cmac aes128-sha2\n",
		"second": "[realms]\n A = {\n  kdc = a2\n }\n B = {\n  kdc = closed\n }\n" +
			"[domain_realm]\n .a.example = A\n b.a.example = B\n",
	})
	t.Setenv("KRB5_CONFIG", "first:missing:second")
	p, err := loadProfile()
	require.NoError(t, err)

	cache, err := cacheFile(p)
	require.NoError(t, err)
	require.Equal(t, fmt.Sprint("/c/", os.Getuid()), cache)
	conf := p.forLibrary()
	require.Equal(t, []string{"a1:88", "a2:88"}, conf.Realms[0].KDC)
	require.Equal(t, []string{"[::1]:99"}, conf.Realms[1].KDC)
	require.Equal(t, []int32{etypeID.AES128_CTS_HMAC_SHA256_128}, conf.LibDefaults.DefaultTGSEnctypeIDs)
	for host, want := range map[string]string{"x.a.example": "A", "x.b.a.example": "B", "a.example": ""} {
		require.Equal(t, want, p.realmOf(host), host)
	}
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	for _, c := range []struct{ variable, value, want string }{
		{"KRB5CCNAME", "KEYRING:persistent:0", "KRB5CCNAME=FILE:"},
		{"KRB5CCNAME", "FILE:empty", "run kinit"},
		{"KRB5CCNAME", "gone", "run kinit"},
		{"KRB5_CLIENT_KTNAME", "gone", "read the keytab"},
		{"KRB5_CLIENT_KTNAME", "cut", "cut is not a keytab"},
		{"KRB5_CONFIG", "loop", "form a loop"},
		{"KRB5_CONFIG", "lacking", "lacking:1: open gone"},
	} {
		inFiles(t, map[string]string{
			"empty": "", "cut": "\x05\x02\x00\x00\x00\x40hunter2", "loop": "include loop", "lacking": "include gone",
		})
		t.Setenv(c.variable, c.value)
		_, err := new(Login).Negotiate("127.0.0.1")
		require.ErrorContains(t, err, c.want)
		require.NotContains(t, err.Error(), "hunter2")
		require.NotErrorIs(t, err, fs.ErrNotExist)
		require.NotErrorIs(t, err, ErrNoKDC)
	}
}

func TestTokensGoOnlyToTheirOwnService(t *testing.T) {
	const file = "HDTS\x00\x01" + "\x05alias\x02id\x07hunter2\x04KIND\x0b127.0.0.1:1"
	inFiles(t, map[string]string{"tokens": file + "\x00"})
	t.Setenv("HADOOP_TOKEN_FILE_LOCATION", "tokens")
	for service, isFound := range map[string]bool{
		"127.0.0.1:1": true, "localhost:1": true, "127.0.0.1:2": false, "127.0.0.2:1": false, "ha-hdfs:main": false,
	} {
		token, err := FindToken([]string{"KIND"}, []string{service})
		require.NoError(t, err)
		require.Equal(t, isFound, token != nil, service)
		require.NotContains(t, fmt.Sprint(token), "hunter2")
	}
	for size := range len(file) {
		require.NoError(t, os.WriteFile("tokens", []byte(file[:size]), 0o600))
		_, err := FindToken(nil, nil)
		require.ErrorContains(t, err, "not a Hadoop token file")
	}
}
