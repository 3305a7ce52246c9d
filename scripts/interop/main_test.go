//go:build interop

// Package interop checks the seqfs binary against the software that it has to work with. Start it with ./run.
package interop

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
)

func TestMain(m *testing.M) { seqtest.Main(m) }

// outputOf runs cmd, which must succeed.
func outputOf(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	result := seqtest.Finish(t, cmd)
	require.Zero(t, result.Status, "%s\n%s%.2000s", cmd, result.Stderr, result.Stdout)
	return result.Stdout
}

func runSeqfs(t *testing.T, args ...string) string {
	t.Helper()
	return outputOf(t, seqtest.Command(t, args...))
}

func runHadoop(t *testing.T, args ...string) string {
	t.Helper()
	return outputOf(t, exec.Command(filepath.Join(seqtest.Root(), "scripts", "hadoop", "run"), args...))
}

// requireSameLines ignores the order of lines, and reports only the first difference: these texts run to megabytes.
func requireSameLines(t *testing.T, want, got string) {
	t.Helper()
	wantLines, gotLines := slices.Sorted(strings.Lines(want)), slices.Sorted(strings.Lines(got))
	require.NotEmpty(t, wantLines)
	for i := range min(len(wantLines), len(gotLines)) {
		if wantLines[i] != gotLines[i] {
			t.Fatalf("sorted line %d:\nwant %.200q\n got %.200q", i+1, wantLines[i], gotLines[i])
		}
	}
	require.Equal(t, len(wantLines), len(gotLines), "number of lines")
}
