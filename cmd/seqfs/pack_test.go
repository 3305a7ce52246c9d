package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
)

// inputTree writes files to a new directory.
func inputTree(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, name), []byte(content), 0o644))
	}
	return root
}

// runWriter runs a command that must succeed, and returns its messages.
func runWriter(t *testing.T, args ...string) string {
	t.Helper()
	result := seqtest.Run(t, args...)
	require.Zero(t, result.Status, result.Stderr)
	require.Empty(t, result.Stdout)
	return result.Stderr
}

func extractedTree(t *testing.T, archive string) map[string]string {
	t.Helper()
	dir := t.TempDir()
	result := seqtest.Run(t, "extract", archive, dir)
	require.Zero(t, result.Status, result.Stderr)
	return seqtest.ReadTree(t, dir)
}

func TestPackThenExtractGivesTheFiles(t *testing.T) {
	files := map[string]string{
		"only/a.txt": "\ufeffx\r\n", "only/empty": "", "only/.hidden": "\x00\xff", "only/sub/tab\tand\nnewline": "odd",
	}
	root, archive := inputTree(t, files), t.TempDir()+"/out.seq"
	require.NoError(t, os.Symlink("only", root+"/link"))

	messages := runWriter(t, "pack", root, archive, "--no-attributes")
	require.Contains(t, messages, "a symbolic link")
	require.Contains(t, messages, "packed 4 files (1 skipped)")
	require.NotContains(t, messages, "--lines")
	require.Equal(t, files, extractedTree(t, archive))

	stream, err := exec.Command("tar", "-C", root, "-cf", "-", ".").Output()
	require.NoError(t, err)
	fromTar := seqtest.Command(t, "pack", "-", archive, "--force", "--compression", "record", "--codec", "snappy",
		"--no-attributes")
	fromTar.Stdin = bytes.NewReader(stream)
	result := seqtest.Finish(t, fromTar)
	require.Zero(t, result.Status, result.Stderr)
	require.Equal(t, files, extractedTree(t, archive))
}

func TestPackLinesLosesNoLine(t *testing.T) {
	root := inputTree(t, map[string]string{
		"d/a.log": "\ufeff1\tx\r\n2\ty\tz", "d/b.log": "1\tw\n\nno tab\n\tno key\nno value\t\n", "d/empty": "",
		"d/e": "3\t\n",
	})
	dir := t.TempDir()
	require.Contains(t, runWriter(t, "pack", root, dir+"/whole.seq"), "--lines")

	messages := runWriter(t, "pack", root, dir+"/out.seq", "--lines", "--manifest", dir+"/md5")
	require.Contains(t, messages, "4 files as 9 records")
	require.Contains(t, messages, "1 line had no TAB")
	require.Equal(t, map[string]string{
		"d/a.log": "1\tx\n2\ty\tz\n", "d/b.log": "1\tw\n\nno tab\n\tno key\nno value\t\n", "d/empty": "", "d/e": "3\t\n",
	}, extractedTree(t, dir+"/out.seq"))
	require.Equal(t, "d/a.log\tx\nd/b.log\tw\n", seqtest.Run(t, "get", dir+"/out.seq", "1").Stdout)

	requireMD5sumAccepts(t, dir+"/md5", dir+"/out.seq")
}

func requireMD5sumAccepts(t *testing.T, manifest, archive string) {
	t.Helper()
	check := exec.Command("md5sum", "--strict", "-c", manifest)
	check.Dir = seqtest.Mount(t, archive)
	output, err := check.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestPackLinesRefusesACompressedLog(t *testing.T) {
	root, dir := inputTree(t, map[string]string{"app.log": "1\tx\n", "app.log.1": "2\ty\n"}), t.TempDir()
	require.NoError(t, exec.Command("gzip", root+"/app.log.1").Run())
	result := seqtest.Run(t, "pack", root, dir+"/out.seq", "--lines")
	require.Equal(t, 2, result.Status)
	require.Regexp(t, "app.log.1.gz.*not text.*without --lines", result.Stderr)
	require.Empty(t, seqtest.ReadTree(t, dir))
}

func TestManifestFollowsReservedNamesIntoTheMount(t *testing.T) {
	for _, files := range []map[string]string{
		{"by-key": "1", "d/by-key": "2"},
		{"by-key/a": "1", "by-key/d/b": "2", "by-key~2": "3", "by-key~3/c": "4", ".go-fuse-epoll-hack": "5"},
	} {
		dir := t.TempDir()
		runWriter(t, "pack", inputTree(t, files), dir+"/out.seq", "--manifest", dir+"/md5")
		verified := seqtest.Run(t, "verify", dir+"/out.seq", "--manifest", dir+"/md5")
		require.Zero(t, verified.Status, verified.Stdout)
		requireMD5sumAccepts(t, dir+"/md5", dir+"/out.seq")
	}
}

func TestPackLeavesOutItsOwnOutput(t *testing.T) {
	files := map[string]string{"a": "content"}
	root := inputTree(t, files)
	for range 2 {
		runWriter(t, "pack", root, root+"/out.seq", "--manifest", root+"/out.md5", "--force")
		require.Equal(t, files, extractedTree(t, root+"/out.seq"))
	}
}

func TestPackRefusesAHugeFile(t *testing.T) {
	root, dir := inputTree(t, map[string]string{"huge": ""}), t.TempDir()
	require.NoError(t, os.Truncate(root+"/huge", 2<<30))
	result := seqtest.Run(t, "pack", root, dir+"/out.seq")
	require.Equal(t, 2, result.Status)
	require.Regexp(t, "huge.*2 GiB", result.Stderr)
	require.Empty(t, seqtest.ReadTree(t, dir))
}

func TestPackSuggestsMergeForArchives(t *testing.T) {
	root, dir := inputTree(t, map[string]string{"README": "text"}), t.TempDir()
	for _, name := range []string{"a", "b"} {
		require.NotContains(t, runWriter(t, "pack", inputTree(t, map[string]string{"f": "x"}), root+"/"+name), "merge")
		require.NoError(t, os.WriteFile(root+"/."+name+".crc", []byte("crc"), 0o644))
	}
	require.Contains(t, runWriter(t, "pack", root, dir+"/out.seq"), "seqfs merge")
	require.Contains(t, seqtest.Run(t, "pack", root, dir+"/lines.seq", "--lines").Stderr, "seqfs merge")
}
