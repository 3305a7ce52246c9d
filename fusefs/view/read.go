package view

import (
	"io"
	"io/fs"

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
	err := v.eachSpan(file.key(), list.SeekByte(start), func(c *index.Cursor) bool { return c.Before < start+size },
		func(c *index.Cursor, span []byte) error {
			n += copy(p[n:size], span[min(max(start-c.Before, 0), c.Size()):])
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
	end := v.Index.End(id.node())
	first := v.Index.Spans(id.key()).SeekNode(id.node())
	return v.eachSpan(id.key(), first, func(c *index.Cursor) bool { return c.Node < end },
		func(c *index.Cursor, span []byte) error { return visit(idOf(id.key(), c.Node), span) })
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

// eachSpan visits the bytes of each span from c on, for as long as they are wanted.
func (v *View) eachSpan(
	key index.Key, c index.Cursor, wanted func(*index.Cursor) bool, visit func(*index.Cursor, []byte) error,
) error {
	r := spanReader{cache: v.cache}
	defer r.release()
	expected := wanted
	if key != index.AllKeys { // whoever reads one file of a key tends to read them all
		expected = func(*index.Cursor) bool { return true }
	}
	scout, lead := c, 0
	for ; c.Valid() && wanted(&c); c.Next() {
		for lead--; lead < spanLookahead && scout.Valid() && expected(&scout); lead++ {
			last := scout.Block
			if scout.Next(); scout.Valid() && scout.Block != last && expected(&scout) {
				v.cache.prefetch(scout.Block)
			}
		}
		span, err := r.read(c.Span)
		if err != nil {
			return err
		}
		if err := visit(&c, span); err != nil {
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
