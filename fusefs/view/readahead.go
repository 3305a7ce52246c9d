package view

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"seqfs/index"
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
	length    int         // blocks read in a row, up to this one; 0 if it was only prefetched
	requested index.Block // the last block that was prefetched for this reader
}

// follow notes that a reader came to e, and if it came from the block before, prefetches further the longer its trail
// is. The caller holds c.mu.
func (c *cache) follow(e *entry) {
	if e.trail.length > 0 {
		return
	}
	if previous := c.entries[e.block-1]; previous != nil {
		e.trail = previous.trail
	}
	e.trail.length++

	// Two blocks in a row may be one small file that straddles them.
	count, room := min(2*(e.trail.length-2), maxAheadBlocks), c.aheadBudget()
	for block := e.block + 1; count > 0 && block < c.index.Blocks(); block, count = block+1, count-1 {
		_, page := c.index.BlockSizes(block)
		if room -= page; room < 0 {
			break
		}
		if block > e.trail.requested {
			c.request(block)
			e.trail.requested = block
		}
	}
}

// aheadBudget keeps prefetched pages from evicting each other before they are read.
func (c *cache) aheadBudget() int { return min(maxAheadBytes, c.budget/8) }

// prefetch has a block decoded in the background, if that is cheap.
func (c *cache) prefetch(block index.Block) {
	if _, page := c.index.BlockSizes(block); page <= min(maxAheadBytes, c.budget/(4*spanLookahead)) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.request(block)
	}
}

func (c *cache) request(block index.Block) {
	if c.entries[block] == nil && !c.queued[block] && !c.overflow.has(block) {
		select {
		case c.ahead.queue <- block:
			c.queued[block] = true
		default: // the cores are busy anyway
		}
	}
}

// readAhead decodes requested blocks in the background, in order.
type readAhead struct {
	queue   chan index.Block
	cancel  context.CancelFunc
	running sync.WaitGroup
}

func startReadAhead(c *cache) *readAhead {
	ctx, cancel := context.WithCancel(context.Background())
	r := &readAhead{queue: make(chan index.Block, 2*maxAheadBlocks), cancel: cancel}
	cores := semaphore.NewWeighted(int64(parallel.Cores()) * weightPerCore)
	r.running.Go(func() {
		for {
			var block index.Block
			select {
			case block = <-r.queue:
			case <-ctx.Done():
				return
			}
			_, page := c.index.BlockSizes(block)
			weight := int64(min(max(page, minWeight), weightPerCore))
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

func (c *cache) loadAhead(block index.Block) {
	var e *entry
	c.mu.Lock()
	if c.queued[block] { // else its reader got there first, and may be long past it
		e, _ = c.pin(block)
	}
	c.mu.Unlock()
	if e != nil {
		c.load(e)
		c.release(e)
	}
}

func (r *readAhead) stop() {
	r.cancel()
	r.running.Wait()
}
