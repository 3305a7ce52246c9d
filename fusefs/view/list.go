package view

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"syscall"
	"time"

	"seqfs/index"
	"seqfs/index/blob"
	"seqfs/index/layout"
	"seqfs/index/tree"
)

// A Position is a place in a directory's listing. The start is 0.
type Position uint64

// An Entry is one name in a directory. The entries of by-key have no ID until they are looked up.
type Entry struct {
	Name string
	Attr
	Next Position // where to resume after this entry

	packedName string
}

// A Listing is what a directory held at one time: what its own parts hold, in storage order, then its subdirectories by
// name, and in the root the look-ups. A position is the first node that is still to be listed, or counts on from there.
type Listing struct {
	site   *site // nil in by-NAME
	list   tree.List
	others []Entry
	keys   blob.Section // of by-key, if they are listed: uv size | name, for each
	self   Attr
}

// List calls visit with a directory's entries, until it returns false.
func (v *View) List(ctx context.Context, dir ID, visit func(Entry) bool) error {
	return v.Continue(ctx, dir, new(*Listing), 0, visit)
}

// Continue is like List, from a position on. It keeps the listing in *kept, which starts as nil: the positions of that
// hold even if the directory changes. Where directories never do, any listing will serve.
func (v *View) Continue(
	ctx context.Context, dir ID, kept **Listing, from Position, visit func(Entry) bool,
) (err error) {
	for attempt := 1; ; attempt++ {
		if *kept == nil {
			*kept, err = v.openDir(ctx, dir)
		}
		if err == nil {
			err = (*kept).each(from, func(e Entry) bool { from = e.Next; return visit(e) })
		}
		if err != nil {
			*kept = nil
		}
		if !errors.Is(err, index.ErrInvalid) || attempt == index.MaxAttempts {
			return err
		}
	}
}

func (v *View) openDir(ctx context.Context, dir ID) (*Listing, error) {
	sc, p, err := v.locate(dir)
	l := new(Listing)
	switch {
	case err != nil:
		return nil, err
	case sc.isTimeline():
		return nil, syscall.ENOTDIR
	case sc.isByName() && v.listKeys && sc.step == step{anchor: Root.serial()}:
		l.self = v.dirAttr(sc, p)
		l.keys, err = v.keysOf(ctx, sc)
		return l, err
	case sc.isByName():
		return l, nil
	}
	var children []*index.Dir
	if dir.serial() == p.serial {
		if children, err = p.dir.Children(ctx); err != nil {
			return nil, err
		}
	}
	err = v.at(ctx, dir, func(s *site) (err error) {
		if !s.Tree.IsDir(s.node) {
			return syscall.ENOTDIR
		}
		l.site = s
		l.list, err = v.listOf(s)
		return err
	})
	if err == nil {
		err = v.addChildren(ctx, l, children)
	}
	if err == nil && dir == Root {
		err = v.addLookups(ctx, l)
	}
	return l, err
}

func (v *View) addChildren(ctx context.Context, l *Listing, children []*index.Dir) error {
	sc := l.site.scope
	var shown *reach
	if sc != nil && len(children) > 0 {
		var err error
		if shown, err = v.reachOf(ctx, sc); err != nil {
			return err
		}
	}
	for _, child := range children {
		if shown == nil || shown.dirs[child] {
			attr := v.dirAttr(sc, v.places.of(child))
			if shown != nil {
				attr.Expires = earlier(attr.Expires, shown.expires)
			}
			l.others = append(l.others, Entry{Name: child.Name, Attr: attr, packedName: child.PackedName()})
		}
	}
	return nil
}

// addLookups lists each by-NAME that can tell something, unless a file has its name.
func (v *View) addLookups(ctx context.Context, l *Listing) error {
	traits, err := v.traitsOf(ctx)
	if err != nil {
		return err
	}
	steps := []step{}
	for number := range v.Index.Rules.Lookups {
		if number > 0 || v.listKeys || !traits.KeysArePaths {
			steps = append(steps, step{anchor: Root.serial(), lookup: int8(number)})
		}
	}
	if traits.HasTimes {
		steps = append(steps, step{anchor: Root.serial(), lookup: timeLookup})
	}
	for _, s := range steps {
		name := v.nameOfStep(&s)
		attr, err := v.Lookup(ctx, Root, name) // which is never forgotten
		if err != nil {
			return err
		}
		if !attr.ID.InMainTree() {
			l.others = append(l.others, Entry{Name: name, Attr: attr})
		}
	}
	return nil
}

// traitsOf keeps its first answer, unless that is from a followed source with no records yet.
func (v *View) traitsOf(ctx context.Context) (index.Traits, error) {
	if known := v.traits.Load(); known != nil {
		return *known, nil
	}
	traits, found, err := v.Index.Traits(ctx)
	if err == nil && (found || !v.Index.Follows()) {
		v.traits.Store(&traits)
	}
	return traits, err
}

type keyList struct {
	names   blob.Section
	expires time.Time
}

func (v *View) keysOf(ctx context.Context, sc *scope) (blob.Section, error) {
	if known, ok := v.lists.get(listKey{scope: sc}).(*keyList); ok && isFresh(known.expires) {
		return known.names, nil
	}
	var expires time.Time
	if v.Index.Follows() {
		expires = time.Now() // it rests on many listings
	}
	stored, err := blob.Make(func(w *blob.Writer) error {
		var size [binary.MaxVarintLen16]byte
		return v.Index.Root().EachValue(ctx, 0, func(name layout.StoredName, _ int64) {
			w.Add(binary.AppendUvarint(size[:0], uint64(len(name.Entry()))))
			w.Add(name.Entry())
		})
	})
	if err != nil {
		return blob.Section{}, err
	}
	v.keepList(listKey{scope: sc}, &keyList{stored.Whole(), expires}, stored.StoredSize())
	return stored.Whole(), nil
}

func (l *Listing) each(from Position, visit func(Entry) bool) (err error) {
	if l.site == nil {
		return l.eachKey(from, visit)
	}
	more, end := true, Position(0)
	err = l.site.Ask(func(*index.Snapshot) error {
		end = Position(l.site.Tree.End(l.site.node))
		more = l.eachNode(tree.Node(min(from, end)), visit)
		return nil
	})
	for i := max(from, end) - end; err == nil && more && i < Position(len(l.others)); i++ {
		entry := l.others[i]
		entry.Next = end + i + 1
		more = visit(entry)
	}
	return err
}

func (l *Listing) eachNode(from tree.Node, visit func(Entry) bool) (more bool) {
	s := l.site
	end := s.Tree.End(s.node)
	for child := l.childAt(max(from, s.node+1), end); child < end; {
		next := max(from+1, s.Tree.End(child))
		entry := Entry{Name: string(s.Tree.Name(child)), Attr: s.attr(l.list, child), Next: Position(next)}
		if s.node == tree.Root && s.Dir.Parent == nil {
			entry.packedName = s.PackedName(child)
		}
		if !visit(entry) {
			return false
		}
		from, child = next, l.childAt(next, end)
	}
	return true
}

// childAt returns the child that holds the first of the directory's nodes from n on, or else end.
func (l *Listing) childAt(n, end tree.Node) tree.Node {
	s := l.site
	if s.scope != nil {
		first := l.list.SeekNode(n)
		if !first.Valid() {
			return end
		}
		n = first.Node
	}
	if n >= end {
		return end
	}
	for s.Tree.Parent(n) > s.node {
		n = s.Tree.Parent(n)
	}
	return n
}

func (l *Listing) eachKey(from Position, visit func(Entry) bool) (err error) {
	defer blob.Catch(&err)
	attr := l.self
	attr.ID = 0
	for r := l.keys.Reader(int64(min(from, Position(l.keys.Size())))); r.Len() > 0; {
		name := string(r.Bytes())
		if !visit(Entry{Name: name, Attr: attr, Next: Position(l.keys.Size() - r.Len())}) {
			break
		}
	}
	return nil
}

// Walk calls visit with id and all below it, a directory before its entries, and with each path as it was packed. It
// enters no look-up. An error from visit ends it, and fs.SkipAll ends it quietly.
func (v *View) Walk(ctx context.Context, id ID, visit func(path string, attr Attr) error) error {
	attr, err := v.Stat(ctx, id)
	if err != nil {
		return err
	}
	path, err := v.Path(ctx, id, AsPacked)
	if err != nil {
		return err
	}
	if err := v.walk(ctx, path, attr, visit); !errors.Is(err, fs.SkipAll) {
		return err
	}
	return nil
}

func (v *View) walk(ctx context.Context, path string, attr Attr, visit func(string, Attr) error) error {
	err := visit(path, attr)
	if err != nil || !attr.Mode.IsDir() {
		return err
	}
	if path != "" {
		path += "/"
	}
	listErr := v.List(ctx, attr.ID, func(e Entry) bool {
		if e.ID != 0 && e.ID>>serialBits == attr.ID>>serialBits {
			err = v.walk(ctx, path+cmp.Or(e.packedName, e.Name), e.Attr, visit)
		}
		return err == nil
	})
	return cmp.Or(err, listErr)
}
