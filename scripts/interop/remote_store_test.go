//go:build interop

package interop

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/internal/seqtest/archive"
	"seqfs/scripts/internal/servers"
)

// smallDays writes a source of directories 00, 01, ..., each of which alone has the key of its name.
func smallDays(t *testing.T, count int) string {
	t.Helper()
	local := filepath.Join(t.TempDir(), "days")
	for i := range count {
		day := fmt.Sprintf("%02d", i)
		archive.Format{}.Write(t, filepath.Join(local, day, "part"), []archive.Pair{{Key: "a.log\t" + day, Value: day}})
	}
	return local
}

// runCold runs seqfs with an empty cache.
func runCold(t *testing.T, input string, args ...string) seqtest.Result {
	t.Helper()
	cmd := seqtest.Command(t, args...)
	cmd.Env, cmd.Stdin = append(cmd.Env, "XDG_CACHE_HOME="+t.TempDir()), strings.NewReader(input)
	result := seqtest.Finish(t, cmd)
	require.Zero(t, result.Status, result.Stderr)
	return result
}

func testS3Store(t *testing.T, server *servers.S3) {
	const days = 40
	source, err := server.Upload(smallDays(t, days), "days")
	require.NoError(t, err)
	store := "--index-store=s3://" + servers.Bucket + "/indexes"
	requests := func(input string, args ...string) (seqtest.Result, int) {
		server.Proxy.TakeTraffic()
		result := runCold(t, input, append(args, store)...)
		return result, int(server.Proxy.TakeTraffic().Requests)
	}

	_, count := requests("07\n", "index", source, "-")
	require.Less(t, count, days, "a task must not pay for its siblings")
	t.Log("one task:", count)
	pending, count := requests("", "index", source, "--pending")
	require.Len(t, strings.Fields(pending.Stdout), days-1)
	t.Log("--pending:", count)
	_, count = requests(pending.Stdout, "index", source, "-")
	t.Log("the other tasks:", count)
	pending, _ = requests("", "index", source, "--pending")
	require.Empty(t, pending.Stdout)

	// For each directory: its listing, a probe for a MapFile, and two requests each for its manifest and its filter.
	found, count := requests("", "get", source, "23")
	require.Empty(t, found.Stderr)
	require.Contains(t, found.Stdout, "23")
	require.LessOrEqual(t, count, 6*days+12)
	t.Log("a look-up:", count)
}

func testHDFSStore(t *testing.T, c testCluster) {
	c.fs(t, "-put", smallDays(t, 4), "/modes")
	store := c.aliceDir(t, "/modes-store")
	c.fs(t, "-chown", "-R", "alice:staff", "/modes", store)
	c.fs(t, "-chmod", "700", "/modes/01")
	c.fs(t, "-chmod", "640", "/modes/02/part", "/modes/03/part")
	c.fs(t, "-chgrp", "auditors", "/modes/03/part")
	published := func() []string {
		runCold(t, "", "index", "hdfs:///modes", "--index-store", "hdfs://"+store)
		var modes []string
		for _, line := range regexp.MustCompile(`(?m)^.*(manifest|segment)$`).FindAllString(c.fs(t, "-ls", "-R", store), -1) {
			modes = append(modes, line[4:10])
		}
		return modes
	}
	const all, group, owner = "r--r--", "r-----", "------"
	require.ElementsMatch(t, []string{all, all, owner, owner, group, group, owner, owner}, published())
	c.fs(t, "-chmod", "700", "/modes/00")
	require.NotContains(t, published(), all)

	// A laptop may reach only the HTTP port.
	found := runCold(t, "", "get", webRoot+"/modes", "02", "--index-store", webRoot+store)
	require.Empty(t, found.Stderr)
	require.Contains(t, found.Stdout, "02")
}
