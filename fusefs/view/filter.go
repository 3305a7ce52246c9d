package view

import (
	"cmp"
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"seqfs/index"
	"seqfs/index/blob"
	"seqfs/index/layout"
	"seqfs/index/segment"
	"seqfs/index/timestamp"
	"seqfs/index/tree"
	"seqfs/internal/scratch"
)

// A filter is all that the steps into a scope ask for.
type filter struct {
	segment.Query
	valuesOnly bool // as by-key shows stored keys
}

func (v *View) filterOf(sc *scope) (f filter) {
	f.Range = timestamp.Range{From: math.MinInt64, To: math.MaxInt64}
	f.Timed = sc.isTimeline()
	for ; sc != nil; sc = sc.parent {
		switch {
		case sc.kind != byValue:
		case sc.lookup == timeLookup:
			r, _ := timestamp.ParseRange(sc.entry, v.Index.Rules.Zone) // Lookup has checked it
			f.Timed, f.Range = true, timestamp.Range{From: max(f.Range.From, r.From), To: min(f.Range.To, r.To)}
		default:
			f.Terms = append(f.Terms, segment.Term{Lookup: int(sc.lookup), Entry: sc.entry})
			f.valuesOnly = f.valuesOnly || sc.lookup == 0 && v.Index.Rules.StoredKeys()
		}
	}
	return f
}

// each calls visit with the span of each line that passes, at or below a node.
func (f *filter) each(s *index.Snapshot, top tree.Node, visit func(tree.Span, *layout.Line) error) error {
	end := s.Tree.End(top)
	return s.Select(f.Query, func(node tree.Node, block uint32, line *layout.Line) error {
		if node < top || node >= end {
			return nil
		}
		span := tree.Span{Node: node, Block: block, Range: line.Range}
		if f.valuesOnly {
			span.Start += line.Label
		} else if line.Flags&layout.Unended != 0 {
			span.Extra = tree.LineFeed
		}
		return visit(span, line)
	})
}

// A selection is the list of a filter in one snapshot.
type selection struct {
	snapshot *index.Snapshot
	list     tree.List
}

// listOf returns the spans that a site's scope shows of its snapshot.
func (v *View) listOf(s *site) (tree.List, error) {
	switch {
	case s.scope == nil:
		return s.Tree.List(), nil
	case s.scope.kind != byValue || s.Blocks == 0:
		return tree.List{}, nil
	}
	key := listKey{s.scope, s.Dir}
	if known, ok := v.lists.get(key).(*selection); ok && known.snapshot == s.Snapshot {
		return known.list, nil
	}

	var spans scratch.Slice[tree.Span]
	defer spans.Release()
	f := v.filterOf(s.scope)
	err := f.each(s.Snapshot, tree.Root, func(span tree.Span, _ *layout.Line) error { return spans.Add(span) })
	if err != nil {
		return tree.List{}, err
	}
	tree.Sort(spans.Items)
	stored, err := blob.Make(func(w *blob.Writer) error { return tree.WriteList(w, spans.Items) })
	if err != nil {
		return tree.List{}, err
	}
	made := &selection{s.Snapshot, tree.OpenList(stored.Whole())}
	v.keepList(key, made, stored.StoredSize())
	return made.list, nil
}

// A reach is the source's directories in or below which a filter shows something. One that cannot be read is among
// them, so that it fails in its place.
type reach struct {
	dirs    map[*index.Dir]bool
	expires time.Time
}

func isFresh(expires time.Time) bool { return expires.IsZero() || time.Now().Before(expires) }

func earlier(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}

var errFound = errors.New("found one")

func (v *View) reachOf(ctx context.Context, sc *scope) (*reach, error) {
	key := listKey{scope: sc}
	if known, ok := v.lists.get(key).(*reach); ok && isFresh(known.expires) {
		return known, nil
	}
	f := v.filterOf(sc)
	findings, expires, err := gather(ctx, v, sc, false, func(s *index.Snapshot, top tree.Node) (bool, error) {
		err := f.each(s, top, func(tree.Span, *layout.Line) error { return errFound })
		if errors.Is(err, errFound) {
			return true, nil
		}
		return false, err
	})
	if err != nil {
		return nil, err
	}
	r := &reach{dirs: map[*index.Dir]bool{}, expires: expires}
	for _, finding := range findings {
		for d := finding.Dir; (finding.Value || finding.Err != nil) && d != nil && !r.dirs[d]; d = d.Parent {
			r.dirs[d] = true
		}
	}
	v.keepList(key, r, 32*int64(len(r.dirs)))
	return r, nil
}

// gather asks a question of each snapshot at or below the directory of a scope's step, and gives it the node there.
// It also says how long the answers hold.
func gather[T any](
	ctx context.Context, v *View, sc *scope, stopAtError bool, question func(*index.Snapshot, tree.Node) (T, error),
) (findings []index.Finding[T], expires time.Time, err error) {
	p := v.places.find(sc.anchor)
	if p == nil || p.dir.Gone() {
		return nil, expires, ErrStale
	}
	if sc.anchor != p.serial {
		only := index.Finding[T]{Dir: p.dir}
		err := v.at(ctx, ID(sc.anchor), func(s *site) (err error) {
			expires = s.expires
			only.Value, err = question(s.Snapshot, s.node)
			return err
		})
		return []index.Finding[T]{only}, expires, err
	}
	var mu sync.Mutex
	findings, err = index.Gather(ctx, p.dir, stopAtError, func(d *index.Dir) (answer T, err error) {
		if v.Index.Follows() { // before the question, since a later listing may be another
			mu.Lock()
			expires = earlier(expires, d.Expires())
			mu.Unlock()
		}
		err = d.Ask(ctx, func(s *index.Snapshot) (err error) { answer, err = question(s, tree.Root); return err })
		return answer, err
	})
	return findings, cmp.Or(expires, p.dir.Expires()), err
}
