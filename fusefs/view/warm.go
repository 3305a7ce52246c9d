package view

import (
	"context"
	"time"

	"seqfs/index"
	"seqfs/internal/parallel"
)

const (
	// Reads count as scattered after this many jumps, none more than maxPause after the one before.
	minJumps = 8
	maxPause = 50 * time.Millisecond
)

// A scatter is a series of reads that jump about in one directory. Such a reader waits for a decode at each jump while
// the other cores idle, so if all of the directory fits the cache, they decode the rest for as long as it goes on.
type scatter struct {
	snapshot *index.Snapshot
	jumps    int
	last     time.Time
	next     int // the first block that has not been tried
	workers  int
}

// noteJump is told of the first read of each page. The caller holds c.mu.
func (c *cache) noteJump(block blockRef, t trail) {
	if !block.warmable || t.length > 2 {
		return
	}
	s := &c.scatter
	if s.snapshot != block.snapshot {
		*s = scatter{snapshot: block.snapshot, workers: s.workers}
	}
	if time.Since(s.last) > maxPause {
		s.jumps = 0
	}
	s.jumps, s.last = s.jumps+1, time.Now()
	for s.jumps >= minJumps && s.workers < parallel.Cores()-1 && int64(s.next) < s.snapshot.Blocks {
		s.workers++
		c.ahead.start(c.warm)
	}
}

func (c *cache) warm(ctx context.Context) {
	for {
		e, block := c.nextToWarm(ctx)
		if e == nil {
			return
		}
		c.load(e, block)
		c.release(e)
	}
}

// nextToWarm pins a new entry, or ends the worker. It evicts nothing.
func (c *cache) nextToWarm(ctx context.Context) (*entry, blockRef) {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := &c.scatter
	for ctx.Err() == nil && s.jumps >= minJumps && time.Since(s.last) < maxPause {
		block, ok := blockRef{pageKey: pageKey{dir: s.snapshot.Dir.Number}, snapshot: s.snapshot}.neighbour(s.next)
		if !ok || c.memory+costOf(block.pageKey) > c.budget {
			break
		}
		s.next++
		if c.entries[block.pageKey] == nil && block.PageSize <= maxAheadBytes {
			e, _ := c.pin(block.pageKey)
			return e, block
		}
	}
	s.workers--
	return nil, blockRef{}
}
