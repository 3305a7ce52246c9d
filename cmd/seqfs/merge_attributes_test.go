package main

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/internal/seqtest/archive"
	"seqfs/seqfile"
	"seqfs/seqfile/attrs"
)

func logEntry(mode fs.FileMode, at int64) attrs.Entry {
	return attrs.Entry{Path: "log", Mode: mode, ModTime: time.Unix(at, 0)}
}

// packedLog returns an archive whose records all have the path "log", and that was written at the time 5000.
func packedLog(t *testing.T, layout string, values []string, entries ...attrs.Entry) string {
	t.Helper()
	format := archive.Format{Binary: layout == "files", BlockSize: 1}
	format.Metadata = map[string]string{seqfile.MetaLayout: layout}
	if encoded, err := attrs.Encode(entries); assert.NoError(t, err) && encoded != "" {
		format.Metadata[attrs.Key] = encoded
	}
	var pairs []archive.Pair
	for _, value := range values {
		pairs = append(pairs, archive.Pair{Key: map[string]string{"files": "log", "lines": "log\tk"}[layout], Value: value})
	}
	path := format.Temp(t, pairs)
	require.NoError(t, os.Chmod(path, 0o644))
	require.NoError(t, os.Chtimes(path, time.Time{}, time.Unix(5000, 0)))
	return path
}

// extractedFiles describes each file of a source by its first bytes, its permissions and its time.
func extractedFiles(t *testing.T, source string) (files []string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "x")
	stdoutOf(t, "extract", source, dir)
	for name, content := range seqtest.ReadTree(t, dir) {
		info, err := os.Stat(filepath.Join(dir, name))
		require.NoError(t, err)
		files = append(files, fmt.Sprintf("%.8s %o %d", content, info.Mode().Perm()&0o700, info.ModTime().Unix()))
	}
	return files
}

func TestMergeGivesNoRecordTheAttributesOfItsNamesake(t *testing.T) {
	bare := packedLog(t, "files", []string{"bare"})
	spare := packedLog(t, "files", []string{"spare"}, logEntry(0o444, 1000), logEntry(0o500, 1001))
	tool := packedLog(t, "files", []string{"tool"}, logEntry(0o755, 2000))
	for _, flags := range [][]string{nil, {"--part-size", "1"}, {"--mapfile"}} {
		out := filepath.Join(t.TempDir(), "out")
		runMerge(t, append(flags, bare, spare, tool, bare, out)...)
		assert.ElementsMatch(t, []string{"bare 600 5000", "spare 400 1000", "tool 700 2000", "bare 600 5000"},
			extractedFiles(t, out), flags)
	}
}

func TestMergedLinesAreAsNewAndAsPrivateAsThoseWithoutAttributes(t *testing.T) {
	bare, out := packedLog(t, "lines", []string{"a", "b"}), filepath.Join(t.TempDir(), "out")
	require.NoError(t, os.Chmod(bare, 0o600))
	runMerge(t, packedLog(t, "lines", []string{"c"}, logEntry(0o644, 1000)), bare, out)
	entries, err := attrs.Decode(openMerged(t, out).Header.Metadata[attrs.Key])
	require.NoError(t, err)
	assert.Equal(t, []attrs.Entry{logEntry(0o644, 1000), logEntry(0o600, 5000)}, entries)
}

func TestRepairGivesNoRecordTheAttributesOfOneThatWasLost(t *testing.T) {
	values := []string{strings.Repeat("lost", 100), strings.Repeat("saved   ", 100)}
	input := packedLog(t, "files", values, logEntry(0o755, 1000), logEntry(0o644, 2000))
	data, err := os.ReadFile(input)
	require.NoError(t, err)
	first := bytes.Index(data, []byte("\x03log")) - 8
	copy(data[first:], "\x7f\xff\xff\xff")
	require.NoError(t, os.WriteFile(input, data, 0o644))

	out := filepath.Join(t.TempDir(), "out")
	runMerge(t, "--salvage", input, out)
	assert.Equal(t, []string{"saved    600 2000"}, extractedFiles(t, out))
}

func TestPartsKeepEveryFilesAttributesInLittleRoom(t *testing.T) {
	const count = 30_000
	var pairs []archive.Pair
	var entries []attrs.Entry
	for i := range count {
		path, size := fmt.Sprintf("%05d", i*7%count), 1
		if i < 300 { // so that the next files pass the reach of a header
			size = 1000
		}
		pairs = append(pairs, archive.Pair{Key: path, Value: strings.Repeat("x", size)})
		entries = append(entries, attrs.Entry{Path: path, Mode: 0o644, ModTime: time.Unix(int64(60*i), 0)})
	}
	encoded, err := attrs.Encode(entries)
	require.NoError(t, err)
	metadata := map[string]string{seqfile.MetaLayout: "files", attrs.Key: encoded}
	input := archive.Format{Binary: true, Metadata: metadata}.Temp(t, pairs)
	list := func(source string) []string { return slices.Sorted(strings.Lines(stdoutOf(t, "ls", "-l", source))) }
	want := list(input)

	for data, flags := range map[string][]string{"": nil, "/data": {"--mapfile"}} {
		out := filepath.Join(t.TempDir(), "out")
		runMerge(t, append(flags, "--part-size", "30KB", input, out)...)
		got := list(out)
		require.Len(t, got, len(want), flags)
		for i := range want {
			require.Equal(t, want[i], got[i], flags)
		}
		parts, err := filepath.Glob(out + "/part-*" + data)
		require.NoError(t, err)
		require.Greater(t, len(parts), 20)
		stored := 0
		for _, part := range parts {
			entries, err := attrs.Decode(openMerged(t, part).Header.Metadata[attrs.Key])
			require.NoError(t, err)
			stored += len(entries)
		}
		assert.Less(t, stored, 6*count, flags)
	}
}

func TestOnePrivateFileMakesNoFileOfALaterPartPrivate(t *testing.T) {
	input := packedLog(t, "files", []string{"private", "public"}, logEntry(0o600, 1000), logEntry(0o644, 2000))
	require.NoError(t, os.Chmod(input, 0o600))
	out := filepath.Join(t.TempDir(), "out")
	runMerge(t, "--part-size", "1", input, out)
	stream := tar.NewReader(strings.NewReader(stdoutOf(t, "extract", out, "-")))
	for _, want := range []int64{0o600, 0o644} {
		member, err := stream.Next()
		require.NoError(t, err)
		assert.Equal(t, want, member.Mode, member.Name)
	}
}
