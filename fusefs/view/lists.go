package view

import (
	"container/list"
	"sync"
	"time"

	"seqfs/index"
	"seqfs/index/blob"
)

const (
	listBudget   = 16 << 20
	listOverhead = 800
	// listLife is how long an unused list stays in a view that follows, where it holds on to a snapshot of the past.
	listLife = 5 * time.Minute
)

// A listCache keeps what filters and timelines were last made into. Any of it can be made again.
type listCache struct {
	mu      sync.Mutex
	entries shrinkingMap[*scope, map[*index.Dir]*list.Element]
	recent  list.List // of *listEntry, oldest first
	size    int64
}

type listKey struct {
	scope *scope
	dir   *index.Dir // nil for what covers the whole scope
}

type listEntry struct {
	key    listKey
	value  any
	size   int64
	usedAt time.Time
}

func (c *listCache) get(key listKey) any {
	c.mu.Lock()
	defer c.mu.Unlock()
	element := c.entries.get(key.scope)[key.dir]
	if element == nil {
		return nil
	}
	c.recent.MoveToBack(element)
	entry := element.Value.(*listEntry)
	entry.usedAt = time.Now()
	return entry.value
}

// keepList charges a large value, which lies in a temporary file, so that some dozens of them fit.
func (v *View) keepList(key listKey, value any, size int64) {
	c := &v.lists
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.entries.get(key.scope)[key.dir]; old != nil {
		c.remove(old)
	}
	if c.entries.get(key.scope) == nil {
		c.entries.set(key.scope, map[*index.Dir]*list.Element{})
	}
	entry := &listEntry{key, value, min(size, 2*blob.HeapLimit) + listOverhead, time.Now()}
	c.entries.get(key.scope)[key.dir] = c.recent.PushBack(entry)
	c.size += entry.size
	for c.size > listBudget || v.Index.Follows() && entry.usedAt.Sub(c.oldest().usedAt) > listLife {
		c.remove(c.recent.Front())
	}
}

func (c *listCache) oldest() *listEntry { return c.recent.Front().Value.(*listEntry) }

// drop removes all that was made for a scope.
func (c *listCache) drop(sc *scope) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, element := range c.entries.get(sc) {
		c.remove(element)
	}
}

func (c *listCache) remove(element *list.Element) {
	entry := c.recent.Remove(element).(*listEntry)
	c.size -= entry.size
	siblings := c.entries.get(entry.key.scope)
	delete(siblings, entry.key.dir)
	if len(siblings) == 0 {
		c.entries.delete(entry.key.scope)
	}
}
