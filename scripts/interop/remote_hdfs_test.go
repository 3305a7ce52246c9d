//go:build interop

package interop

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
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

func startCluster(t *testing.T, security servers.Security) testCluster {
	t.Helper()
	cluster, err := servers.StartHDFS(filepath.Join(seqtest.Root(), "scripts", "cluster"), t.TempDir(), security)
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

func newHDFS(t *testing.T) storage.Store {
	t.Helper()
	store, err := hdfs.New("")
	require.NoError(t, err)
	return store
}

func testHDFS(t *testing.T, c testCluster, job string) {
	c.fs(t, "-put", job, "/job")
	t.Run("store reads", func(t *testing.T) { testHDFSReads(t, c) })
	t.Run("store writes", func(t *testing.T) { testHDFSWrites(t, c) })

	t.Run("a job mounts as its local copy", func(t *testing.T) {
		requireMountsAsLocal(t, "hdfs://"+servers.Nameservice+"/job", job)
	})
	t.Run("a NameNode can be named by its address", func(t *testing.T) {
		require.Equal(t, runSeqfs(t, "ls", "-R", job), runSeqfs(t, "ls", "-R", "hdfs://"+c.NameNodes[0].Addr()+"/job"))
	})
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
	t.Run("store survives faults", func(t *testing.T) { testHDFSFaults(t, c) })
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

		c.fs(t, "-touch", "-m", "-t", "20200101:000000", "/open/log")
		listed, err := store.ReadDir("/open")
		require.NoError(t, err)
		file, err := store.Open(listed[0])
		require.NoError(t, err)
		defer file.Close()
		require.ErrorContains(t, compareRange(file, want, 0, 10), "still open for writing")
	})

	t.Run("erasure coding is refused by name", func(t *testing.T) {
		dir := c.aliceDir(t, "/striped")
		c.do(t, "erasure-code", dir)
		want := c.putNoise(t, dir+"/part", 3*hdfsBlock)
		err := compareRange(openRemote(t, store, dir+"/part"), want, 0, 100)
		require.ErrorContains(t, err, store.URL(dir+"/part")+": erasure coding is not supported")
		_, err = store.Create(dir+"/new", storage.CreateOptions{})
		require.ErrorContains(t, err, "erasure coding is not supported")
		require.Equal(t, dir+"/part\n", c.fs(t, "-ls", "-C", dir))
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
	early, err := store.Create(dir+"/raced", storage.CreateOptions{})
	writeRemote(t, early, err, "early")
	require.ErrorIs(t, late.Commit(), fs.ErrExist)
	late.Discard()
	require.Equal(t, "early", c.fs(t, "-cat", dir+"/raced"))

	require.Equal(t, []string{file, mapFile, dir + "/raced"}, strings.Fields(c.fs(t, "-ls", "-C", dir)),
		"no draft is left")
}

// testHDFSFaults breaks the cluster between two reads of a file, or two writes.
func testHDFSFaults(t *testing.T, c testCluster) {
	want := c.putNoise(t, "/faults", 12*hdfsBlock)
	requireSurvives := func(t *testing.T, fault func()) {
		file := openRemote(t, newHDFS(t), "/faults")
		require.NoError(t, compareRange(file, want, 0, 100_000))
		fault()
		start := time.Now()
		require.NoError(t, compareRange(file, want, 100_000, len(want)))
		require.Less(t, time.Since(start), outageDeadline)
		requireRightBytes(t, file, want)
	}

	t.Run("a NameNode failover", func(t *testing.T) {
		out, err := newHDFS(t).Create(hdfsHome+"/failover", storage.CreateOptions{})
		require.NoError(t, err)
		_, err = out.Write(want[:hdfsBlock+5])
		require.NoError(t, err)
		requireSurvives(t, func() { c.do(t, "fail-over") })
		writeRemote(t, out, nil, string(want[hdfsBlock+5:]))
		require.True(t, string(want) == c.fs(t, "-cat", hdfsHome+"/failover"))
	})

	t.Run("a failover from a NameNode that has gone silent", func(t *testing.T) {
		active, err := strconv.Atoi(c.do(t, "active-namenode"))
		require.NoError(t, err)
		defer c.NameNodes[active].SetSilent(false)
		requireSurvives(t, func() {
			c.NameNodes[active].SetSilent(true)
			c.do(t, "fail-over")
		})
	})

	t.Run("DataNodes stopped mid-read", func(t *testing.T) {
		// One block that is too large for the sockets' buffers, so that its transfer is running when its node stops.
		local, want := noiseFile(t, 48<<20)
		c.fs(t, "-D", "dfs.blocksize=67108864", "-put", local, "/one-block")
		file := openRemote(t, newHDFS(t), "/one-block")
		require.NoError(t, compareRange(file, want, 0, 100_000))
		for _, proxy := range c.DataNodes {
			proxy.TakeTraffic()
		}
		require.NoError(t, compareRange(file, want, 100_000, 16<<20))
		serving := slices.IndexFunc(c.DataNodes, func(p *servers.Proxy) bool { return p.TakeTraffic().Bytes > 4<<20 })
		c.do(t, "stop-datanode", portOf(c.DataNodes[serving]))
		require.NoError(t, compareRange(file, want, 100_000+16<<20, len(want)))
	})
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

func TestRemoteKerberos(t *testing.T) {
	c := startCluster(t, servers.Kerberos)
	want := c.putNoise(t, "/blocks", 3*hdfsBlock+1234)

	t.Run("store follows the ticket cache", func(t *testing.T) {
		store, aside := newHDFS(t), c.TicketCache()+".aside"
		require.NoError(t, os.Rename(c.TicketCache(), aside))
		_, err := store.Stat("/blocks")
		require.ErrorContains(t, err, "run kinit")
		require.NotErrorIs(t, err, fs.ErrNotExist)

		require.NoError(t, os.Rename(aside, c.TicketCache()))
		requireRightBytes(t, openRemote(t, store, "/blocks"), want)
		out, err := store.Create(hdfsHome+"/written", storage.CreateOptions{})
		writeRemote(t, out, err, string(want))
		require.True(t, string(want) == c.fs(t, "-cat", hdfsHome+"/written"))
	})
	t.Run("store survives a failover", func(t *testing.T) {
		file := openRemote(t, newHDFS(t), "/blocks")
		c.do(t, "fail-over")
		requireRightBytes(t, file, want)
	})
	t.Run("a job mounts as its local copy", func(t *testing.T) {
		job := seqtest.Sample(t, "producers/spark-sequencefile")
		c.fs(t, "-put", job, "/job")
		requireMountsAsLocal(t, "hdfs:///job", job)
	})
	t.Run("Hadoop reads what pack wrote", func(t *testing.T) { requireHadoopReadsPack(t, c) })
}
