//go:build interop

package interop

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
)

// Each line that the harness prints for "raw" is the count and the SHA-256 of the raw records of one argument.
func TestHadoopReadsTheSameRecordsAfterMerge(t *testing.T) {
	manifest, err := os.ReadFile(seqtest.Sample(t, "MANIFEST.tsv"))
	require.NoError(t, err)
	dir := t.TempDir()
	var names, merged, want []string
	for i, row := range strings.Split(strings.TrimSpace(string(manifest)), "\n")[1:] {
		cells := strings.Split(row, "\t") // as Hadoop read the input: for a damaged one, up to the damage
		args := []string{"merge", seqtest.Sample(t, cells[0]), filepath.Join(dir, fmt.Sprint(i))}
		if strings.Contains(cells[5], "Lzo") {
			args = append(args, "--codec", "zstd")
		}
		if cells[7] != "ok" {
			args = append(args, "--salvage")
		}
		runSeqfs(t, args...)
		names, merged, want = append(names, cells[0]), append(merged, args[2]), append(want, cells[6]+" "+cells[8])
	}
	require.Contains(t, names, "custom/donations-torn.seq")
	got := strings.Split(runHadoop(t, append([]string{"raw"}, merged...)...), "\n")
	for i, name := range names {
		if name == "writables/sync-twice.seq" { // Hadoop stops at the second sync, and the merge has only one
			values, err := os.ReadFile(seqtest.Sample(t, name+".values"))
			require.NoError(t, err)
			assert.Equal(t, string(values), runHadoop(t, "text", merged[i]))
		} else {
			assert.Equal(t, want[i], got[i], name)
		}
	}
}

func TestHadoopReadsMergedParts(t *testing.T) {
	input, dir := seqtest.Sample(t, "producers/spark-sequencefile"), t.TempDir()
	runSeqfs(t, "merge", input, dir+"/one")
	runSeqfs(t, "merge", input, dir+"/many", "--part-size", "300", "--compression", "none")
	sums := strings.Split(runHadoop(t, "raw", input, dir+"/one", dir+"/many"), "\n")
	require.True(t, strings.HasPrefix(sums[0], "150 "), sums[0])
	require.Equal(t, []string{sums[0], sums[0]}, sums[1:3])

	runSeqfs(t, "merge", seqtest.Sample(t, "mapfiles/parts"), dir+"/map", "--mapfile")
	lines := runHadoop(t, "text", seqtest.Sample(t, "mapfiles/parts")+"/*/data")
	args := []string{"get", dir + "/map"}
	for line := range strings.Lines(lines) {
		args = append(args, strings.Split(line, "\t")[0])
	}
	requireSameLines(t, lines, runHadoop(t, args...))
}

// testMergeWithin merges a job's output into the store that holds it, below root.
func testMergeWithin(t *testing.T, root string) {
	local := t.TempDir()
	for _, name := range []string{"a/x", "a/y"} {
		require.NoError(t, os.CopyFS(filepath.Join(local, name), os.DirFS(seqtest.Sample(t, "producers/spark-sequencefile"))))
	}
	want := runSeqfs(t, "text", local)
	runSeqfs(t, "merge", local, root+"/many", "--part-size", "1KB", "--compression", "none")
	runSeqfs(t, "merge", root+"/many", root+"/one", "--codec", "gzip")
	runSeqfs(t, "merge", root+"/one", root+"/map", "--mapfile")
	require.Equal(t, want, runSeqfs(t, "text", root+"/many"))
	require.Equal(t, want, runSeqfs(t, "text", root+"/one"))
	requireSameLines(t, want, runSeqfs(t, "text", root+"/map"))

	inside := seqtest.Run(t, "merge", root+"/many", root+"/many/more")
	require.Contains(t, inside.Stderr, "part of the source")
}
