package index

import (
	"encoding/binary"
	"sort"

	"seqfs/index/layout"
	"seqfs/internal/scratch"
)

// A Block is the number of one of the source's blocks, in storage order.
type Block uint32

// A Span is a range of a block's page that belongs to a file.
type Span struct {
	Node  Node
	Block Block
	layout.Range
}

// Size returns the number of bytes in the span.
func (s Span) Size() int64 { return int64(s.End - s.Start) }

// A List is a series of spans, sorted by node and then in storage order.
type List struct {
	count        int
	skips, spans []byte
}

func parseList(r reader) List {
	count := int(min(r.uvarint(), uint64(len(r))))
	skips := r.take(uint64(max(count-1, 0) / spansPerSkip * skipSize))
	return List{count, skips, r}
}

// appendList encodes spans, which are in order.
func appendList(dst *scratch.Buffer, spans []Span) error {
	const maxSpanSize = 4 * binary.MaxVarintLen32
	skipsSize := max(len(spans)-1, 0) / spansPerSkip * skipSize
	if err := dst.Grow(binary.MaxVarintLen64 + skipsSize + min(len(spans), spansPerSkip)*maxSpanSize); err != nil {
		return err
	}
	out := binary.AppendUvarint(dst.Items, uint64(len(spans)))
	skip, first := len(out), len(out)+skipsSize
	out = out[:first]

	var last Span
	var before int64
	for i, span := range spans {
		if i > 0 && i%spansPerSkip == 0 {
			le.PutUint32(out[skip:], uint32(span.Node))
			le.PutUint64(out[skip+4:], uint64(len(out)-first))
			le.PutUint64(out[skip+12:], uint64(before))
			dst.Items = out
			if err := dst.Grow(spansPerSkip * maxSpanSize); err != nil {
				return err
			}
			out, skip, last = dst.Items, skip+skipSize, Span{}
		}
		out = binary.AppendUvarint(out, uint64(span.Node-last.Node))
		out = binary.AppendVarint(out, int64(span.Block)-int64(last.Block))
		out = binary.AppendUvarint(out, uint64(span.Start))
		out = binary.AppendUvarint(out, uint64(span.Size()))
		last, before = span, before+span.Size()
	}
	dst.Items = out
	return nil
}

// Len returns the number of spans.
func (l List) Len() int { return l.count }

// SeekNode returns a cursor at the first span of node, or of a later node.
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
	passed := sort.Search(len(l.skips)/skipSize, func(i int) bool { return tooFar(row(l.skips, i, skipSize)) })
	skip := row(l.skips, passed-1, skipSize)
	c := Cursor{
		Before: int64(le.Uint64(skip[12:])),
		rest:   from(l.spans, le.Uint64(skip[4:])),
		index:  passed*spansPerSkip - 1,
		count:  l.count,
	}
	c.Next()
	return c
}

// A Cursor is at a span of a list, or past its end. A copy moves on its own.
type Cursor struct {
	Span
	Before int64 // the bytes in all earlier spans of the list

	rest         reader
	index, count int
}

// Valid reports whether the cursor is at a span.
func (c *Cursor) Valid() bool { return c.index < c.count }

// Next moves to the next span.
func (c *Cursor) Next() {
	c.Before += c.Size()
	if c.index++; c.index%spansPerSkip == 0 || !c.Valid() {
		c.Span = Span{}
	}
	if !c.Valid() {
		return
	}
	var fields [4]uint64
	c.rest = c.rest.uvarints(fields[:])
	c.Node += Node(fields[0])
	c.Block += Block(fields[1]>>1 ^ -(fields[1] & 1))
	c.Start, c.End = uint32(fields[2]), uint32(fields[2]+fields[3])
}
