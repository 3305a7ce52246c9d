//go:build interop

package interop

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/scripts/internal/servers"
)

// testSpark follows the Spark recipe of docs/cluster.md.
func testSpark(t *testing.T, c testCluster, job string) {
	days := []string{"a/1", "a/2", "b/1", "b/2", "b/2/late", "with space", "tab\there", "é"}
	local := filepath.Join(t.TempDir(), "days")
	for i, day := range days {
		require.NoError(t, os.MkdirAll(filepath.Join(local, day), 0o755))
		require.NoError(t, os.Link(filepath.Join(job, fmt.Sprint("part-r-0000", i%3)), filepath.Join(local, day, "part")))
	}
	c.fs(t, "-put", local, "/days")
	source, store := "hdfs:///days", "hdfs://"+c.aliceDir(t, "/indexes")

	pending := filepath.Join(t.TempDir(), "pending")
	lines := runSeqfs(t, "index", source, "--index-store", store, "--pending")
	require.GreaterOrEqual(t, strings.Count(lines, "\n"), len(days))
	require.NoError(t, os.WriteFile(pending, []byte(lines), 0o644))

	spark, err := servers.SparkJob(filepath.Join(seqtest.Root(), "scripts", "spark"), t.TempDir(),
		staticBinary(t), pending, "index", source, "-", "--index-store", store)
	require.NoError(t, err)
	spark.Env = append(spark.Env, "XDG_CACHE_HOME="+os.DevNull+"/none") // a task has no cache that it may write
	defer setDelay(c.NameNodes, 0)                                      // also if the job fails, for the tests that follow
	setDelay(c.NameNodes, 20*time.Millisecond)                          // so that a task lives long enough to be killed
	report := outputOf(t, spark)
	setDelay(c.NameNodes, 0)
	require.Regexp(t, `(?m)^2 executors, [1-9] killed$`, report)
	require.Empty(t, runSeqfs(t, "index", source, "--index-store", store, "--pending"))

	// The mount below gets a cache of its own, so all that it knows comes from the store.
	mount := filepath.Join(t.TempDir(), "mnt")
	laptop := seqtest.Command(t, "mount", source, mount, "--index-store", store)
	laptop.Env = append(laptop.Env, "XDG_CACHE_HOME="+t.TempDir())
	sent := traceDataNodes(c)
	outputOf(t, laptop)
	t.Cleanup(func() { runSeqfs(t, "unmount", mount) })
	atStart := sent()

	sent = traceDataNodes(c)
	want, got := seqtest.ReadTree(t, seqtest.Mount(t, local)), readInParallel(t, mount)
	later := sent()
	for _, day := range days {
		part, err := os.ReadFile(filepath.Join(local, day, "part"))
		require.NoError(t, err)
		afterHeader := part[1000:1032] // in the packet that any use of the part begins with
		require.False(t, bytes.Contains(atStart, afterHeader), "the mount read a part to start")
		require.True(t, bytes.Contains(later, afterHeader))
		require.Less(t, len(atStart), len(part)/10)
	}
	require.Len(t, want, 100*len(days))
	require.Equal(t, len(want), len(got), "number of files")
	for name := range want {
		require.True(t, want[name] == got[name], "%s differs", name)
	}
}

// traceDataNodes returns a function that gives all that has since passed to and from the DataNodes.
func traceDataNodes(c testCluster) func() []byte {
	var stops []func() []byte
	for _, dataNode := range c.DataNodes {
		stops = append(stops, dataNode.Trace())
	}
	return func() (all []byte) {
		for _, stop := range stops {
			all = append(all, stop()...)
		}
		return all
	}
}

func setDelay(proxies []*servers.Proxy, delay time.Duration) {
	for _, proxy := range proxies {
		proxy.SetDelay(delay)
	}
}

// staticBinary builds seqfs as a release does.
func staticBinary(t *testing.T) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "seqfs")
	build := exec.Command("go", "build", "-buildvcs=false", "-o", binary, "./cmd/seqfs")
	build.Dir, build.Env = seqtest.Root(), append(os.Environ(), "CGO_ENABLED=0")
	outputOf(t, build)
	return binary
}
