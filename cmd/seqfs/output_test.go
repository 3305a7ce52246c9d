package main

import (
	"maps"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/internal/storage"
	"seqfs/seqfile"
)

var earlierOutput = map[string]string{"out.seq": "old", ".out.seq.crc": "its sums"}

func TestOutputReplacesOnlyWithForce(t *testing.T) {
	root, dir := inputTree(t, map[string]string{"a": "new"}), inputTree(t, earlierOutput)
	result := seqtest.Run(t, "pack", root, dir+"/out.seq")
	require.Equal(t, 2, result.Status)
	require.Contains(t, result.Stderr, "--force")
	require.Equal(t, earlierOutput, seqtest.ReadTree(t, dir))

	runWriter(t, "pack", root, dir+"/out.seq", "--force", "--codec", "gzip", "--metadata", "by=a=b,c",
		"--no-attributes")
	require.Len(t, seqtest.ReadTree(t, dir), 1)
	archive, err := seqfile.Open(dir + "/out.seq")
	require.NoError(t, err)
	defer archive.Close()
	require.Equal(t, seqfile.PerBlock, archive.Header.Compression)
	require.Equal(t, "org.apache.hadoop.io.compress.GzipCodec", archive.Header.Codec)
	require.Equal(t, map[string]string{"by": "a=b,c", "seqfs.layout": "files"}, archive.Header.Metadata)
}

func TestReplacedOutputStaysPrivate(t *testing.T) {
	for kind, mode := range map[string]os.FileMode{"--mapfile=false": 0o600, "--mapfile": 0o700} {
		dir := inputTree(t, map[string]string{"t.csv": "k,v\na,b\n"})
		args := []string{"import", dir + "/t.csv", dir + "/out", "--key=k:text", "--value=v:text", "--force", kind}
		runWriter(t, args...)
		require.NoError(t, os.Chmod(dir+"/out", mode))
		runWriter(t, args...)
		info, err := os.Stat(dir + "/out")
		require.NoError(t, err)
		require.Equal(t, mode, info.Mode().Perm(), kind)
	}
}

func TestOutputFlagsAreChecked(t *testing.T) {
	root, dir := inputTree(t, map[string]string{"a": "new"}), t.TempDir()
	for message, flags := range map[string][]string{
		"none, record or block": {"--compression", "gzip"},
		"choose from":           {"--codec", "lzo"},
		"no use":                {"--compression", "none", "--codec", "gzip"},
		"give a size":           {"--block-size", "0"},
		"not between":           {"--block-size", "1GB"},
		"NAME=VALUE":            {"--metadata", "name"},
		"reserved":              {"--metadata", "seqfs.layout=lines"},
		"different names":       {"--manifest", dir + "/./out.seq"},
	} {
		result := seqtest.Run(t, append([]string{"pack", root, dir + "/out.seq"}, flags...)...)
		require.Equal(t, 2, result.Status, flags)
		require.Contains(t, result.Stderr, message)
		require.Empty(t, seqtest.ReadTree(t, dir))
	}
}

func TestOutputThatCannotGrowLeavesTheOldOne(t *testing.T) {
	root, dir := inputTree(t, map[string]string{"a": strings.Repeat("x", 1<<20)}), inputTree(t, earlierOutput)
	limited := exec.Command("sh", "-c", `ulimit -f 100 && exec "$@"`, "sh",
		seqtest.Binary(t), "pack", root, dir+"/out.seq", "--force", "--compression", "none")
	result := seqtest.Finish(t, limited)
	require.Equal(t, 2, result.Status)
	require.Contains(t, result.Stderr, "out.seq: file too large")
	require.Equal(t, earlierOutput, seqtest.ReadTree(t, dir))
}

func TestSignalLeavesTheOldOutput(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		t.Run(signal.String(), func(t *testing.T) {
			dir := inputTree(t, earlierOutput)
			cmd := seqtest.Command(t, "import", "-", dir+"/out.seq", "--force", "--compression", "none",
				"--key", "k:int", "--value", "v:text")
			table, err := cmd.StdinPipe()
			require.NoError(t, err)
			defer table.Close()
			require.NoError(t, cmd.Start())
			// The pipe stays open, so the command waits for more with its draft half written.
			_, err = table.Write([]byte("k,v\n" + strings.Repeat("1,value\n", 200_000)))
			require.NoError(t, err)
			require.Eventually(t, func() bool {
				entries, err := os.ReadDir(dir)
				return err == nil && len(entries) > len(earlierOutput)
			}, time.Minute, time.Millisecond)

			require.NoError(t, cmd.Process.Signal(signal))
			require.Error(t, cmd.Wait())
			require.Equal(t, signal, cmd.ProcessState.Sys().(syscall.WaitStatus).Signal())
			left := seqtest.ReadTree(t, dir)
			if signal == syscall.SIGKILL {
				maps.DeleteFunc(left, func(name, _ string) bool { return storage.IsDraft(name) })
			}
			require.Equal(t, earlierOutput, left)
		})
	}
}
