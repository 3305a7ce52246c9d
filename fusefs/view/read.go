package view

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"math"
	"sort"
	"sync/atomic"
	"syscall"

	"seqfs/index"
	"seqfs/index/blob"
	"seqfs/index/layout"
	"seqfs/index/tree"
)

const (
	// blockLookahead is how many blocks ahead of a reader are decoded, when its spans are scattered.
	blockLookahead = 8
	// spanLookahead is how far beyond a filtered file that goes: whoever reads one of them tends to read them all.
	spanLookahead = 8
)

// content is the bytes of one file: a stretch of a list.
type content struct {
	list        tree.List
	start, size int64 // among all the bytes of the list
	origins     []origin

	filtered    bool
	withPaths   bool
	interleaved bool
	warmable    bool
	distrusted  *atomic.Bool // of a timeline: one of its snapshots has turned out to be damaged
}

// An origin is a snapshot whose blocks a list refers to, from firstBlock on.
type origin struct {
	snapshot   *index.Snapshot
	firstBlock uint32
	top        tree.Node // where a timeline starts
	path       string    // of the snapshot's directory from there, with a slash
}

func (c *content) originOf(block uint32) *origin {
	after := sort.Search(len(c.origins), func(i int) bool { return c.origins[i].firstBlock > block })
	return &c.origins[after-1]
}

func (c *content) blockRef(block uint32) blockRef {
	o := c.originOf(block)
	number := block - o.firstBlock
	key := pageKey{o.snapshot.Dir.Number, o.snapshot.Block(number)}
	return blockRef{key, o.snapshot, number, c.interleaved, c.warmable}
}

// withContent calls use with the content of a file, of which it wants size bytes. If that meets a damaged index, it is
// called again with a new one.
func (v *View) withContent(ctx context.Context, file ID, size int64, use func(*content) error) (err error) {
	sc, _, err := v.locate(file)
	if err != nil {
		return err
	}
	if sc.isTimeline() {
		return v.withTimeline(ctx, sc, size, use)
	}
	return v.at(ctx, file, func(s *site) (err error) {
		if s.Tree.IsDir(s.node) {
			return syscall.EISDIR
		}
		info := s.Tree.Info(s.node)
		if !info.Mode.IsRegular() {
			return syscall.ELOOP // as for a link under O_NOFOLLOW
		}
		c := content{origins: s.origins, filtered: sc != nil}
		if c.list, err = v.listOf(s); err != nil {
			return err
		}
		if sc == nil {
			c.start, c.size = info.Start, info.Size
		} else {
			c.start, c.size = extentOf(c.list, s.node)
		}
		// Where each file's records are neighbours, a span ends only with its file or its block.
		c.interleaved = s.Size >= int64(v.pages.budget)/2 && s.Tree.List().Len() > 2*(s.Files+s.Blocks)
		c.warmable = sc == nil && s.Size < int64(v.pages.budget)*7/8 && v.Index.Source.IsLocal()
		return use(&c)
	})
}

func (v *View) withTimeline(ctx context.Context, sc *scope, size int64, use func(*content) error) error {
	for attempt := 1; ; attempt++ {
		m, err := v.timelineOf(ctx, sc, size)
		if err != nil {
			return err
		}
		err = func() (err error) { defer blob.Catch(&err); return use(&m.content) }()
		if !errors.Is(err, index.ErrInvalid) || attempt == index.MaxAttempts {
			return err
		}
		m.distrusted.Store(true)
		for _, o := range m.origins {
			_ = o.snapshot.Ask((*index.Snapshot).VerifyManifest) // to find the one at fault
		}
	}
}

// ReadAt reads from a file as io.ReaderAt does. It gives all the bytes that the file has in the range, or none and an
// error.
func (v *View) ReadAt(ctx context.Context, file ID, p []byte, offset int64) (n int, err error) {
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	atEnd := false
	err = v.withContent(ctx, file, offset+int64(len(p)), func(c *content) error {
		n, atEnd = 0, offset >= c.size
		return v.eachPiece(c, offset, int64(len(p)), func(piece []byte, _ bool) error {
			n += copy(p[n:], piece)
			return nil
		})
	})
	switch {
	case err != nil:
		return 0, err
	case n < len(p) || atEnd:
		return n, io.EOF
	}
	return n, nil
}

// Each passes on the bytes of a file, in order and uncopied. In a filter, each record or line starts a piece, and
// visit is told so. A piece is valid during the call, which must not read from the view.
func (v *View) Each(ctx context.Context, file ID, visit func(piece []byte, startsLine bool) error) error {
	done := int64(0)
	return v.withContent(ctx, file, math.MaxInt64, func(c *content) error {
		return v.eachPiece(c, done, math.MaxInt64, func(piece []byte, startsLine bool) error {
			done += int64(len(piece))
			return visit(piece, startsLine)
		})
	})
}

// Copy writes the bytes of a file to w.
func (v *View) Copy(ctx context.Context, w io.Writer, file ID) error {
	return v.Each(ctx, file, func(piece []byte, _ bool) error {
		_, err := w.Write(piece)
		return err
	})
}

// eachPiece visits up to size bytes of a file from offset on.
func (v *View) eachPiece(c *content, offset, size int64, visit func(piece []byte, startsSpan bool) error) error {
	if offset >= c.size {
		return nil
	}
	at := c.start + offset
	end := at + min(size, c.size-offset)
	r := spanReader{content: c, cache: v.pages}
	defer r.release()
	cursor := c.list.SeekByte(at)
	ahead := scout{Cursor: cursor, end: end}
	for ; at < end; cursor.Next() {
		blob.Check(cursor.Valid() && cursor.Before <= at)
		ahead.run(&r, &cursor)
		if err := r.visit(&cursor.Span, at-cursor.Before, end-cursor.Before, visit); err != nil {
			return err
		}
		at = cursor.Before + cursor.Size()
	}
	return nil
}

// A scout goes ahead of a reader, and has the blocks decoded that it meets.
type scout struct {
	tree.Cursor
	end    int64
	beyond int                   // spans past the end
	met    [64]uint32            // blocks, plus one, each at its number modulo the length
	starts [blockLookahead]int64 // where the last few of them are first needed
	count  int
}

func (s *scout) run(r *spanReader, reader *tree.Cursor) {
	for ; s.Valid() && s.starts[s.count%blockLookahead] <= reader.Before; s.Next() {
		if s.Before >= s.end {
			if !r.filtered || s.beyond == spanLookahead {
				return
			}
			s.beyond++
		}
		if met := &s.met[s.Block%uint32(len(s.met))]; *met != s.Block+1 && s.Size() > 0 {
			*met, s.starts[s.count%blockLookahead] = s.Block+1, s.Before
			s.count++
			if s.Before > reader.Before {
				r.cache.prefetch(r.blockRef(s.Block))
			}
		}
	}
}

// A spanReader holds one page at a time, so readers that wait for room in the cache cannot wait for each other.
type spanReader struct {
	*content
	cache     *cache
	held      *entry
	heldBlock uint32
	buffer    []byte
}

var lineFeed = []byte{'\n'}

// visit passes on the bytes of a span from one offset in it up to another.
func (r *spanReader) visit(span *tree.Span, from, to int64, visit func([]byte, bool) error) error {
	prefixSize, size := span.Extra.PrefixSize(), int64(span.End-span.Start)
	if from < prefixSize {
		prefix := r.originOf(span.Block).prefixOf(span.Node)
		blob.Check(int64(len(prefix)) == prefixSize)
		if err := visit([]byte(prefix[from:min(to, prefixSize)]), from == 0); err != nil {
			return err
		}
	}
	for start, end := max(from-prefixSize, 0), min(to-prefixSize, size); start < end; {
		piece, err := r.read(span.Block, layout.Range{Start: span.Start + uint32(start), End: span.Start + uint32(end)})
		if err == nil {
			err = visit(piece, start == 0 && prefixSize == 0)
		}
		if err != nil {
			return err
		}
		start += int64(len(piece))
	}
	if span.Extra&tree.LineFeed != 0 && to > prefixSize+size {
		return visit(lineFeed, false)
	}
	return nil
}

// read returns some or all of a range, which is valid until the next call.
func (r *spanReader) read(block uint32, wanted layout.Range) (_ []byte, err error) {
	if r.held == nil || r.heldBlock != block {
		ref := r.blockRef(block)
		blob.Check(wanted.End <= ref.PageSize)
		if r.interleaved && r.cache.overflow.read(&r.buffer, ref.pageKey, wanted) {
			return r.buffer, nil
		}
		r.release()
		if r.held, err = r.cache.acquire(ref); err != nil {
			return nil, err
		}
		r.heldBlock = block
	}
	blob.Check(int64(wanted.End) <= r.held.page.Size)
	return r.held.page.Piece(wanted, &r.buffer)
}

func (r *spanReader) release() {
	r.cache.release(r.held)
	r.held = nil
}
