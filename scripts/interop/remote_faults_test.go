//go:build interop

package interop

import (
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

// stopDataNode stops the node at a port until the test ends. The NameNodes take minutes to give it up for dead.
func (c testCluster) stopDataNode(t *testing.T, port string) {
	t.Helper()
	proxy := c.DataNodes[slices.IndexFunc(c.DataNodes, func(p *servers.Proxy) bool { return portOf(p) == port })]
	proxy.Close()
	c.do(t, "stop-datanode", port)
	t.Cleanup(func() {
		c.do(t, "start-datanode", port)
		require.NoError(t, proxy.Reopen())
	})
}

// testHDFSFaults breaks the cluster between two reads of a file, or two writes. It leaves WebHDFS out of reach.
func testHDFSFaults(t *testing.T, c testCluster) {
	t.Run("a slow NameNode", func(t *testing.T) {
		store := newHDFS(t)
		c.do(t, "hold-namespace-millis", "6000")
		_, err := store.ReadDir(hdfsHome)
		require.NoError(t, err)

		// Now it is slow at every call, so that no later attempt is luckier.
		for _, proxy := range c.NameNodes {
			proxy.SetDelay(5500 * time.Millisecond)
			defer proxy.SetDelay(0)
		}
		_, err = store.Stat(hdfsHome)
		require.NoError(t, err)
	})

	t.Run("an open file whose replicas are out of reach fails only itself", func(t *testing.T) {
		store, dir := newHDFS(t), c.aliceDir(t, "/unreachable")
		c.fs(t, "-put", seqtest.Sample(t, secureSample), dir+"/part")
		local, want := noiseFile(t, 1000)
		for range 2 {
			c.do(t, "flush", dir+"/_open", local)
		}
		defer c.do(t, "close", dir+"/_open")
		for _, proxy := range c.DataNodeCalls {
			proxy.Close()
		}
		requireReadsSample(t, "hdfs://"+dir)
		short := openRemote(t, store, dir+"/_open")
		for _, proxy := range c.DataNodeCalls {
			require.NoError(t, proxy.Reopen())
		}
		require.ErrorContains(t, compareRange(short, want, 0, 1000), "still open for writing")
		require.NoError(t, compareRange(openRemote(t, store, dir+"/_open"), slices.Concat(want, want), 0, 2000))
	})

	t.Run("pack goes round a dead DataNode", func(t *testing.T) {
		c.stopDataNode(t, portOf(c.DataNodes[0]))
		local, want := noiseFile(t, 20*hdfsBlock)
		runSeqfs(t, "pack", "--compression", "none", filepath.Dir(local), "hdfs://"+hdfsHome+"/round.seq")
		copied := filepath.Join(t.TempDir(), "round.seq")
		c.fs(t, "-get", hdfsHome+"/round.seq", copied)
		require.True(t, string(want) == runSeqfs(t, "cat", copied, "noise"))
	})

	// A small block is written again. A large one is recovered, and appended to.
	for _, blockSize := range []string{"1m", "16m"} {
		t.Run("a write outlives a DataNode that dies in a block of "+blockSize, func(t *testing.T) {
			c.override(t, "dfs.blocksize", blockSize)
			store, dir := newHDFS(t), c.aliceDir(t, "/resumed-"+blockSize)
			c.do(t, "encryption-zone", dir, "short", "128") // so that the bytes must also be right for their offset
			_, want := noiseFile(t, 19*hdfsBlock+77)
			out, err := store.Create(dir+"/file", storage.CreateOptions{})
			require.NoError(t, err)
			const first = 6*hdfsBlock + 700_001
			_, err = out.Write(want[:first])
			require.NoError(t, err)
			draft := strings.TrimSpace(c.fs(t, "-ls", "-C", dir))
			c.stopDataNode(t, strings.Fields(c.do(t, "replicas", draft))[1])
			writeRemote(t, out, nil, string(want[first:]))
			require.True(t, string(want) == c.fs(t, "-cat", dir+"/file"))
		})
	}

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
		c.stopDataNode(t, portOf(c.DataNodes[serving]))
		require.NoError(t, compareRange(file, want, 100_000+16<<20, len(want)))
	})
}
