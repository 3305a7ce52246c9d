//go:build interop

package interop

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/internal/storage"
	"seqfs/internal/storage/hdfs"
	"seqfs/scripts/internal/servers"
)

const (
	hdfsHome  = "/user/alice"
	hdfsBlock = 1 << 20
)

type testCluster struct{ *servers.HDFS }

func startCluster(t *testing.T, security servers.Security, site ...string) testCluster {
	t.Helper()
	project := filepath.Join(seqtest.Root(), "scripts", "cluster")
	cluster, err := servers.StartHDFS(project, t.TempDir(), security, site...)
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	useSettings(t, cluster.Settings())
	return testCluster{cluster}
}

func (c testCluster) do(t *testing.T, words ...string) string {
	t.Helper()
	answer, err := c.Do(words...)
	require.NoError(t, err)
	return answer
}

// fs returns what `hadoop fs args...` prints.
func (c testCluster) fs(t *testing.T, args ...string) string {
	t.Helper()
	output := filepath.Join(t.TempDir(), "output")
	c.do(t, append([]string{"fs", output}, args...)...)
	printed, err := os.ReadFile(output)
	require.NoError(t, err)
	return string(printed)
}

// putNoise has Hadoop write a file of random bytes.
func (c testCluster) putNoise(t *testing.T, name string, size int) []byte {
	t.Helper()
	local, content := noiseFile(t, size)
	c.fs(t, "-put", "-f", local, name)
	return content
}

// aliceDir makes a directory that the tests' user may write.
func (c testCluster) aliceDir(t *testing.T, name string) string {
	t.Helper()
	c.fs(t, "-mkdir", hdfsHome+name)
	c.fs(t, "-chown", "alice", hdfsHome+name)
	return hdfsHome + name
}

// portOf returns the port of a DataNode's proxy, which is also the DataNode's.
func portOf(proxy *servers.Proxy) string {
	_, port, _ := strings.Cut(proxy.Addr(), ":")
	return port
}

// requireRefusal runs seqfs, which must fail for the given cause without trying again, and returns its message.
func (c testCluster) requireRefusal(t *testing.T, cause string, args ...string) string {
	t.Helper()
	for _, proxy := range c.NameNodes {
		proxy.TakeTraffic()
	}
	result := seqtest.Run(t, args...)
	require.Equal(t, 2, result.Status, result.Stderr)
	require.Contains(t, result.Stderr, cause)
	t.Log(result.Stderr)
	connections := c.NameNodes[0].TakeTraffic().Connections + c.NameNodes[1].TakeTraffic().Connections
	require.LessOrEqual(t, connections, int64(10), "each attempt opens one, and 15 s hold about twenty")
	return result.Stderr
}

// advisedURL returns the URL that seqfs offers when it cannot read url for the given cause.
func (c testCluster) advisedURL(t *testing.T, url, cause string) string {
	t.Helper()
	_, advised, ok := strings.Cut(c.requireRefusal(t, cause, "text", url), ": use ")
	require.True(t, ok)
	return strings.TrimSpace(advised)
}

func newHDFS(t *testing.T) storage.Store {
	t.Helper()
	store, err := hdfs.New("")
	require.NoError(t, err)
	return store
}

// openListed opens the only file in dir.
func openListed(t *testing.T, store storage.Store, dir string) storage.File {
	t.Helper()
	listed, err := store.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, listed, 1)
	file, err := store.Open(listed[0])
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, file.Close()) })
	return file
}

func testHDFS(t *testing.T, c testCluster, job string) {
	c.fs(t, "-put", job, "/job")
	t.Run("store reads", func(t *testing.T) { testHDFSReads(t, c) })
	t.Run("store writes", func(t *testing.T) { testHDFSWrites(t, c) })

	t.Run("a job mounts as its local copy", func(t *testing.T) {
		requireMountsAsLocal(t, "hdfs://"+servers.Nameservice+"/job", job)
	})
	t.Run("settings", func(t *testing.T) { testHDFSSettings(t, c, job) })
	t.Run("Hadoop reads what pack wrote", func(t *testing.T) { requireHadoopReadsPack(t, c) })
	t.Run("Hadoop reads the MapFile that import wrote", func(t *testing.T) {
		table := filepath.Join(t.TempDir(), "table.csv")
		require.NoError(t, os.WriteFile(table, []byte("id,name\n2,two\n1,one\n"), 0o644))
		for range 2 {
			runSeqfs(t, "import", table, "hdfs:"+hdfsHome+"/names",
				"--key=id:int", "--value=name:text", "--mapfile", "--force")
		}
		require.Equal(t, "1\tone\n2\ttwo\n", c.fs(t, "-text", hdfsHome+"/names/data"))
	})
	t.Run("silent DataNodes give EIO until they return", func(t *testing.T) {
		requireOutageAndRecovery(t, "hdfs:///job", job, c.DataNodes...)
	})
	t.Run("silent NameNodes give EIO until they return", func(t *testing.T) {
		requireOutageAndRecovery(t, "hdfs:///job", job, c.NameNodes...)
	})
}

func testHDFSReads(t *testing.T, c testCluster) {
	store := newHDFS(t)

	t.Run("right bytes across blocks", func(t *testing.T) {
		want := c.putNoise(t, "/blocks", 9*hdfsBlock+1234)
		requireRightBytes(t, openRemote(t, store, "/blocks"), want)

		// The library's Seek takes this jump back to the first block for a short skip in the second.
		file := openRemote(t, newHDFS(t), "/blocks")
		require.NoError(t, compareRange(file, want, hdfsBlock+4096, 4096))
		require.NoError(t, compareRange(file, want, 16384, 4096))
	})

	t.Run("a changed file is not read", func(t *testing.T) {
		local, _ := noiseFile(t, 5000)
		for _, change := range [][]string{
			{"-put", "-f", local, "/changing"}, {"-truncate", "-w", "100", "/changing"}, {"-rm", "/changing"},
		} {
			want := c.putNoise(t, "/changing", 5000)
			file := openRemote(t, store, "/changing")
			c.fs(t, change...)
			require.ErrorIs(t, compareRange(file, want, 0, 5000), storage.ErrChanged, change)
		}
	})

	t.Run("an open file is read as far as it was flushed", func(t *testing.T) {
		c.fs(t, "-mkdir", "/open")
		var want []byte
		// The NameNode hears only of a block's first flush. The third fills a block, and the fourth starts one.
		for _, size := range []int{1000, 2000, hdfsBlock - 3000, 10, 500} {
			local, more := noiseFile(t, size)
			c.do(t, "flush", "/open/log", local)
			want = append(want, more...)
			listed, err := store.ReadDir("/open")
			require.NoError(t, err)
			require.EqualValues(t, len(want), listed[0].Size)
			require.NoError(t, compareRange(openRemote(t, store, "/open/log"), want, 0, len(want)))
		}

		// Its date says nothing, since flushes do not move it.
		c.fs(t, "-touch", "-m", "-t", "20200101:000000", "/open/log")
		require.NoError(t, compareRange(openListed(t, newHDFS(t), "/open"), want, 0, len(want)))
	})

	t.Run("a file that is truncated and grows back is not read on", func(t *testing.T) {
		local, _ := noiseFile(t, 2*hdfsBlock)
		for _, kept := range []int{100, hdfsBlock} { // the first keeps its block's id
			want := c.putNoise(t, "/regrown", 2*hdfsBlock)
			file := openRemote(t, store, "/regrown")
			require.NoError(t, compareRange(file, want, kept, 5000))
			c.fs(t, "-truncate", "-w", strconv.Itoa(kept), "/regrown")
			c.fs(t, "-appendToFile", local, "/regrown")
			time.Sleep(time.Second) // for so long a reader may go on with the old blocks
			require.ErrorIs(t, compareRange(file, want, kept+100_000, 5000), storage.ErrChanged, kept)
		}
	})

	t.Run("a listing takes several batches, or none", func(t *testing.T) {
		dir := c.aliceDir(t, "/many")
		var names []string
		for _, count := range []int{0, 1000, 1001} {
			had := len(names)
			for i := had; i < count; i++ {
				names = append(names, dir+"/"+strconv.Itoa(i))
			}
			c.fs(t, append([]string{"-mkdir", "-p", dir}, names[had:]...)...)
			entries, err := store.ReadDir(dir)
			require.NoError(t, err)
			var got []string
			for _, entry := range entries {
				got = append(got, entry.Path)
			}
			require.ElementsMatch(t, names, got)
		}
	})

	t.Run("a file that has grown or been closed is still read", func(t *testing.T) {
		c.fs(t, "-mkdir", "/growing")
		local, want := noiseFile(t, 700_000)
		c.do(t, "flush", "/growing/log", local)
		for _, change := range []func(){
			func() { c.do(t, "flush", "/growing/log", local) },
			func() { c.do(t, "close", "/growing/log") },
			func() { c.fs(t, "-appendToFile", local, "/growing/log") },
		} {
			file := openListed(t, newHDFS(t), "/growing")
			change()
			require.NoError(t, compareRange(file, want, 0, len(want)))
		}
	})

	t.Run("what hdfs:// cannot read, the URL in its message can", func(t *testing.T) {
		for kind, cause := range map[string]string{"erasure-code": "erasure coding", "encryption-zone": "128 bits"} {
			dir := c.aliceDir(t, "/"+kind)
			c.do(t, kind, dir)
			c.fs(t, "-put", seqtest.Sample(t, secureSample), dir+"/part")
			requireReadsSample(t, c.advisedURL(t, "hdfs://"+dir+"/part", cause))
			requireReadsSample(t, c.advisedURL(t, "hdfs://"+dir, cause))
			c.requireRefusal(t, "hadoop fs -put", "pack", t.TempDir(), "hdfs://"+dir+"/new")
			require.Equal(t, dir+"/part\n", c.fs(t, "-ls", "-C", dir))
		}
	})

	t.Run("a key server's denial is named", func(t *testing.T) {
		dir := c.aliceDir(t, "/denied")
		c.do(t, "encryption-zone", dir, "denied", "128")
		c.fs(t, "-put", seqtest.Sample(t, secureSample), dir+"/part")
		c.requireRefusal(t, "the key server refuses", "text", "hdfs://"+dir)
	})

	t.Run("refusals keep their meaning", func(t *testing.T) {
		_, err := store.Stat("/missing")
		require.ErrorIs(t, err, fs.ErrNotExist)
		require.ErrorContains(t, err, "hdfs://"+servers.Nameservice+"/missing")
		want := c.putNoise(t, "/private", 10)
		c.fs(t, "-chmod", "600", "/private")
		require.ErrorContains(t, compareRange(openRemote(t, store, "/private"), want, 0, 10), "user=alice")
	})
}

func writeRemote(t *testing.T, out storage.Output, err error, content string) {
	t.Helper()
	require.NoError(t, err)
	defer out.Discard()
	_, err = io.WriteString(out, content)
	require.NoError(t, err)
	require.NoError(t, out.Commit())
}

func testHDFSWrites(t *testing.T, c testCluster) {
	t.Run("merge", func(t *testing.T) { testMergeWithin(t, "hdfs://"+c.aliceDir(t, "/merged")) })

	store, dir := newHDFS(t), c.aliceDir(t, "/outputs")
	file, mapFile := dir+"/file", dir+"/map"

	for _, size := range []int{0, 2 * hdfsBlock, 3*hdfsBlock + 17} {
		_, content := noiseFile(t, size)
		out, err := store.Create(file, storage.CreateOptions{Replace: size > 0})
		writeRemote(t, out, err, string(content))
		require.True(t, string(content) == c.fs(t, "-cat", file), "size %d", size)
	}
	require.Equal(t, "alice 644\n", c.fs(t, "-stat", "%u %a", file))
	c.fs(t, "-chmod", "600", file)
	private, err := store.Create(file, storage.CreateOptions{Replace: true})
	writeRemote(t, private, err, "private")
	require.Equal(t, "600\n", c.fs(t, "-stat", "%a", file))
	_, err = store.Create(file, storage.CreateOptions{})
	require.ErrorIs(t, err, fs.ErrExist)

	for _, content := range []string{"SEQ old", "SEQ new"} {
		out, err := store.CreateDir(mapFile, storage.CreateOptions{Replace: true})
		require.NoError(t, err)
		for _, name := range []string{"data", "index"} {
			member, err := out.Create(name)
			writeRemote(t, member, err, content)
		}
		require.NoError(t, out.Commit())
		out.Discard()
		require.Equal(t, content, c.fs(t, "-cat", mapFile+"/data"))
	}
	_, err = store.Create(mapFile, storage.CreateOptions{Replace: true})
	require.ErrorContains(t, err, "only a file can be replaced")
	_, err = store.CreateDir(dir, storage.CreateOptions{Replace: true})
	require.ErrorContains(t, err, "not a MapFile")

	late, err := store.Create(dir+"/raced", storage.CreateOptions{})
	require.NoError(t, err)
	_, err = io.WriteString(late, "late")
	require.NoError(t, err)
	local, early := noiseFile(t, 10)
	for _, proxy := range c.NameNodes { // Hadoop takes the name after the last check, while the rename is on its way
		proxy.Watch(func(piece []byte) {
			if strings.Contains(string(piece), "rename2") {
				_, _ = c.Do("fs", os.DevNull, "-put", local, dir+"/raced")
			}
		})
		defer proxy.Watch(nil)
	}
	require.ErrorIs(t, late.Commit(), fs.ErrExist)
	late.Discard()
	require.Equal(t, string(early), c.fs(t, "-cat", dir+"/raced"))

	require.Equal(t, []string{file, mapFile, dir + "/raced"}, strings.Fields(c.fs(t, "-ls", "-C", dir)),
		"no draft is left")
}

func requireHadoopReadsPack(t *testing.T, c testCluster) {
	t.Helper()
	var lines, printed strings.Builder
	for i := range 100_000 {
		line := strconv.Itoa(i) + "\tvalue " + strconv.Itoa(i*i) + "\n"
		lines.WriteString(line)
		printed.WriteString("a.log\t" + line)
	}
	input := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(input, "a.log"), []byte(lines.String()), 0o644))
	runSeqfs(t, "pack", "--lines", "--compression", "none", input, "hdfs://"+hdfsHome+"/packed.seq")
	requireSameLines(t, printed.String(), c.fs(t, "-text", hdfsHome+"/packed.seq"))
}
