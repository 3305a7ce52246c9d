//go:build interop

package interop

import (
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/internal/storage"
	"seqfs/internal/storage/webhdfs"
	"seqfs/scripts/internal/servers"
)

const (
	webRoot    = "webhdfs://" + servers.Nameservice
	secureRoot = "swebhdfs://" + servers.Nameservice
)

func testWebHDFS(t *testing.T, c testCluster, job string) {
	home := c.aliceDir(t, "/web")

	t.Run("erasure-coded and encrypted files mount as their local copy", func(t *testing.T) {
		part := filepath.Join(job, "part-r-00000")
		for _, kind := range []string{"erasure-code", "encryption-zone"} {
			dir := c.aliceDir(t, "/web/"+kind)
			c.do(t, kind, dir)
			c.fs(t, "-put", part, dir)
			requireMountsAsLocal(t, webRoot+dir+"/part-r-00000", part)
		}
	})

	t.Run("reads follow a failover", func(t *testing.T) {
		store, err := webhdfs.New("webhdfs", servers.Nameservice)
		require.NoError(t, err)
		want := c.putNoise(t, home+"/small", 100)
		for range 2 {
			c.do(t, "fail-over")
			require.NoError(t, compareRange(openRemote(t, store, home+"/small"), want, 0, 100))
		}
	})

	t.Run("NameNodes", func(t *testing.T) { testWebStore(t, c, servers.Nameservice, c.aliceDir(t, "/direct")) })

	t.Run("HttpFS", func(t *testing.T) {
		gateway, err := c.StartGateway(t.TempDir())
		require.NoError(t, err)
		defer gateway.Close()
		testWebStore(t, c, gateway.Addr, c.aliceDir(t, "/gateway"))
	})
}

func testWebStore(t *testing.T, c testCluster, authority, home string) {
	store, err := webhdfs.New("webhdfs", authority)
	require.NoError(t, err)

	t.Run("right bytes come until the file is replaced", func(t *testing.T) {
		name := home + "/a+b;c=d&e %41#é"
		want := c.putNoise(t, home+"/noise", 3*hdfsBlock+1)
		c.fs(t, "-mv", home+"/noise", name)
		file := openRemote(t, store, name)
		for offset := 0; offset < len(want); offset += 300_000 {
			require.NoError(t, compareRange(file, want, offset, 300_000))
		}

		file = openRemote(t, store, name)
		local, _ := noiseFile(t, 100)
		c.fs(t, "-appendToFile", local, name)
		require.NoError(t, compareRange(file, want, len(want)-100, 100))
		c.fs(t, "-mv", name, home+"/old")
		require.ErrorIs(t, compareRange(file, want, 0, 100), storage.ErrChanged)
		c.putNoise(t, home+"/noise", len(want))
		c.fs(t, "-mv", home+"/noise", name)
		require.ErrorIs(t, compareRange(file, want, hdfsBlock, 100), storage.ErrChanged)
	})

	t.Run("an open file reads as far as it was flushed", func(t *testing.T) {
		local, want := noiseFile(t, hdfsBlock+300_000)
		c.do(t, "flush", home+"/open", local)
		defer c.do(t, "close", home+"/open")
		require.NoError(t, compareRange(openRemote(t, store, home+"/open"), want, len(want)-1000, 1000))
	})

	t.Run("a listing takes several pages", func(t *testing.T) {
		dir := home + "/many"
		var want, got []string
		for i := range 120 {
			want = append(want, fmt.Sprintf("%s/%03d +&%%é", dir, i))
		}
		c.fs(t, append([]string{"-mkdir", "-p"}, want...)...)
		entries, err := store.ReadDir(dir)
		require.NoError(t, err)
		for _, entry := range entries {
			got = append(got, entry.Path)
		}
		require.Equal(t, want, got)
	})

	t.Run("an old file reads to its end, and refusals are named", func(t *testing.T) {
		want := c.putNoise(t, home+"/old", 100)
		c.fs(t, "-touch", "-t", "20200101:000000", home+"/old")
		require.NoError(t, compareRange(openRemote(t, store, home+"/old"), want, 0, 100))
		c.fs(t, "-chmod", "600", home+"/old")
		require.ErrorIs(t, compareRange(openRemote(t, store, home+"/old"), want, 0, 100), fs.ErrPermission)
		_, err := store.Stat(home + "/missing")
		require.ErrorIs(t, err, fs.ErrNotExist)
	})
}

// testSecureWebHDFS needs a cluster with Kerberos.
func testSecureWebHDFS(t *testing.T, c testCluster) {
	sample := seqtest.Sample(t, "writables/int.seq")
	name := path.Join(c.aliceDir(t, "/secure-web"), "int.seq")
	c.fs(t, "-put", sample, name)
	c.fs(t, "-chown", "alice", name)
	c.fs(t, "-chmod", "600", name)
	want, url := runSeqfs(t, "text", sample), secureRoot+name
	requireRefusal := func(t *testing.T, cause string) {
		result := seqtest.Run(t, "text", url)
		require.Equal(t, 2, result.Status)
		require.Contains(t, result.Stderr, cause)
	}
	requireRefusal(t, "certificate")

	t.Setenv("SSL_CERT_FILE", c.Certificate())
	require.Equal(t, want, runSeqfs(t, "text", url))

	t.Setenv("KRB5CCNAME", "FILE:"+filepath.Join(t.TempDir(), "none"))
	requireRefusal(t, "kinit")

	tokens := filepath.Join(t.TempDir(), "tokens")
	c.do(t, "token-file", tokens)
	t.Setenv("HADOOP_TOKEN_FILE_LOCATION", tokens)
	require.Equal(t, want, runSeqfs(t, "text", url))
}
