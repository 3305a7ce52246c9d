package seqfile

import (
	"encoding/binary"

	"seqfs/internal/scratch"
	"seqfs/seqfile/writable"
)

const (
	firstReadSize = 256 << 10
	maxReadSize   = 1 << 20
	// readAlignment is where reads end, so that the next one starts with a page and with a chunk of a sidecar.
	readAlignment = 4 << 10
)

// A window parses a range of a file front to back. The bytes taken since the last cut stay contiguous. They are valid
// until the next read, or for as long as someone holds their buffer, so they can go to another goroutine uncopied.
//
// The first failure sticks in err; after it, every method returns zero values.
type window struct {
	file     *File
	start    int64           // the offset of data
	end      int64           // of the range
	data     []byte          // what has been read from start on
	buffer   *scratch.Shared // holds data
	taken    int
	item     int64 // where the record or block being parsed starts, for damage reports
	readSize int
	marker   *[16]byte // what syncs must hold; nil where a checksum vouches for them
	err      error
}

func (f *File) window(start, end int64, readSize int) *window {
	return &window{file: f, start: start, end: end, item: start, readSize: readSize}
}

func (w *window) position() int64 { return w.start + int64(w.taken) }

func (w *window) remaining() int { return int(w.end - w.position()) }

// peek returns the next n bytes.
func (w *window) peek(n int) []byte {
	if w.taken+n > len(w.data) {
		w.fill(n)
	}
	if w.err != nil {
		return nil
	}
	return w.data[w.taken : w.taken+n]
}

func (w *window) fill(n int) {
	if !w.has(n) {
		return
	}
	end := (w.position() + int64(max(n, w.readSize)+readAlignment-1)) / readAlignment * readAlignment
	if n > w.readSize/2 { // so that what follows a large item needs no read of its own
		end += int64(w.readSize)
	}
	buffer := scratch.NewShared(int(min(end, w.end) - w.start))
	kept := copy(buffer.Bytes, w.data)
	good, err := w.file.readSome(buffer.Bytes[kept:], w.start+int64(kept))
	w.buffer.Release()
	w.buffer, w.data, w.readSize = buffer, buffer.Bytes[:kept+good], min(2*w.readSize, maxReadSize)
	if w.taken+n > len(w.data) { // a bad chunk further on costs nothing yet
		w.err = w.file.blame(w.item, err)
	}
}

// close lets the window's buffer go.
func (w *window) close() {
	w.buffer.Release()
	w.buffer, w.data = nil, nil
}

// has fails unless n more bytes exist.
func (w *window) has(n int) bool {
	if n > w.remaining() {
		w.fail(CutShort, "it needs at least %d bytes, and the file has %d", w.position()+int64(n), w.end)
	}
	return w.err == nil
}

func (w *window) take(n int) []byte {
	b := w.peek(n)
	w.taken += len(b)
	return b
}

func (w *window) int32() int32 {
	if b := w.take(4); b != nil {
		return int32(binary.BigEndian.Uint32(b))
	}
	return 0
}

func (w *window) vint() int64 {
	for size := 1; w.peek(size) != nil; size++ {
		if value, n := writable.ReadVLong(w.peek(size)); n > 0 {
			w.taken += n
			return value
		}
	}
	return 0
}

// cut returns the bytes taken so far, and moves on to skip bytes past them.
func (w *window) cut(skip int) []byte {
	taken := w.data[:w.taken]
	if w.taken+skip > len(w.data) {
		w.data, w.readSize = nil, headerReadSize // the next value may be as large, and as unwanted
	} else {
		w.data = w.data[w.taken+skip:]
	}
	w.start, w.taken = w.position()+int64(skip), 0
	return taken
}

// checkSize returns a size that was read from the file, if it lies within its limit.
func (w *window) checkSize(what string, size, limit int64) int {
	if size < 0 || size > limit {
		w.fail(BadLength, "%s claims a size of %d; the limit is %d", what, size, limit)
	}
	if w.err != nil {
		return 0
	}
	return int(size)
}

func (w *window) damage(cause Cause, format string, args ...any) error {
	return w.file.damage(w.item, cause, format, args...)
}

func (w *window) fail(cause Cause, format string, args ...any) {
	if w.err == nil {
		w.err = w.damage(cause, format, args...)
	}
}
