// Package growth tells an HDFS file that has only grown from one that was truncated and then grew back.
//
// Both keep their id and get a new time, so only their bytes can tell. A truncation changes all that follows it, so it
// is enough to look again at the furthest bytes that were read: if those are the same, so are all before them.
package growth

import (
	"cmp"
	"context"
	"hash/crc32"
	"sync"
	"time"

	"seqfs/internal/storage"
	"seqfs/internal/storage/internal/readahead"
	"seqfs/internal/storage/internal/retry"
)

const (
	witnessSize = 1 << 10
	maxRecent   = 4096
	// maxAttempts ends the read of a file whose time changes during each.
	maxAttempts = 10
)

// MayBeSame reports whether now can describe the listed file, which may have grown or been closed since.
func MayBeSame(listed, now storage.Entry) bool {
	hasGrown := now.Version != "" && now.Size >= listed.Size
	return !now.IsDir && now.Version == listed.Version && (now.ModTime.Equal(listed.ModTime) || hasGrown)
}

// A Read fills p from offset on, and returns the time that the file had afterwards.
type Read func(ctx context.Context, p []byte, offset int64) (time.Time, error)

// A Memory knows what has been read of the latest files, even once they are closed: a reader that pauses has its file
// opened again. The zero value is ready.
type Memory struct {
	mu            sync.Mutex
	recent, older map[listing]*progress
}

// A listing identifies a file as it was listed, under any name.
type listing struct {
	version       string
	size, modTime int64
}

type progress struct {
	mu      sync.Mutex
	asOf    time.Time // the file had this time when it last held all that has been fetched
	witness witness
}

// A witness is the furthest bytes that have been fetched.
type witness struct {
	end      int64
	size     int
	checksum uint32
}

func witnessOf(p []byte, offset int64) witness {
	tail := p[max(0, len(p)-witnessSize):]
	return witness{offset + int64(len(p)), len(tail), crc32.ChecksumIEEE(tail)}
}

// Guard returns a Fetch whose bytes are all of one version of a file. If read gives those of another, it fails with
// storage.ErrChanged. While the file keeps the time that it was listed with, this costs no request.
func (m *Memory) Guard(url string, file storage.Entry, read Read) readahead.Fetch {
	m.mu.Lock()
	defer m.mu.Unlock()
	key := listing{file.Version, file.Size, file.ModTime.UnixNano()}
	known := cmp.Or(m.recent[key], m.older[key], &progress{asOf: file.ModTime})
	if m.recent == nil || len(m.recent) == maxRecent {
		m.recent, m.older = map[listing]*progress{}, m.recent
	}
	m.recent[key] = known
	return (&guard{url, read, known}).fetch
}

type guard struct {
	url  string
	read Read
	*progress
}

func (g *guard) fetch(ctx context.Context, p []byte, offset int64) error {
	for range maxAttempts {
		modTime, err := g.read(ctx, p, offset)
		if err != nil {
			return err
		}
		if g.accept(p, offset, modTime) {
			return nil
		}
		// The change may have come after p was filled, so that is read again too.
		if err := g.catchUp(ctx, modTime); err != nil {
			return err
		}
	}
	return retry.Failure("read", g.url, storage.ErrChanged)
}

// accept takes note of bytes, unless the file's time has changed.
func (g *guard) accept(p []byte, offset int64, modTime time.Time) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !modTime.Equal(g.asOf) {
		return false
	}
	if offset+int64(len(p)) > g.witness.end {
		g.witness = witnessOf(p, offset)
	}
	return true
}

// catchUp moves on to the file's new time, if it still holds the witness.
func (g *guard) catchUp(ctx context.Context, modTime time.Time) (err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if w := g.witness; w.size > 0 && !modTime.Equal(g.asOf) {
		now, offset := make([]byte, w.size), w.end-int64(w.size)
		if modTime, err = g.read(ctx, now, offset); err != nil {
			return err
		}
		if witnessOf(now, offset) != w {
			return retry.Failure("read", g.url, storage.ErrChanged)
		}
	}
	g.asOf = modTime
	return nil
}
