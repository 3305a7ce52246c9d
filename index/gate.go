package index

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

const (
	scanBudget = 32 << 20
	// maxExpansion is what a gate fears of compressed data before it has seen any.
	maxExpansion = 64
	// maxSmallScans bounds the buffers that each scan has whatever its size. Each makes many requests at a time itself.
	maxSmallScans = 12
)

// A scanGate lets directories be scanned side by side within one budget. Each takes the stored size of its new parts,
// or what a block of them may grow to. So one that is large, or has large blocks, has all the cores and all the memory
// to itself.
type scanGate struct {
	width       int // the most scans at a time
	room        *semaphore.Weighted
	largestPage atomic.Int64
	// turnstile has only the next in line weighed, so that the others profit from what is learned while they wait.
	turnstile sync.Mutex
}

func newScanGate(width int) *scanGate {
	return &scanGate{width: min(width, maxSmallScans), room: semaphore.NewWeighted(scanBudget)}
}

// enter waits until there is room to scan some stored bytes.
func (g *scanGate) enter(ctx context.Context, stored int64) (leave func(), err error) {
	g.turnstile.Lock()
	defer g.turnstile.Unlock()
	weight := g.weigh(stored)
	if err := g.room.Acquire(ctx, weight); err != nil {
		return nil, err
	}
	return func() { g.room.Release(weight) }, nil
}

func (g *scanGate) weigh(stored int64) int64 {
	decoded := min(stored, scanBudget) * maxExpansion
	if page := g.largestPage.Load(); page > 0 {
		decoded = min(decoded, 2*page) // a block and its page
	}
	return min(max(stored, decoded, scanBudget/int64(g.width)), scanBudget)
}

// sawPage tells the gate the size of a block as it is shown.
func (g *scanGate) sawPage(size int64) {
	for largest := g.largestPage.Load(); size > largest; largest = g.largestPage.Load() {
		g.largestPage.CompareAndSwap(largest, size)
	}
}
