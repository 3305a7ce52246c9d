package view

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"seqfs/index"
	"seqfs/internal/scratch"
)

// An overflow keeps decoded pages in a temporary file. It is for archives that exceed the cache and whose files are
// interleaved, such as many hosts' logs merged by time. There every file touches most blocks, so reading all files
// would otherwise decode the whole archive once for each.
//
// A page is kept when it is decoded for the second time, so reading one file costs no disk space. Other archives have
// a nil overflow, which keeps nothing.
type overflow struct {
	ends []atomic.Int64 // by block: where its page ends in the file, or 0

	mu   sync.Mutex
	seen []bool // by block
	file *os.File
	size int64
}

func newOverflow(x *index.Index, budget int) *overflow {
	// Where each file's records are neighbours, a span ends only with its file or its block.
	interleaved := int64(x.Spans(index.AllKeys).Len()) > 2*(x.Files+int64(x.Blocks()))
	if !interleaved || x.Size < int64(budget)/2 {
		return nil
	}
	return &overflow{ends: make([]atomic.Int64, x.Blocks()), seen: make([]bool, x.Blocks())}
}

// offer gives up quietly: a page that is not kept can be decoded again.
func (o *overflow) offer(block index.Block, page []byte) {
	if o == nil || int(block) >= len(o.seen) || o.has(block) {
		return
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.seen[block] {
		o.seen[block] = true
		return
	}
	if o.file == nil {
		if o.file, _ = scratch.TempFile(); o.file == nil {
			return
		}
	}
	end := o.size + int64(len(page))
	var disk unix.Statfs_t
	if unix.Fstatfs(int(o.file.Fd()), &disk) != nil || disk.Bavail*uint64(disk.Bsize) < uint64(end) {
		return // it never takes more than it leaves free
	}
	if _, err := o.file.WriteAt(page, o.size); err == nil {
		o.size = end
		o.ends[block].Store(end)
	}
}

func (o *overflow) has(block index.Block) bool {
	return o != nil && int(block) < len(o.ends) && o.ends[block].Load() > 0
}

// read returns a span of a page that the overflow has, using buffer.
func (o *overflow) read(buffer []byte, span index.Span, pageSize int) ([]byte, error) {
	buffer = slices.Grow(buffer[:0], int(span.Size()))[:span.Size()]
	if _, err := o.file.ReadAt(buffer, o.ends[span.Block].Load()-int64(pageSize)+int64(span.Start)); err != nil {
		return nil, fmt.Errorf("temporary space in %s: %v", os.TempDir(), err) //nolint:errorlint // io.EOF must not show
	}
	return buffer, nil
}

func (o *overflow) close() {
	if o != nil && o.file != nil {
		_ = o.file.Close() // its content is no longer wanted
	}
}
