package view

import (
	"cmp"
	"errors"
	"slices"
	"sort"
	"sync"
	"sync/atomic"

	"seqfs/index"
	"seqfs/index/blob"
	"seqfs/index/tree"
)

// places hands out serials, and finds the directory that each belongs to.
type places struct {
	mu      sync.RWMutex
	byDir   map[*index.Dir]*place
	ranges  []serialRange // in order
	last    serial
	sweepAt int // the number of ranges at which to look for those of deleted directories
}

type serialRange struct {
	first, end serial
	place      *place
}

// A place is what a view keeps for one of the source's directories.
type place struct {
	dir    *index.Dir
	serial serial // its own
	all    *places

	mu        sync.Mutex // held to change the numbering, or its files' modes
	numbering atomic.Pointer[numbering]
}

func (all *places) of(dir *index.Dir) *place {
	all.mu.RLock()
	p := all.byDir[dir]
	all.mu.RUnlock()
	if p != nil {
		return p
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.byDir == nil {
		all.byDir = map[*index.Dir]*place{}
	}
	if all.byDir[dir] == nil {
		p = &place{dir: dir, all: all}
		p.serial, all.byDir[dir] = all.reserveLocked(p, 1), p
	}
	return cmp.Or(p, all.byDir[dir])
}

func (all *places) find(s serial) *place {
	all.mu.RLock()
	defer all.mu.RUnlock()
	i := sort.Search(len(all.ranges), func(i int) bool { return all.ranges[i].end > s })
	if i == len(all.ranges) || all.ranges[i].first > s {
		return nil
	}
	return all.ranges[i].place
}

func (all *places) reserve(p *place, count int) (first serial) {
	all.mu.Lock()
	defer all.mu.Unlock()
	return all.reserveLocked(p, count)
}

func (all *places) reserveLocked(p *place, count int) (first serial) {
	if len(all.ranges) >= all.sweepAt {
		all.sweep()
	}
	first = all.last + 1
	if first+serial(count) >= 1<<serialBits {
		blob.Fail(errors.New("the mount has run out of inode numbers: mount again"))
	}
	if count > 0 {
		all.last += serial(count)
		all.ranges = append(all.ranges, serialRange{first, all.last + 1, p})
	}
	return first
}

// sweep forgets the directories and the files that are gone, so that a mount can follow its source for months.
func (all *places) sweep() {
	all.ranges = slices.DeleteFunc(all.ranges, func(r serialRange) bool {
		if r.place.dir.Gone() {
			delete(all.byDir, r.place.dir)
			return true
		}
		n := r.place.numbering.Load()
		return r.first != r.place.serial && n != nil && r.first < n.end && !n.hasAny(r)
	})
	all.sweepAt = len(all.ranges) + len(all.ranges)/4 + 16
}

// A numbering gives the nodes of a snapshot their serials.
type numbering struct {
	*index.Snapshot
	place   *place
	origins []origin // just this snapshot

	// Node 1 has the serial first, and so on up to end, unless serials says otherwise.
	first, end serial
	serials    []serial
	nodes      map[serial]tree.Node
	modes      []cacheMode // by node, if the view follows its source
}

func (n *numbering) serialOf(node tree.Node) serial {
	switch {
	case node == tree.Root:
		return n.place.serial
	case n.serials != nil:
		return n.serials[node]
	}
	return n.first + serial(node) - 1
}

func (n *numbering) nodeOf(s serial) (node tree.Node, found bool) {
	switch {
	case s == n.place.serial:
		return tree.Root, true
	case n.serials != nil:
		node, found = n.nodes[s]
		return node, found
	}
	return tree.Node(s-n.first) + 1, s >= n.first && s < n.end
}

func (n *numbering) hasAny(r serialRange) bool {
	for s := r.end; s > r.first; s-- {
		if _, found := n.nodeOf(s - 1); found {
			return true
		}
	}
	return false
}

// current returns the numbering of a snapshot, or of a later one.
func (p *place) current(snapshot *index.Snapshot) *numbering {
	if n := p.numbering.Load(); n != nil && n.Snapshot == snapshot {
		return n
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	old, snapshot := p.numbering.Load(), p.dir.Latest()
	if old != nil && old.Snapshot == snapshot {
		return old
	}
	n := &numbering{Snapshot: snapshot, place: p}
	if old != nil && old.SameTree(snapshot) {
		*n = *old
		n.Snapshot = snapshot
	} else if old == nil || n.carryOver(old) != nil {
		count := int(snapshot.Tree.Nodes()) - 1
		n.first, n.serials, n.modes = p.all.reserve(p, count), nil, nil
		n.end = n.first + serial(count)
	}
	n.origins = []origin{{snapshot: snapshot}}
	p.numbering.Store(n)
	return n
}
