package view

import (
	"container/list"
	"errors"
	"sync"
	"time"

	"seqfs/index"
	"seqfs/index/blob"
	"seqfs/index/layout"
	"seqfs/internal/parallel"
	"seqfs/internal/scratch"
)

const (
	entryOverhead = 512

	// A page too large for memory lives in a temporary file. Those are dear to make again, so they give way only to
	// each other: beyond maxSpooled of them, or beyond the budget once their reader has gone quiet.
	maxSpooled = 32
	spoolGrace = 5 * time.Second
)

// A cache holds decoded pages within a budget of bytes, which also covers the decodes in progress. Readers that miss
// the same block share one decode. A single page may exceed the budget, but only alone.
type cache struct {
	budget   int
	ahead    *readAhead
	overflow overflow

	mu       sync.Mutex
	room     sync.Cond // signalled when memory may have become free
	entries  map[pageKey]*entry
	queued   map[pageKey]bool // for read-ahead, and not started by anyone yet
	idle     list.List        // of unpinned entries in memory, oldest first
	spooled  list.List        // of unpinned entries on disk, oldest first
	memory   int
	disk     int
	finished int // the length of the last trail that came to the end of its directory
	scatter  scatter
	stats    Stats
}

// A pageKey names a page in every snapshot of its directory.
type pageKey struct {
	dir int64 // its number
	index.Block
}

// A blockRef is a block of a snapshot.
type blockRef struct {
	pageKey
	snapshot *index.Snapshot
	number   uint32
	// interleaved says that readers will come back to it after the cache has dropped it.
	interleaved bool
	// warmable says that the rest of its snapshot is near at hand, fits the cache, and may well be wanted.
	warmable bool
}

// neighbour returns the block at a distance, if there is one and the index can tell.
func (b blockRef) neighbour(distance int) (_ blockRef, ok bool) {
	defer blob.Catch(new(error))
	number := int64(b.number) + int64(distance)
	if number < 0 || number >= b.snapshot.Blocks {
		return b, false
	}
	b.number, b.Block = uint32(number), b.snapshot.Block(uint32(number))
	return b, true
}

type entry struct {
	key   pageKey
	ready chan struct{} // closed once page or err is set
	page  layout.Page
	err   error

	// Guarded by cache.mu.
	memory, disk int
	pins         int
	place        *list.Element // in idle or spooled
	idleSince    time.Time
	trail        trail
}

func newCache(budget int) *cache {
	c := &cache{budget: budget, entries: map[pageKey]*entry{}, queued: map[pageKey]bool{}}
	c.room.L = &c.mu
	c.ahead = startReadAhead(c)
	return c
}

// acquire returns a block's page, pinned until it is released.
func (c *cache) acquire(block blockRef) (*entry, error) {
	c.mu.Lock()
	e, isNew := c.pin(block.pageKey)
	for ; e == nil; e, isNew = c.pin(block.pageKey) {
		c.room.Wait()
	}
	c.follow(e, block)
	c.mu.Unlock()

	if isNew {
		c.load(e, block)
	}
	if <-e.ready; e.err != nil {
		c.release(e)
		return nil, e.err
	}
	return e, nil
}

// costOf returns the memory that a block takes while it decodes: as stored bytes, as values and as a page.
func costOf(key pageKey) int {
	return entryOverhead + min(int(key.Extent.Size), scratch.HeapLimit) + 2*min(int(key.PageSize), scratch.HeapLimit)
}

// pin finds or starts a block's entry. It returns nil if there is no room for a new one.
func (c *cache) pin(key pageKey) (e *entry, isNew bool) {
	if e = c.entries[key]; e != nil {
		if e.pins++; e.place != nil {
			c.queueOf(e).Remove(e.place)
			e.place = nil
		}
		return e, false
	}

	delete(c.queued, key)

	cost := costOf(key)
	for c.memory+cost > c.budget && c.idle.Len() > 0 {
		c.evict(&c.idle)
	}
	if c.memory > 0 && c.memory+cost > c.budget {
		return nil, false
	}
	if key.PageSize > scratch.HeapLimit {
		c.trimSpooled()
	}
	e = &entry{key: key, ready: make(chan struct{}), memory: cost, pins: 1}
	c.entries[key] = e
	c.memory += cost
	c.stats.PeakMemory = max(c.stats.PeakMemory, c.memory)
	return e, true
}

func (c *cache) load(e *entry, block blockRef) {
	read := func() (err error) { e.page, err = block.snapshot.ReadPage(block.number); return err }
	if e.err = parallel.Guard(read); errors.As(e.err, new(scratch.SpaceError)) {
		c.evictAll(&c.spooled) // they may be what fills TMPDIR
		e.err = parallel.Guard(read)
	}
	if e.err == nil && block.interleaved && int64(len(e.page.Bytes)) == e.page.Size {
		c.overflow.offer(e.key, e.page.Bytes)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.stats.Decoded++
	c.memory -= e.memory
	if e.err != nil {
		delete(c.entries, e.key) // the next reader tries again: an outage may be over
	} else if e.memory, e.disk = e.page.Footprint(); e.disk > 0 {
		e.memory, c.disk = 0, c.disk+e.disk
	} else {
		e.memory += entryOverhead
		c.memory += e.memory
	}
	close(e.ready)
	c.room.Broadcast()
}

// release unpins an entry, which may be nil.
func (c *cache) release(e *entry) {
	if e == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if e.pins--; e.pins > 0 || e.err != nil {
		return
	}
	if e.place = c.queueOf(e).PushBack(e); e.disk > 0 {
		e.idleSince = time.Now()
	}
	c.room.Broadcast()
}

func (c *cache) queueOf(e *entry) *list.List {
	if e.disk > 0 {
		return &c.spooled
	}
	return &c.idle
}

func (c *cache) trimSpooled() {
	for c.spooled.Len() > 0 {
		quiet := time.Since(c.spooled.Front().Value.(*entry).idleSince) > spoolGrace
		if c.spooled.Len() < maxSpooled && (c.disk <= c.budget || !quiet) {
			return
		}
		c.evict(&c.spooled)
	}
}

// evict drops the oldest entry of a queue.
func (c *cache) evict(queue *list.List) {
	e := queue.Remove(queue.Front()).(*entry)
	delete(c.entries, e.key)
	c.memory, c.disk = c.memory-e.memory, c.disk-e.disk
	e.page.Release()
}

func (c *cache) evictAll(queue *list.List) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for queue.Len() > 0 {
		c.evict(queue)
	}
}

func (c *cache) close() {
	c.ahead.stop()
	c.evictAll(&c.idle)
	c.evictAll(&c.spooled)
	c.overflow.close()
}

// Stats says what a view's cache has done so far.
type Stats struct {
	Decoded    int64 // blocks
	Memory     int   // what the cache charges against its budget
	PeakMemory int
}

// Stats returns the cache's counters. The index has the rest.
func (v *View) Stats() Stats {
	v.pages.mu.Lock()
	defer v.pages.mu.Unlock()
	stats := v.pages.stats
	stats.Memory = v.pages.memory
	return stats
}
