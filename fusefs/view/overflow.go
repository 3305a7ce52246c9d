package view

import (
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"seqfs/index/layout"
	"seqfs/internal/scratch"
)

// overflowLife is how long an overflow outlasts the last page that was offered to it.
const overflowLife = 10 * time.Minute

// An overflow keeps decoded pages in a temporary file. It is for archives that exceed the cache and whose files are
// interleaved, such as many hosts' logs merged by time, and for timelines of the opposite. There every file touches
// most blocks, so reading all files would otherwise decode the whole archive once for each.
//
// A page is kept when it is decoded for the second time, so reading one file costs no disk space.
type overflow struct {
	mu     sync.RWMutex
	starts map[pageKey]int64 // in the file; -1 for a page that has been decoded once
	file   *os.File
	size   int64
	expiry *time.Timer
}

// offer gives up quietly: a page that is not kept can be decoded again.
func (o *overflow) offer(key pageKey, page []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.starts == nil {
		o.starts, o.expiry = map[pageKey]int64{}, time.AfterFunc(overflowLife, o.close)
	}
	o.expiry.Reset(overflowLife)
	if start, seen := o.starts[key]; !seen {
		o.starts[key] = -1
		return
	} else if start >= 0 {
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
		o.starts[key], o.size = o.size, end
	}
}

func (o *overflow) has(key pageKey) bool {
	o.mu.RLock()
	defer o.mu.RUnlock()
	start, seen := o.starts[key]
	return seen && start >= 0
}

// read fills buffer with a range of a page, if the overflow has it.
func (o *overflow) read(buffer *[]byte, key pageKey, r layout.Range) (found bool) {
	o.mu.RLock()
	defer o.mu.RUnlock()
	start, seen := o.starts[key]
	size := int(r.End - r.Start)
	if !seen || start < 0 || size > scratch.HeapLimit {
		return false
	}
	*buffer = slices.Grow((*buffer)[:0], size)[:size]
	_, err := o.file.ReadAt(*buffer, start+int64(r.Start))
	return err == nil
}

func (o *overflow) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.file != nil {
		_ = o.file.Close() // its content is no longer wanted
	}
	if o.expiry != nil {
		o.expiry.Stop()
	}
	o.starts, o.file, o.size = nil, nil, 0
}
