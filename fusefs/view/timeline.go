package view

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/maphash"
	"io/fs"
	"math"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"seqfs/index"
	"seqfs/index/blob"
	"seqfs/index/layout"
	"seqfs/index/tree"
	"seqfs/internal/sorter"
)

// sortBudget is the memory for the runs of a timeline's sort. The rest go to a temporary file.
const sortBudget = 16 << 20

// A merged is a timeline as some snapshots give it.
type merged struct {
	content
	modTime  time.Time
	withheld fs.FileMode
	private  fs.FileMode // it must not show the events of a packed file to those whom that keeps out
	expires  time.Time
}

// timelineState is how much of a timeline has been shown. A later one is the same file if it starts with the same.
type timelineState struct {
	spans  int64
	digest uint64
}

func (v *View) statTimeline(ctx context.Context, sc *scope) (Attr, error) {
	m, err := v.timelineOf(ctx, sc)
	if err != nil {
		return Attr{}, err
	}
	return Attr{
		ID: sc.id(sc.anchor), Mode: fileMode &^ m.private, Size: m.size, ModTime: m.modTime, Withheld: m.withheld,
		Expires: m.expires,
	}, nil
}

func (v *View) timelineOf(ctx context.Context, sc *scope) (m *merged, err error) {
	known, _ := v.lists.get(listKey{scope: sc}).(*merged)
	if known != nil && isFresh(known.expires) && known.isSound() {
		return known, nil
	}
	for range index.MaxAttempts { // a damaged index is made again
		if m, err = v.refreshTimeline(ctx, sc); !errors.Is(err, index.ErrInvalid) {
			break
		}
	}
	return m, err
}

func (m *merged) isSound() bool { return !m.distrusted.Load() }

func (v *View) refreshTimeline(ctx context.Context, sc *scope) (*merged, error) {
	findings, err := gather(ctx, v, sc, true, func(s *index.Snapshot, top tree.Node) (origin, error) {
		return origin{snapshot: s, top: top}, nil
	})
	if err != nil {
		return nil, err
	}
	m, err := v.plan(sc, findings)
	if err != nil {
		return nil, err
	}
	select {
	case v.sorting <- struct{}{}:
		defer func() { <-v.sorting }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	key := listKey{scope: sc}
	if known, ok := v.lists.get(key).(*merged); ok && known.isSound() && slices.Equal(known.origins, m.origins) {
		m.content = known.content
	} else if err := v.merge(ctx, sc, m); err != nil {
		return nil, err
	}
	v.lists.put(key, m, 8*m.list.Len()+64*int64(len(m.origins)))
	return m, nil
}

// plan picks the snapshots that may have events for a timeline, and numbers their blocks in one series.
func (v *View) plan(sc *scope, findings []index.Finding[origin]) (*merged, error) {
	m, f := &merged{modTime: time.Unix(0, 0)}, v.filterOf(sc)
	m.withPaths, m.distrusted = sc.kind == timelinePaths, new(atomic.Bool)
	hasTimes, blocks := v.Index.Rules.Options.Time != "", int64(0)
	for _, finding := range findings {
		o := finding.Value
		m.expires = earlier(m.expires, finding.Dir.Expires())
		hasTimes = hasTimes || o.snapshot.Timed > 0
		if !o.snapshot.Times.Meet(f.Range) {
			continue
		}
		for d := finding.Dir; m.withPaths && d != findings[0].Dir; d = d.Parent {
			o.path = d.Name + "/" + o.path
		}
		o.firstBlock, blocks = uint32(blocks), blocks+o.snapshot.Blocks
		m.origins = append(m.origins, o)
		m.withheld |= o.snapshot.Withheld()
		m.private |= o.snapshot.Private()
		m.modTime = time.Unix(0, max(m.modTime.UnixNano(), o.snapshot.ModTime()))
	}
	switch {
	case !hasTimes:
		return nil, ErrNotFound
	case blocks > math.MaxUint32:
		return nil, errors.New("a timeline cannot cover so many blocks: take that of a subdirectory")
	}
	return m, nil
}

var pathEscaper = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`)

// prefixOf returns what stands before the events of a file in timeline-paths.
func (o *origin) prefixOf(file tree.Node) string {
	return pathEscaper.Replace(string(o.snapshot.Tree.AppendPath([]byte(o.path), o.top, file))) + "\t"
}

// merge sorts the events by time, and then in the tree's order. A sort key is big-endian: u64 time | u32 origin |
// u32 node | u32 block | u32 start. Its value is uv size | uv extra.
func (v *View) merge(ctx context.Context, sc *scope, m *merged) error {
	events, f := sorter.Within(sortBudget), v.filterOf(sc)
	defer events.Close()
	for i := range m.origins {
		err := m.origins[i].snapshot.Ask(func(*index.Snapshot) error { return m.addEvents(ctx, events, &f, i) })
		if err != nil {
			return err
		}
	}

	state, continues := timelineState{}, sc.shown == nil || sc.shown.spans == 0
	reuse := reuseMeter{budget: int64(v.pages.budget) / 2}
	stored, err := blob.Make(func(w *blob.Writer) (err error) {
		defer blob.Catch(&err)
		list := tree.ListWriter{To: w}
		defer list.Release()
		defer list.End()
		return events.Each(func(key, value []byte) error {
			o, span := m.parseEvent(key, value)
			reuse.add(o, span.Block)
			if v.Index.Follows() {
				state.add(o.snapshot.Block(span.Block-o.firstBlock), span)
				continues = continues || state == *sc.shown
			}
			m.size += span.Size()
			return list.Add(span)
		})
	})
	switch {
	case err != nil:
		return err
	case !continues:
		v.scopes.retire(sc)
		return ErrStale
	case v.Index.Follows():
		sc.shown = &state
	}
	m.list, m.interleaved = tree.OpenList(stored.Whole()), reuse.missed
	return nil
}

func (m *merged) addEvents(ctx context.Context, events *sorter.Sorter, f *filter, number int) error {
	o, be := &m.origins[number], binary.BigEndian
	var key [24]byte
	var value [2 * binary.MaxVarintLen32]byte
	var file tree.Node
	var prefix tree.Extra
	count := 0
	return f.each(o.snapshot, o.top, func(span tree.Span, line *layout.Line) error {
		if count%4096 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		count++
		if line.Flags&layout.Unended != 0 {
			span.Extra = tree.LineFeed
		}
		if m.withPaths && span.Node != file {
			file, prefix = span.Node, tree.Prefix(len(o.prefixOf(span.Node)))
		}
		if line.Flags&layout.Continues == 0 {
			span.Extra |= prefix
		}
		be.PutUint64(key[:], uint64(line.Time)^1<<63)
		be.PutUint64(key[8:], uint64(number)<<32|uint64(span.Node))
		be.PutUint64(key[16:], uint64(span.Block)<<32|uint64(span.Start))
		rest := binary.AppendUvarint(value[:0], uint64(span.End-span.Start))
		return events.Add(key[:], binary.AppendUvarint(rest, uint64(span.Extra)))
	})
}

func (m *merged) parseEvent(key, value []byte) (*origin, tree.Span) {
	be := binary.BigEndian
	o, start := &m.origins[be.Uint32(key[8:])], be.Uint32(key[20:])
	size, n := binary.Uvarint(value)
	extra, _ := binary.Uvarint(value[n:])
	return o, tree.Span{
		Node: tree.Node(be.Uint32(key[12:])), Block: o.firstBlock + be.Uint32(key[16:]),
		Range: layout.Range{Start: start, End: start + uint32(size)}, Extra: tree.Extra(extra),
	}
}

func (s *timelineState) add(block index.Block, span tree.Span) {
	next := [...]uint64{s.digest, block.Lineage, uint64(block.Extent.Offset), uint64(span.Start), uint64(span.Size())}
	s.spans, s.digest = s.spans+1, maphash.Comparable(stepSeed, next)
}

// A reuseMeter tells whether a reader would come back to a page after the cache has dropped it.
type reuseMeter struct {
	budget  int64
	loaded  int64   // bytes of pages so far
	lastUse []int64 // by block: what loaded was then, or 0
	missed  bool
}

func (r *reuseMeter) add(o *origin, block uint32) {
	if int(block) >= len(r.lastUse) {
		r.lastUse = append(r.lastUse, make([]int64, int(block)+1-len(r.lastUse))...)
	}
	if last := r.lastUse[block]; last == 0 {
		r.loaded += int64(o.snapshot.Block(block-o.firstBlock).PageSize) + entryOverhead
	} else {
		r.missed = r.missed || r.loaded-last > r.budget
	}
	r.lastUse[block] = r.loaded
}
