package view

import (
	"io"
	"io/fs"
	"math"

	"seqfs/index"
	"seqfs/index/layout"
	"seqfs/internal/scratch"
)

// spanLookahead is how many spans ahead of a reader the blocks are decoded, when its spans are scattered.
const spanLookahead = 8

// ReadAt reads from a file as io.ReaderAt does. It gives all the bytes that the file has in the range, or none and an
// error.
func (v *View) ReadAt(file ID, p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	list := v.Index.Spans(file.key())
	start, size := extentOf(list, file.node())
	if offset >= size {
		return 0, io.EOF
	}
	start, size = start+offset, min(size-offset, int64(len(p)))
	n := 0
	wanted := selection{file.key(), list.SeekByte(start), file.node() + 1, start, start + size}
	err := v.eachSpan(wanted, func(_ index.Node, content []byte) error {
		n += copy(p[n:size], content)
		return nil
	})
	switch {
	case err != nil:
		return 0, err
	case int64(n) < size:
		return 0, index.ErrInvalid
	case n < len(p):
		return n, io.EOF
	}
	return n, nil
}

// Each passes on the bytes of every file at or below id, in order and uncopied. Below by-key it makes one call for each
// record or line. The bytes are valid during the call, which must not read from the view.
func (v *View) Each(id ID, visit func(file ID, content []byte) error) error {
	if id == ByKey {
		return nil
	}
	first := v.Index.Spans(id.key()).SeekNode(id.node())
	wanted := selection{id.key(), first, v.Index.End(id.node()), 0, math.MaxInt64}
	return v.eachSpan(wanted, func(file index.Node, content []byte) error { return visit(idOf(id.key(), file), content) })
}

// Copy writes the bytes of a file to w.
func (v *View) Copy(w io.Writer, file ID) error {
	return v.Each(file, func(_ ID, content []byte) error {
		_, err := w.Write(content)
		return err
	})
}

// KeyDir finds by-key/K for a key that is not encoded.
func (v *View) KeyDir(key string) (ID, bool) {
	name, _ := layout.AppendKeyName(nil, []byte(key))
	return v.Lookup(ByKey, string(name))
}

// A selection is a stretch of a key's list of spans.
type selection struct {
	key        index.Key
	first      index.Cursor
	endNode    index.Node
	start, end int64 // among all the bytes of the list
}

func (s *selection) has(c *index.Cursor) bool {
	return c.Valid() && c.Node < s.endNode && c.Before < s.end
}

// expects reports whether a span is worth decoding ahead. Whoever reads one file of a key tends to read them all.
func (s *selection) expects(c *index.Cursor) bool {
	return s.has(c) || c.Valid() && s.key != index.AllKeys
}

// clip returns the selected part of a span.
func (s *selection) clip(c *index.Cursor) index.Span {
	span := c.Span
	span.Start += uint32(min(max(s.start-c.Before, 0), c.Size()))
	span.End = c.Start + uint32(min(s.end-c.Before, c.Size()))
	return span
}

// eachSpan visits the selected bytes, a span at a time.
func (v *View) eachSpan(s selection, visit func(file index.Node, content []byte) error) error {
	r := spanReader{cache: v.cache}
	defer r.release()
	scout, lead := s.first, 0
	for c := s.first; s.has(&c); c.Next() {
		for lead--; lead < spanLookahead && s.expects(&scout); lead++ {
			last := scout.Block
			if scout.Next(); scout.Block != last && s.expects(&scout) {
				v.cache.prefetch(scout.Block)
			}
		}
		content, err := r.read(s.clip(&c))
		if err != nil {
			return err
		}
		if err := visit(c.Node, content); err != nil {
			return err
		}
	}
	return nil
}

// A spanReader holds one page at a time, so readers that wait for room in the cache cannot wait for each other.
type spanReader struct {
	cache  *cache
	held   *entry
	buffer []byte
}

// read returns bytes that are valid until the next call.
func (r *spanReader) read(span index.Span) (_ []byte, err error) {
	_, pageSize := r.cache.index.BlockSizes(span.Block)
	switch {
	case span.Size() == 0:
		return nil, nil
	case span.Start > span.End || int(span.End) > pageSize:
		return nil, index.ErrInvalid
	case r.held != nil && r.held.block == span.Block:
	case span.Size() <= scratch.HeapLimit && r.cache.overflow.has(span.Block):
		r.buffer, err = r.cache.overflow.read(r.buffer, span, pageSize)
		return r.buffer, err
	default:
		r.release()
		if r.held, err = r.cache.acquire(span.Block); err != nil {
			return nil, err
		}
	}
	return r.held.page.Bytes[span.Start:span.End], nil
}

func (r *spanReader) release() {
	r.cache.release(r.held)
	r.held = nil
}

// Stats says what a view has done so far.
type Stats struct {
	Decoded    int64 // blocks
	PeakMemory int   // the most that the cache has charged against its budget
}

// Stats returns the view's counters.
func (v *View) Stats() Stats {
	v.cache.mu.Lock()
	defer v.cache.mu.Unlock()
	return v.cache.stats
}
