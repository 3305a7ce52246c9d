package scratch

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestItemsSurviveTheMoveToDisk(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	var s Slice[uint64]
	defer s.Release()
	const count = 3 * HeapLimit / 8
	for i := range uint64(count) {
		if err := s.Append(i); err != nil {
			t.Fatal(err)
		}
	}
	for i, item := range s.Items {
		if item != uint64(i) {
			t.Fatalf("item %d is %d", i, item)
		}
	}
	heap, disk := s.Footprint()
	require.Zero(t, heap)
	require.GreaterOrEqual(t, disk, 8*count)
	names, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, names)
}

func TestFailedGrowthKeepsTheItems(t *testing.T) {
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	var b Buffer
	require.NoError(t, b.Append('x'))
	require.ErrorContains(t, b.Grow(2*HeapLimit), "temporary space")
	require.Equal(t, "x", string(b.Items))
}

func TestSizeClassesFitAndRoundTrip(t *testing.T) {
	for n := 1; n <= HeapLimit; n += 1 + n/50 {
		pool, size := sizeClass(n)
		require.GreaterOrEqual(t, size, n)
		require.LessOrEqual(t, size, max(smallest, n+n/4))
		again, _ := sizeClass(size)
		require.Same(t, pool, again)
	}
}
