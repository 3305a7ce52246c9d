package tree

import (
	"cmp"
	"encoding/binary"
	"slices"
	"sort"

	"seqfs/index/blob"
	"seqfs/index/layout"
	"seqfs/internal/scratch"
)

const (
	spansPerSkip = 32
	skipRowSize  = 20
)

// A Span is a range of a block's page that belongs to a file.
type Span struct {
	Node  Node
	Block uint32 // in the order of the directory's parts
	layout.Range
	Extra Extra
}

// Extra is what a span shows besides its range: twice the size of a prefix, plus one for a line feed at its end.
type Extra uint32

// LineFeed is the Extra of a span that ends a line which its page leaves open.
const LineFeed Extra = 1

// Prefix returns the Extra of a span that has size bytes in front of it.
func Prefix(size int) Extra { return Extra(size << 1) }

// PrefixSize returns the number of bytes in front of the span's range.
func (e Extra) PrefixSize() int64 { return int64(e >> 1) }

// Size returns the number of bytes that the span shows.
func (s *Span) Size() int64 {
	return int64(s.End-s.Start) + s.Extra.PrefixSize() + int64(s.Extra&LineFeed)
}

// Sort puts spans in the order of a list: by node, and then in storage order. Most are in that order already.
func Sort(spans []Span) {
	slices.SortFunc(spans, func(a, b Span) int {
		if a.Node != b.Node {
			return cmp.Compare(a.Node, b.Node)
		}
		return cmp.Compare(uint64(a.Block)<<32|uint64(a.Start), uint64(b.Block)<<32|uint64(b.Start))
	})
}

// A ListWriter adds a list to the current section of a blob. Release it when done.
type ListWriter struct {
	To *blob.Writer

	skips         scratch.Buffer
	last          Span
	count, before int64
}

// Add appends a span.
func (w *ListWriter) Add(s Span) error {
	if w.count%spansPerSkip == 0 {
		if err := w.skips.Grow(skipRowSize); err != nil {
			return err
		}
		skips := le.AppendUint32(w.skips.Items, uint32(s.Node))
		w.skips.Items = le.AppendUint64(le.AppendUint64(skips, uint64(w.To.Offset())), uint64(w.before))
		w.last = Span{}
	}
	var buffer [5 * binary.MaxVarintLen32]byte
	out := binary.AppendVarint(buffer[:0], int64(s.Node)-int64(w.last.Node))
	out = binary.AppendVarint(out, int64(s.Block)-int64(w.last.Block))
	out = binary.AppendUvarint(out, uint64(s.Start))
	out = binary.AppendUvarint(out, uint64(s.End-s.Start)<<1|uint64(min(s.Extra, 1)))
	if s.Extra != 0 {
		out = binary.AppendUvarint(out, uint64(s.Extra))
	}
	w.To.Add(out)
	w.last, w.count, w.before = s, w.count+1, w.before+s.Size()
	return nil
}

// End ends the list.
func (w *ListWriter) End() {
	w.To.Add(w.skips.Items)
	w.To.Add(le.AppendUint64(nil, uint64(w.count)))
}

// Release frees the writer's memory.
func (w *ListWriter) Release() { w.skips.Release() }

// WriteList adds a whole list to the current section of a blob.
func WriteList(to *blob.Writer, spans []Span) error {
	w := ListWriter{To: to}
	defer w.Release()
	for _, span := range spans {
		if err := w.Add(span); err != nil {
			return err
		}
	}
	w.End()
	return nil
}

// A List is a series of spans. Its methods may fault as package blob says. The zero value is empty.
type List struct {
	count        int64
	spans, skips blob.Section
}

// OpenList returns the list in a section.
func OpenList(s blob.Section) List {
	if s.Size() == 0 {
		return List{}
	}
	end := s.Size() - 8
	count := int64(le.Uint64(s.Bytes(end, 8)))
	blob.Check(count >= 0 && count <= end)
	skipsSize := (count + spansPerSkip - 1) / spansPerSkip * skipRowSize
	return List{count, s.Slice(0, end-skipsSize), s.Slice(end-skipsSize, skipsSize)}
}

// Len returns the number of spans.
func (l List) Len() int64 { return l.count }

// Size returns the number of bytes in all spans.
func (l List) Size() int64 { return l.SeekByte(1<<63 - 1).Before }

// SeekNode returns a cursor at the first span of node, or of a later node. It needs a list that is sorted by node.
func (l List) SeekNode(node Node) Cursor {
	c := l.seek(func(skip []byte) bool { return Node(le.Uint32(skip)) >= node })
	for c.Valid() && c.Node < node {
		c.Next()
	}
	return c
}

// SeekByte returns a cursor at the span that holds a byte, counting through all the spans of the list.
func (l List) SeekByte(offset int64) Cursor {
	c := l.seek(func(skip []byte) bool { return int64(le.Uint64(skip[12:])) > offset })
	for c.Valid() && c.Before+c.Size() <= offset {
		c.Next()
	}
	return c
}

// seek returns a cursor at the last skip that is not too far, or else at the start.
func (l List) seek(tooFar func(skip []byte) bool) Cursor {
	if l.count == 0 {
		return Cursor{}
	}
	skip := sort.Search(l.skips.Rows(skipRowSize)-1, func(i int) bool { return tooFar(l.skips.Row(i+1, skipRowSize)) })
	row := l.skips.Row(skip, skipRowSize)
	c := Cursor{
		Before: int64(le.Uint64(row[12:])),
		rest:   l.spans.Reader(int64(le.Uint64(row[4:]))),
		index:  int64(skip)*spansPerSkip - 1,
		count:  l.count,
	}
	c.Next()
	return c
}

// A Cursor is at a span of a list, or past its end. A copy moves on its own.
type Cursor struct {
	Span
	Before int64 // the bytes in all earlier spans of the list

	rest         blob.Reader
	index, count int64
}

// Valid reports whether the cursor is at a span.
func (c *Cursor) Valid() bool { return c.index < c.count }

// Next moves to the next span.
func (c *Cursor) Next() {
	c.Before += c.Size()
	c.index++
	if c.index%spansPerSkip == 0 || !c.Valid() {
		c.Span = Span{}
	}
	if !c.Valid() {
		return
	}
	c.Node += Node(c.rest.Varint())
	c.Block += uint32(c.rest.Varint())
	c.Start = uint32(c.rest.Uvarint())
	size := c.rest.Uvarint()
	c.End, c.Extra = c.Start+uint32(size>>1), 0
	if size&1 != 0 {
		c.Extra = Extra(c.rest.Uvarint())
	}
	blob.Check(c.Start <= c.End)
}
