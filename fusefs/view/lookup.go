package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"seqfs/index"
	"seqfs/index/layout"
	"seqfs/index/timestamp"
	"seqfs/index/tree"
)

// The names that every directory answers to, unless it has a file of the same name.
const (
	ByPrefix      = "by-"
	Timeline      = "timeline"
	TimelinePaths = "timeline-paths"
)

// ErrNotFound means that a directory has no such name. Unlike a part that has been deleted, it is no failure.
var ErrNotFound error = notFound{}

type notFound struct{}

func (notFound) Error() string        { return "no such key or path" }
func (notFound) Is(target error) bool { return target == fs.ErrNotExist }

// Lookup finds a name in a directory. If there is none, the error matches ErrNotFound, and says more only if the name
// is malformed. See also Forget.
func (v *View) Lookup(ctx context.Context, dir ID, name string) (attr Attr, err error) {
	sc, p, err := v.locate(dir)
	switch {
	case err != nil:
		return Attr{}, err
	case sc.isTimeline():
		return Attr{}, ErrNotFound
	case sc.isByName():
		return v.enter(ctx, step{parent: sc, anchor: sc.anchor, kind: byValue, lookup: sc.lookup, entry: name})
	}
	if dir.serial() != Root.serial() || name != index.ByKey { // which no file has, so it needs no scan
		attr, err = v.lookupStored(ctx, sc, p, dir, name)
		if !errors.Is(err, ErrNotFound) {
			return attr, err
		}
	}
	s := step{parent: sc, anchor: dir.serial()}
	if !v.parseStep(name, &s) {
		return Attr{}, ErrNotFound
	}
	if attr, err = v.Stat(ctx, dir); err != nil || !attr.Mode.IsDir() {
		return Attr{}, cmp.Or(err, ErrNotFound)
	}
	return v.enter(ctx, s)
}

func (v *View) lookupStored(ctx context.Context, sc *scope, p *place, dir ID, name string) (attr Attr, err error) {
	if dir.serial() == p.serial {
		child, err := p.dir.Child(ctx, name)
		if err != nil {
			return Attr{}, err
		}
		if child != nil {
			return v.lookupChild(ctx, sc, child)
		}
	}
	err = v.at(ctx, dir, func(s *site) error {
		node, found := s.Tree.Lookup(s.node, []byte(name))
		if !found {
			return ErrNotFound
		}
		list, err := v.listOf(s)
		if err != nil {
			return err
		}
		if sc != nil && !s.holdsAny(list, node) {
			return ErrNotFound
		}
		attr = s.attr(list, node)
		return nil
	})
	if err == nil {
		v.hold(sc, 1)
	}
	return attr, err
}

func (v *View) lookupChild(ctx context.Context, sc *scope, child *index.Dir) (Attr, error) {
	attr := v.dirAttr(sc, v.places.of(child))
	if sc != nil {
		r, err := v.reachOf(ctx, sc)
		if err != nil || !r.dirs[child] {
			return Attr{}, cmp.Or(err, ErrNotFound)
		}
		attr.Expires = earlier(attr.Expires, r.expires)
		v.hold(sc, 1)
	}
	return attr, nil
}

// holdsAny reports whether a list has a span at or below a node.
func (s *site) holdsAny(list tree.List, n tree.Node) bool {
	first := list.SeekNode(n)
	return first.Valid() && first.Node < s.Tree.End(n)
}

func (v *View) parseStep(name string, s *step) bool {
	lookup, isBy := strings.CutPrefix(name, ByPrefix)
	number := slices.Index(v.Index.Rules.Lookups, lookup)
	switch {
	case name == Timeline:
		s.kind = timeline
	case name == TimelinePaths:
		s.kind = timelinePaths
	case isBy && lookup == layout.TimeName:
		s.lookup = timeLookup
	case isBy && number >= 0:
		s.lookup = int8(number)
	default:
		return false
	}
	return true
}

func (v *View) nameOfStep(s *step) string {
	switch {
	case s.kind == timeline:
		return Timeline
	case s.kind == timelinePaths:
		return TimelinePaths
	case s.kind == byValue:
		return s.entry
	case s.lookup == timeLookup:
		return ByPrefix + layout.TimeName
	}
	return ByPrefix + v.Index.Rules.Lookups[s.lookup]
}

// enter takes a step, if it leads to anything.
func (v *View) enter(ctx context.Context, s step) (Attr, error) {
	for attempt := 1; ; attempt++ {
		sc := v.take(s)
		attr, err := v.check(ctx, sc)
		if err == nil {
			return attr, nil
		}
		v.hold(sc, -1)
		if attempt == index.MaxAttempts || !errors.Is(err, ErrStale) { // a timeline that has changed is a new one
			return Attr{}, err
		}
	}
}

// check describes the top of a scope, and fails for a value that no event has. A range of time may be empty.
func (v *View) check(ctx context.Context, sc *scope) (Attr, error) {
	if sc.isTimeline() {
		return v.lookupTimeline(ctx, sc)
	}
	attr, err := v.Stat(ctx, sc.id(sc.anchor))
	switch {
	case err != nil || sc.isByName():
		return attr, err
	case sc.lookup == timeLookup:
		if _, err := timestamp.ParseRange(sc.entry, v.Index.Rules.Zone); err != nil {
			return Attr{}, fmt.Errorf("%w: %w", ErrNotFound, err)
		}
		return attr, nil
	}
	r, err := v.reachOf(ctx, sc)
	if err != nil || len(r.dirs) == 0 {
		return Attr{}, cmp.Or(err, ErrNotFound)
	}
	attr.Expires = earlier(attr.Expires, r.expires)
	return attr, nil
}

// EntryOf returns the name of a value's entry in by-NAME.
func EntryOf(value string) string { return string(layout.AppendStoredName(nil, []byte(value)).Entry()) }

// A Spelling is one way to write the path of an ID.
type Spelling int

// The spellings.
const (
	AsShown    Spelling = iota
	AsPacked            // with the names that had to make way for by-key given back
	Unfiltered          // of the same file in the main tree
)

// Path returns the path of an ID. That of the root is empty.
func (v *View) Path(ctx context.Context, id ID, spelling Spelling) (path string, err error) {
	if spelling == Unfiltered {
		id = ID(id.serial())
	}
	var names []string
	for id != Root {
		name, err := v.nameOf(ctx, id, spelling)
		if err == nil {
			id, err = v.Parent(ctx, id)
		}
		if err != nil {
			return "", err
		}
		names = append(names, name)
	}
	slices.Reverse(names)
	return strings.Join(names, "/"), nil
}

func (v *View) nameOf(ctx context.Context, id ID, spelling Spelling) (name string, err error) {
	sc, p, err := v.locate(id)
	switch {
	case err != nil:
		return "", err
	case sc != nil && sc.anchor == id.serial():
		return v.nameOfStep(&sc.step), nil
	case id.serial() == p.serial && spelling == AsPacked:
		return p.dir.PackedName(), nil
	case id.serial() == p.serial:
		return p.dir.Name, nil
	}
	err = v.at(ctx, id, func(s *site) error {
		name = string(s.Tree.Name(s.node))
		if spelling == AsPacked {
			name = s.PackedName(s.node)
		}
		return nil
	})
	return name, err
}
