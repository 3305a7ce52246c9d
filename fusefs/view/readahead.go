package view

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"seqfs/internal/parallel"
)

const (
	maxAheadBytes  = 8 << 20
	maxAheadBlocks = 64

	// Decodes in the background are weighed by their pages: a core has room for one large block, or for several small
	// ones, which spend more of their time waiting for storage.
	weightPerCore = 1 << 20
	minWeight     = weightPerCore / 8
)

// A trail is what the cache remembers of the readers that came through a block. A reader that goes from block to block
// hands it on, so any number of them are followed without a table of open files.
type trail struct {
	length int // blocks read in a row, up to this one; 0 if it was only prefetched
	ahead  int // how many blocks after this one have been prefetched for this reader
}

// follow notes that a reader came to e, and if it came from the block before, prefetches further the longer its trail
// is. The caller holds c.mu.
func (c *cache) follow(e *entry, block blockRef) {
	if e.trail.length > 0 {
		return
	}
	if before, ok := block.neighbour(-1); ok && c.entries[before.pageKey] != nil {
		e.trail = c.entries[before.pageKey].trail
	}
	if block.number == 0 { // a reader that has gone through one directory will go through the next
		e.trail.length, c.finished = c.finished, 0
	}
	e.trail = trail{e.trail.length + 1, max(e.trail.ahead-1, 0)}
	if int64(block.number) == block.snapshot.Blocks-1 && block.number > 0 {
		c.finished = e.trail.length
	}

	c.dropBehind(block, e.trail)
	c.noteJump(block, e.trail)

	// Two blocks in a row may be one small file that straddles them.
	count, room := min(2*(e.trail.length-2), maxAheadBlocks), c.aheadBudget()
	for distance := 1; distance <= count; distance++ {
		next, ok := block.neighbour(distance)
		room -= int(next.PageSize)
		if !ok || room < 0 {
			break
		}
		if distance > e.trail.ahead {
			c.request(next)
			e.trail.ahead = distance
		}
	}
}

// dropBehind has a reader that goes straight through reuse its own memory, which is much cheaper than new memory. In a
// mount the kernel has kept what it read. The caller holds c.mu.
func (c *cache) dropBehind(block blockRef, t trail) {
	distance := max(maxAheadBytes/max(int(block.PageSize), 1), 2)
	if min(t.length-1, int(block.number)) < distance || block.interleaved {
		return
	}
	behind, _ := block.neighbour(-distance)
	if e := c.entries[behind.pageKey]; e != nil && e.place != nil && e.disk == 0 {
		c.idle.MoveToFront(e.place)
		c.evict(&c.idle)
	}
}

// aheadBudget keeps prefetched pages from evicting each other before they are read.
func (c *cache) aheadBudget() int { return min(maxAheadBytes, c.budget/8) }

// prefetch has a block decoded in the background, if that is cheap.
func (c *cache) prefetch(block blockRef) {
	if int(block.PageSize) <= min(maxAheadBytes, c.budget/(4*blockLookahead)) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.request(block)
	}
}

func (c *cache) request(block blockRef) {
	onDisk := block.interleaved && c.overflow.has(block.pageKey)
	if c.entries[block.pageKey] == nil && !c.queued[block.pageKey] && !onDisk {
		select {
		case c.ahead.queue <- block:
			c.queued[block.pageKey] = true
		default: // the cores are busy anyway
		}
	}
}

// readAhead decodes requested blocks in the background, in order.
type readAhead struct {
	queue   chan blockRef
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func startReadAhead(c *cache) *readAhead {
	ctx, cancel := context.WithCancel(context.Background())
	r := &readAhead{queue: make(chan blockRef, 2*maxAheadBlocks), ctx: ctx, cancel: cancel}
	cores := semaphore.NewWeighted(int64(parallel.Cores()) * weightPerCore)
	r.running.Go(func() {
		for {
			var block blockRef
			select {
			case block = <-r.queue:
			case <-ctx.Done():
				return
			}
			weight := int64(min(max(block.PageSize, minWeight), weightPerCore))
			if cores.Acquire(ctx, weight) != nil {
				return
			}
			r.running.Go(func() {
				defer cores.Release(weight)
				c.loadAhead(block)
			})
		}
	})
	return r
}

func (c *cache) loadAhead(block blockRef) {
	var e *entry
	c.mu.Lock()
	if c.queued[block.pageKey] { // else its reader got there first, and may be long past it
		delete(c.queued, block.pageKey)
		e, _ = c.pin(block.pageKey)
	}
	c.mu.Unlock()
	if e != nil {
		c.load(e, block)
		c.release(e)
	}
}

func (r *readAhead) start(work func(context.Context)) { r.running.Go(func() { work(r.ctx) }) }

func (r *readAhead) stop() {
	r.cancel()
	r.running.Wait()
}
