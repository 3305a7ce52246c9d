package view

import (
	"errors"
	"hash/maphash"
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
	byNumber map[uint32]*scope
	byStep   map[uint64]*scope // by hash, which halves the cost of each
	last     uint32
}

var stepSeed = maphash.MakeSeed()

func (all *scopes) find(id ID) (sc *scope, known bool) {
	if id.InMainTree() {
		return nil, true
	}
	all.mu.RLock()
	defer all.mu.RUnlock()
	sc = all.byNumber[uint32(id>>serialBits)]
	return sc, sc != nil
}

// enter returns the scope of a step, with one more hold on it.
func (all *scopes) enter(s step) (*scope, error) {
	all.mu.Lock()
	defer all.mu.Unlock()
	hash := maphash.Comparable(stepSeed, s)
	sc := all.byStep[hash]
	if sc == nil || sc.step != s {
		if all.last == 1<<(64-serialBits)-2 {
			return nil, errors.New("the mount has run out of inode numbers for look-ups: mount again")
		}
		if all.byNumber == nil {
			all.byNumber, all.byStep = map[uint32]*scope{}, map[uint64]*scope{}
		}
		all.last++
		s.entry = strings.Clone(s.entry) // it may be a piece of a long path
		sc = &scope{step: s, number: all.last}
		all.byNumber[sc.number], all.byStep[hash] = sc, sc
		if s.parent != nil {
			s.parent.holds++
		}
	}
	sc.holds++
	return sc, nil
}

// hold changes the number of holds on a scope, which may be nil.
func (all *scopes) hold(sc *scope, count int64) {
	if sc == nil {
		return
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	for ; sc != nil; sc, count = sc.parent, -1 {
		sc.holds += count
		if sc.holds > 0 {
			return
		}
		delete(all.byNumber, sc.number)
		all.retireLocked(sc)
	}
}

// retire has the next look-up of a scope's step make another scope.
func (all *scopes) retire(sc *scope) {
	all.mu.Lock()
	defer all.mu.Unlock()
	all.retireLocked(sc)
}

func (all *scopes) retireLocked(sc *scope) {
	if hash := maphash.Comparable(stepSeed, sc.step); all.byStep[hash] == sc {
		delete(all.byStep, hash)
	}
}

// Hold keeps an ID from a listing good until it is forgotten, as Lookup does for those that it returns.
func (v *View) Hold(id ID) {
	sc, _ := v.scopes.find(id)
	v.scopes.hold(sc, 1)
}

// Forget undoes some of the calls of Lookup, Resolve and Hold that returned an ID. A filter takes about 150 bytes until
// all its IDs are forgotten.
func (v *View) Forget(id ID, times uint64) {
	sc, _ := v.scopes.find(id)
	v.scopes.hold(sc, -int64(times))
}
