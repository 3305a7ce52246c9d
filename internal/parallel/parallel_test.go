package parallel

import (
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

func numbers(n int) []int {
	items := make([]int, n)
	for i := range items {
		items[i] = i
	}
	return items
}

func TestCollectKeepsOrder(t *testing.T) {
	got, err := Collect(8, numbers(1000), func(i int) (int, error) {
		for range i % 7 {
			runtime.Gosched()
		}
		return i, nil
	})
	require.NoError(t, err)
	require.Equal(t, numbers(1000), got)
}

func TestPanicsBecomeErrors(t *testing.T) {
	_, err := Collect(2, numbers(5), func(int) (int, error) { panic("in work") })
	require.ErrorContains(t, err, "in work")

	for _, err = range Map(2, func(func(int, error) bool) { panic("in items") },
		func(i int) (int, error) { return i, nil }, nil) {
	}
	require.ErrorContains(t, err, "in items")
}

type counted struct{ live *atomic.Int32 }

func (c counted) Release() { c.live.Add(-1) }

func TestBreakingReleasesUnseenResults(t *testing.T) {
	var live atomic.Int32
	for result := range Map(4, Each(numbers(100)),
		func(int) (counted, error) { live.Add(1); return counted{&live}, nil }, counted.Release) {
		runtime.Gosched()
		result.Release()
		break
	}
	require.Zero(t, live.Load())
}
