package view

import (
	"cmp"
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

const (
	// sortBudget is the memory for the runs of a timeline's sort. The rest go to a temporary file.
	sortBudget = 16 << 20
	// staleDelay is how long Stat still describes a timeline that has been replaced, for one who has just opened it.
	staleDelay = time.Second
)

// A merged is a timeline as some snapshots give it.
type merged struct {
	content
	modTime  time.Time
	withheld fs.FileMode
	private  fs.FileMode // it must not show the events of a packed file to those whom that keeps out
	expires  time.Time
	// replaced is when events turned up or went before its end. Its readers go on, and its name leads to another.
	replaced time.Time

	hasRecords, hasTimes bool // at or below its directory, whatever its filter
}

// timelineState is how much of a timeline has been shown. A later one is the same file if it starts with the same.
type timelineState struct {
	spans  int64
	digest uint64
}

func (m *merged) attr(sc *scope) Attr {
	return Attr{
		ID: sc.id(sc.anchor), Mode: fileMode &^ m.private, Size: m.size, ModTime: m.modTime, Withheld: m.withheld,
		Expires: m.expires,
	}
}

func (v *View) statTimeline(ctx context.Context, sc *scope) (Attr, error) {
	m, err := v.timelineOf(ctx, sc, math.MaxInt64)
	switch {
	case err != nil:
		return Attr{}, err
	case !m.replaced.IsZero() && time.Since(m.replaced) > staleDelay:
		return Attr{}, ErrStale
	}
	return m.attr(sc), nil
}

// lookupTimeline finds none where no event has a time. A directory with no records goes by the rest of the source.
func (v *View) lookupTimeline(ctx context.Context, sc *scope) (Attr, error) {
	m, err := v.timelineOf(ctx, sc, math.MaxInt64)
	switch {
	case err != nil:
		return Attr{}, err
	case !m.replaced.IsZero():
		return Attr{}, ErrStale
	case m.hasTimes:
		return m.attr(sc), nil
	case m.hasRecords:
		return Attr{}, ErrNotFound
	}
	traits, err := v.traitsOf(ctx)
	if err != nil || !traits.HasTimes {
		return Attr{}, cmp.Or(err, ErrNotFound)
	}
	return m.attr(sc), nil
}

// timelineOf returns a timeline that is fresh, or has the first size bytes already: those never change.
func (v *View) timelineOf(ctx context.Context, sc *scope, size int64) (*merged, error) {
	for failures := 0; ; {
		known := v.knownTimeline(sc)
		if known != nil && (size <= known.size || isFresh(known.expires) || !known.replaced.IsZero()) {
			return known, nil
		}
		m, err := v.refreshTimeline(ctx, sc, known)
		if errors.Is(err, errOvertaken) {
			continue
		}
		failures++
		if !errors.Is(err, index.ErrInvalid) || failures == index.MaxAttempts { // a damaged index is made again
			return m, err
		}
	}
}

func (v *View) knownTimeline(sc *scope) *merged {
	if m, ok := v.lists.get(listKey{scope: sc}).(*merged); ok && !m.distrusted.Load() {
		return m
	}
	return nil
}

// errOvertaken means that another caller has refreshed a timeline meanwhile, perhaps from later snapshots.
var errOvertaken = errors.New("overtaken")

func (v *View) refreshTimeline(ctx context.Context, sc *scope, known *merged) (*merged, error) {
	findings, expires, err := gather(ctx, v, sc, true, func(s *index.Snapshot, top tree.Node) (origin, error) {
		return origin{snapshot: s, top: top}, nil
	})
	if err != nil {
		return nil, err
	}
	m, err := v.plan(sc, findings)
	if err != nil {
		return nil, err
	}
	planned := time.Now()
	select {
	case v.sorting <- struct{}{}:
		defer func() { <-v.sorting }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	switch {
	case v.knownTimeline(sc) != known:
		return nil, errOvertaken
	case known != nil && slices.Equal(known.origins, m.origins):
		m.content = known.content
	default:
		err = v.merge(ctx, sc, m)
	}
	switch {
	case errors.Is(err, ErrStale) && known != nil:
		*m = *known
		m.replaced = time.Now()
	case err != nil:
		return nil, err
	case v.Index.Follows(): // one that takes longer to sort than the interval would never be fresh
		m.expires = expires.Add(time.Since(planned))
	}
	v.keepList(listKey{scope: sc}, m, 8*m.list.Len()+64*int64(len(m.origins)))
	return m, nil
}

// plan picks the snapshots that may have events for a timeline, and numbers their blocks in one series.
func (v *View) plan(sc *scope, findings []index.Finding[origin]) (*merged, error) {
	m, f := &merged{modTime: time.Unix(0, 0)}, v.filterOf(sc)
	m.withPaths, m.distrusted = sc.kind == timelinePaths, new(atomic.Bool)
	m.hasTimes = v.Index.Rules.Options.Time != ""
	blocks := int64(0)
	for _, finding := range findings {
		o := finding.Value
		m.hasRecords, m.hasTimes = m.hasRecords || o.snapshot.Records > 0, m.hasTimes || o.snapshot.Timed > 0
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
	if blocks > math.MaxUint32 {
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
	reuse := reuseMeter{budget: int64(v.pages.budget) / 2, ahead: int64(v.pages.aheadBudget())}
	stored, err := blob.Make(func(w *blob.Writer) (err error) {
		defer blob.Catch(&err)
		list := tree.ListWriter{To: w}
		defer list.Release()
		defer list.End()
		return events.Each(func(key, value []byte) error {
			o, span := m.parseEvent(key, value)
			reuse.add(o, span.Block)
			if v.Index.Follows() {
				state.add(o, span)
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
	m.list, m.interleaved = tree.OpenList(stored.Whole()), reuse.misses()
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
		if line.Start == line.End { // an empty file, whose key is a time
			return nil
		}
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

func (s *timelineState) add(o *origin, span tree.Span) {
	block, path := o.snapshot.Block(span.Block-o.firstBlock), uint64(0)
	if span.Extra.PrefixSize() > 0 {
		path = maphash.String(stepSeed, o.prefixOf(span.Node))
	}
	next := [...]uint64{
		s.digest, block.Lineage, uint64(block.Extent.Offset), uint64(span.Start), uint64(span.Size()), path,
	}
	s.spans, s.digest = s.spans+1, maphash.Comparable(stepSeed, next)
}

// A reuseMeter tells whether a reader may come back to a page after the cache has dropped it.
type reuseMeter struct {
	budget int64
	ahead  int64      // what may be decoded ahead for each page that is in use
	loaded int64      // bytes of pages so far
	uses   []blockUse // by block
	idled  bool       // too much was loaded between two uses of a page
}

// A blockUse says what had been loaded when a page was first and last used, or is zero.
type blockUse struct{ first, last, size int64 }

func (r *reuseMeter) add(o *origin, block uint32) {
	if int(block) >= len(r.uses) {
		r.uses = append(r.uses, make([]blockUse, int(block)+1-len(r.uses))...)
	}
	use := &r.uses[block]
	if use.size == 0 {
		use.size = int64(o.snapshot.Block(block-o.firstBlock).PageSize) + entryOverhead
		r.loaded += use.size
		use.first = r.loaded
	} else {
		r.idled = r.idled || r.loaded-use.last > r.budget
	}
	use.last = r.loaded
}

// misses also minds how many pages are in use at once, as when the parts of many hosts overlap.
func (r *reuseMeter) misses() bool {
	if r.idled || r.loaded <= r.budget {
		return r.idled
	}
	type change struct{ at, by int64 }
	var changes []change
	for _, use := range r.uses {
		if use.last > use.first {
			changes = append(changes, change{use.first, use.size + r.ahead}, change{use.last + 1, -use.size - r.ahead})
		}
	}
	slices.SortFunc(changes, func(a, b change) int { return cmp.Compare(a.at, b.at) })
	inUse := int64(0)
	for _, c := range changes {
		if inUse += c.by; inUse > r.budget {
			return true
		}
	}
	return false
}
