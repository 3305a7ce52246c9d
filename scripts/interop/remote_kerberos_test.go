//go:build interop

package interop

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/internal/storage"
	"seqfs/scripts/internal/servers"
)

const (
	rpcProtection      = "hadoop.rpc.protection"
	transferProtection = "dfs.data.transfer.protection"
	nameNodePrincipal  = "dfs.namenode.kerberos.principal"
	secureSample       = "writables/int.seq"
	secureName         = "/name-that-is-secret.seq"
)

// startSecureCluster starts a cluster that holds secureSample as secureName.
func startSecureCluster(t *testing.T, site ...string) testCluster {
	t.Helper()
	c := startCluster(t, servers.Kerberos, site...)
	c.fs(t, "-put", seqtest.Sample(t, secureSample), secureName)
	return c
}

func requireReadsSample(t *testing.T, url string) {
	t.Helper()
	require.Equal(t, runSeqfs(t, "text", seqtest.Sample(t, secureSample)), runSeqfs(t, "text", url))
}

// requireOwner writes a file, and checks whom the cluster took its writer for.
func (c testCluster) requireOwner(t *testing.T, want string) {
	t.Helper()
	out, err := newHDFS(t).Create("/tmp/"+want, storage.CreateOptions{Replace: true})
	writeRemote(t, out, err, "written")
	require.Equal(t, want+"\n", c.fs(t, "-stat", "%u", "/tmp/"+want))
	require.Equal(t, "written", c.fs(t, "-cat", "/tmp/"+want))
}

// useEmptyCache points clients at a ticket cache that does not exist yet, and returns its name.
func useEmptyCache(t *testing.T) string {
	t.Helper()
	cache := "FILE:" + filepath.Join(t.TempDir(), "tickets")
	t.Setenv("KRB5CCNAME", cache)
	return cache
}

// trace returns what passes through proxies during work.
func trace(proxies []*servers.Proxy, work func()) (seen string) {
	for _, proxy := range proxies {
		stop := proxy.Trace()
		defer func() { seen += string(stop()) }()
	}
	work()
	return ""
}

func TestRemoteKerberos(t *testing.T) {
	c := startSecureCluster(t, rpcProtection+"=authentication", transferProtection+"=authentication,privacy")
	c.fs(t, "-mkdir", "/tmp")
	c.fs(t, "-chmod", "777", "/tmp")

	t.Run("a job mounts as its local copy", func(t *testing.T) {
		job := seqtest.Sample(t, "producers/spark-sequencefile")
		c.fs(t, "-put", job, "/job")
		requireMountsAsLocal(t, "hdfs:///job", job)
	})
	t.Run("Hadoop reads what pack wrote", func(t *testing.T) { requireHadoopReadsPack(t, c) })
	t.Run("logins", func(t *testing.T) { testLogins(t, c) })
	t.Run("refusals", func(t *testing.T) { testLoginRefusals(t, c) })
	t.Run("expiry", func(t *testing.T) { testExpiry(t, c) })
	t.Run("a ticket and a token survive a failover", func(t *testing.T) {
		want := c.putNoise(t, "/blocks", 3*hdfsBlock+1234)
		tokens := filepath.Join(t.TempDir(), "tokens")
		c.do(t, "token-file", tokens)
		for _, location := range []string{"", tokens} {
			t.Setenv("HADOOP_TOKEN_FILE_LOCATION", location)
			file := openRemote(t, newHDFS(t), "/blocks")
			c.do(t, "fail-over")
			requireRightBytes(t, file, want)
		}
	})
}

func testLogins(t *testing.T, c testCluster) {
	t.Run("a krb5.conf like that of RHEL 9, in a list", func(t *testing.T) {
		dir := writeFiles(t, map[string]string{
			"conf.d/crypto-policies": "[libdefaults]\npermitted_enctypes = aes256-cts-hmac-sha384-192 " +
				"aes128-cts-hmac-sha256-128 aes256-cts-hmac-sha1-96 aes128-cts-hmac-sha1-96\n",
		})
		require.NoError(t, os.WriteFile(dir+"/krb5.conf", []byte("includedir "+dir+"/conf.d/\n\n[libdefaults]\n"+
			"    dns_canonicalize_hostname = fallback\n    qualify_shortname = \"\"\n    rdns = false\n"+
			"    default_ccache_name = DIR:"+dir+"/cache-%{uid}\n"), 0o644))
		t.Setenv("KRB5_CONFIG", dir+"/krb5.conf:"+c.KDC.Config())
		useEmptyCache(t) // restores the variable afterwards
		require.NoError(t, os.Unsetenv("KRB5CCNAME"))
		outputOf(t, exec.Command("kinit", "-k", "-t", c.KDC.Keytab("alice"), "alice"))
		requireReadsSample(t, "hdfs://"+secureName)
	})

	t.Run("_HOST is the canonical name in lower case", func(t *testing.T) {
		for _, host := range []string{"127.0.0.1", "LocalHost"} {
			requireReadsSample(t, "hdfs://"+host+":"+portOf(c.NameNodes[0])+secureName)
		}
	})

	t.Run("a user of a trusted realm", func(t *testing.T) {
		require.NoError(t, c.KDC.Kinit("bob", useEmptyCache(t), time.Hour))
		c.requireOwner(t, "bob")
	})

	t.Run("a keytab", func(t *testing.T) {
		t.Setenv("KRB5_CLIENT_KTNAME", "FILE:"+c.KDC.Keytab("bob"))
		c.requireOwner(t, "bob")
	})

	t.Run("a keytab that krb5.conf names", func(t *testing.T) {
		useEmptyCache(t)
		dir := writeFiles(t, map[string]string{
			"krb5.conf": "[libdefaults]\ndefault_client_keytab_name = " + c.KDC.Keytab("alice"),
		})
		t.Setenv("KRB5_CONFIG", dir+"/krb5.conf:"+c.KDC.Config())
		c.requireOwner(t, "alice")
	})

	t.Run("a token file of either format", func(t *testing.T) {
		useEmptyCache(t)
		for _, format := range []string{"WRITABLE", "PROTOBUF"} {
			tokens := filepath.Join(t.TempDir(), "tokens")
			c.do(t, "token-file", tokens, format)
			t.Setenv("HADOOP_TOKEN_FILE_LOCATION", tokens)
			requireReadsSample(t, "hdfs://"+secureName)
			c.requireOwner(t, "alice")
		}
	})

	t.Run("a ticket opens an encryption zone but a token is sent to WebHDFS", func(t *testing.T) {
		zone := c.aliceDir(t, "/zone")
		c.do(t, "encryption-zone", zone, "short", "128")
		c.fs(t, "-put", seqtest.Sample(t, secureSample), zone+"/file")
		requireReadsSample(t, "hdfs://"+zone+"/file")

		tokens := filepath.Join(t.TempDir(), "tokens")
		c.do(t, "token-file", tokens)
		t.Setenv("HADOOP_TOKEN_FILE_LOCATION", tokens)
		requireReadsSample(t, c.advisedURL(t, "hdfs://"+zone+"/file", "with a token"))
	})
}

func testLoginRefusals(t *testing.T, c testCluster) {
	for want, arrange := range map[string]func(*testing.T){
		"run kinit": func(t *testing.T) { useEmptyCache(t) },
		"the cluster needs Kerberos": func(t *testing.T) {
			t.Setenv("HADOOP_CONF_DIR", writeFiles(t, map[string]string{
				"core-site.xml": siteFile(property("fs.defaultFS", "hdfs://"+c.NameNodes[0].Addr())),
			}))
		},
		"knows no principal nn/localhost@" + servers.Realm: func(t *testing.T) {
			c.override(t, nameNodePrincipal, "nn/localhost@"+servers.Realm)
		},
		"does not trust yours":           func(t *testing.T) { c.override(t, nameNodePrincipal, "hdfs/_HOST@OTHER.TEST") },
		"the NameNode refuses the login": func(t *testing.T) { c.override(t, nameNodePrincipal, "stranger/localhost") },
		"set " + transferProtection:      func(t *testing.T) { c.override(t, transferProtection, " ") },
		"weaker than all":                func(t *testing.T) { c.override(t, transferProtection, "privacy") },
		"has been cancelled": func(t *testing.T) {
			tokens := filepath.Join(t.TempDir(), "tokens")
			c.do(t, "token-file", tokens)
			c.do(t, "cancel-token", tokens)
			t.Setenv("HADOOP_TOKEN_FILE_LOCATION", tokens)
		},
	} {
		t.Run(want, func(t *testing.T) {
			arrange(t)
			c.requireRefusal(t, want, "text", "hdfs://"+secureName)
		})
	}
}

func testExpiry(t *testing.T, c testCluster) {
	const life = 8 * time.Second
	want := c.putNoise(t, "/expiry", 3*hdfsBlock)
	cache := useEmptyCache(t)
	c.do(t, "block-token-millis", strconv.FormatInt(life.Milliseconds(), 10))
	defer c.do(t, "block-token-millis", "3600000")
	require.NoError(t, c.KDC.Kinit("alice", cache, life))
	file := openRemote(t, newHDFS(t), "/expiry")
	require.NoError(t, compareRange(file, want, 0, 1000))
	time.Sleep(life + time.Second)

	// The block token that the reader holds is stale, and to get another it must log in again.
	err := compareRange(file, want, hdfsBlock, 1000)
	require.ErrorContains(t, err, "ticket of alice@"+servers.Realm+" expired")
	require.NotErrorIs(t, err, fs.ErrNotExist)

	require.NoError(t, c.KDC.Kinit("alice", cache, life))
	require.NoError(t, compareRange(file, want, hdfsBlock, 1000))

	t.Setenv("KRB5_CLIENT_KTNAME", c.KDC.Keytab("alice"))
	time.Sleep(life + time.Second)
	require.NoError(t, compareRange(file, want, 2*hdfsBlock, 1000))
}

// Here clients may leave their calls unprotected, but never their data.
func TestRemoteEncryptedTransfer(t *testing.T) {
	c := startSecureCluster(t, rpcProtection+"=authentication,privacy")
	want := c.putNoise(t, "/blocks", 3*hdfsBlock+1234)
	seen := trace(c.DataNodes, func() {
		store := newHDFS(t)
		require.NoError(t, compareRange(openRemote(t, store, "/blocks"), want, 0, len(want)))
		out, err := store.Create(hdfsHome+"/written", storage.CreateOptions{})
		writeRemote(t, out, err, string(want))
	})
	require.Greater(t, len(seen), 2*len(want))
	require.False(t, strings.Contains(seen, string(want[:64])))
	require.True(t, string(want) == c.fs(t, "-cat", hdfsHome+"/written"))

	showsName := func(work func()) bool { return strings.Contains(trace(c.NameNodes, work), secureName) }
	require.True(t, showsName(func() { requireReadsSample(t, "hdfs://"+secureName) }))
	c.override(t, rpcProtection, "privacy,authentication")
	require.False(t, showsName(func() { c.requireRefusal(t, rpcProtection, "text", "hdfs://"+secureName) }))
}

func TestRemotePrivacy(t *testing.T) {
	c := startSecureCluster(t)
	t.Run("WebHDFS", func(t *testing.T) { testSecureWebHDFS(t, c) })

	tokens := filepath.Join(t.TempDir(), "tokens")
	c.do(t, "token-file", tokens)
	for name, arrange := range map[string]func(*testing.T){
		"as the cluster is set":  func(*testing.T) {},
		"integrity":              func(t *testing.T) { c.override(t, rpcProtection, "integrity") },
		"only the cluster knows": func(t *testing.T) { c.override(t, rpcProtection, "authentication") },
		"only the cluster knows, with a token": func(t *testing.T) {
			c.override(t, rpcProtection, "authentication")
			t.Setenv("HADOOP_TOKEN_FILE_LOCATION", tokens)
		},
	} {
		t.Run("no socket shows a name/"+name, func(t *testing.T) {
			t.Setenv("SSL_CERT_FILE", c.Certificate())
			arrange(t)
			all := slices.Concat(c.NameNodes, c.WebNameNodes, c.TLSNameNodes, c.DataNodes, c.WebDataNodes, c.TLSDataNodes)
			seen := trace(all, func() {
				url := c.advisedURL(t, "hdfs://"+secureName, rpcProtection)
				require.Equal(t, secureRoot+secureName, url)
				requireReadsSample(t, url)
				c.requireRefusal(t, "hadoop fs -put", "pack", t.TempDir(), "hdfs://"+secureName+".new")
			})
			require.NotEmpty(t, seen)
			require.False(t, strings.Contains(seen, secureName))
		})
	}
}
