package view

import (
	"hash/maphash"
	"maps"
	"strings"
	"sync"
)

// A stepKind is what a name that is in no snapshot stands for.
type stepKind uint8

const (
	byName        stepKind = iota // by-NAME
	byValue                       // VALUE, in that
	timeline                      // all events in the order of their times
	timelinePaths                 // the same, with their paths
)

// timeLookup stands for by-time where the number of a look-up is expected.
const timeLookup = -1

// A step leads from a directory into a scope.
type step struct {
	parent *scope // nil in the main tree
	anchor serial // the directory
	entry  string // under byValue
	kind   stepKind
	lookup int8
}

// A scope is a filter or a timeline that has been looked up. It lives for as long as somebody holds one of its IDs.
// The nil scope is the main tree.
type scope struct {
	step
	number uint32
	holds  int64
	shown  *timelineState // of a timeline, while following
}

func (sc *scope) id(s serial) ID {
	if sc == nil {
		return ID(s)
	}
	return ID(sc.number)<<serialBits | ID(s)
}

func (sc *scope) isTimeline() bool { return sc != nil && sc.kind >= timeline }

func (sc *scope) isByName() bool { return sc != nil && sc.kind == byName }

type scopes struct {
	mu       sync.RWMutex
	byNumber shrinkingMap[uint32, *scope]
	byStep   shrinkingMap[uint64, *scope] // by hash, which halves the cost of each
	last     uint32
}

// A shrinkingMap gives its memory back as it empties, which a map does not.
type shrinkingMap[K comparable, V any] struct {
	items map[K]V
	peak  int
}

func (m *shrinkingMap[K, V]) get(key K) V { return m.items[key] }

func (m *shrinkingMap[K, V]) set(key K, value V) {
	if m.items == nil {
		m.items = map[K]V{}
	}
	m.items[key] = value
	m.peak = max(m.peak, len(m.items))
}

func (m *shrinkingMap[K, V]) delete(key K) {
	delete(m.items, key)
	if len(m.items) < m.peak/4-8 {
		m.items, m.peak = maps.Collect(maps.All(m.items)), len(m.items)
	}
}

var stepSeed = maphash.MakeSeed()

func (all *scopes) find(id ID) (sc *scope, known bool) {
	if id.InMainTree() {
		return nil, true
	}
	all.mu.RLock()
	defer all.mu.RUnlock()
	sc = all.byNumber.get(uint32(id >> serialBits))
	return sc, sc != nil
}

// hash is the same for a path whenever it is looked up.
func (s step) hash() uint64 {
	type withNumber struct {
		step
		parent ID
	}
	parent := s.parent.id(0)
	s.parent = nil
	return maphash.Comparable(stepSeed, withNumber{s, parent})
}

// take returns the scope of a step, with one more hold on it.
//
// The kernel may forget a filter between a program's stat and its open, and cp then takes it for another file unless
// it gets the same number again. So numbers come from the hash, except for a timeline that may have changed meanwhile.
func (v *View) take(s step) *scope {
	all, hash := &v.scopes, s.hash()
	all.mu.Lock()
	defer all.mu.Unlock()
	sc := all.byStep.get(hash)
	if sc == nil || sc.step != s {
		s.entry = strings.Clone(s.entry) // it may be a piece of a long path
		sc = &scope{step: s, number: uint32(hash)}
		if sc.isTimeline() && v.Index.Follows() {
			all.last++
			sc.number += all.last
		}
		sc.number = all.firstFree(sc.number)
		all.byNumber.set(sc.number, sc)
		all.byStep.set(hash, sc)
		if s.parent != nil {
			s.parent.holds++
		}
	}
	sc.holds++
	return sc
}

// firstFree always finds one: so many scopes would take 150 GB. The last number is left out, for the kernel's sake.
func (all *scopes) firstFree(from uint32) uint32 {
	for ; ; from++ {
		if number := 1 + from%(1<<(64-serialBits)-2); all.byNumber.get(number) == nil {
			return number
		}
	}
}

// hold changes the number of holds on a scope, which may be nil.
func (v *View) hold(sc *scope, count int64) {
	if sc == nil {
		return
	}
	all := &v.scopes
	all.mu.Lock()
	defer all.mu.Unlock()
	for ; sc != nil; sc, count = sc.parent, -1 {
		sc.holds += count
		if sc.holds > 0 {
			return
		}
		all.byNumber.delete(sc.number)
		all.retireLocked(sc)
		v.lists.drop(sc)
	}
}

// retire has the next look-up of a scope's step make another scope.
func (all *scopes) retire(sc *scope) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.retireLocked(sc)
}

func (all *scopes) retireLocked(sc *scope) {
	if hash := sc.hash(); all.byStep.get(hash) == sc {
		all.byStep.delete(hash)
	}
}

// Hold keeps an ID from a listing good until it is forgotten, as Lookup does for those that it returns.
func (v *View) Hold(id ID) {
	sc, _ := v.scopes.find(id)
	v.hold(sc, 1)
}

// Forget undoes some of the calls of Lookup, Resolve and Hold that returned an ID. A filter takes about 150 bytes until
// all its IDs are forgotten.
func (v *View) Forget(id ID, times uint64) {
	sc, _ := v.scopes.find(id)
	v.hold(sc, -int64(times))
}
