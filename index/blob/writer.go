package blob

import (
	"io"
)

const flushSize = 64 << 10

// A Writer makes a blob. The first failure to write sticks, and Close returns it.
type Writer struct {
	id      ID
	dst     io.Writer
	pending []byte // whole chunks with their checksums, and then the start of the next
	size    int64  // of the content
	start   int64  // of the current section
	ends    []byte
	stored  int64
	err     error
}

// NewWriter starts a blob.
func NewWriter(id ID, dst io.Writer) *Writer { return &Writer{id: id, dst: dst} }

// Add adds p to the current section.
func (w *Writer) Add(p []byte) {
	for len(p) > 0 {
		n := min(len(p), chunkSize-int(w.size%chunkSize))
		w.pending, p = append(w.pending, p[:n]...), p[n:]
		w.size += int64(n)
		if w.size%chunkSize == 0 {
			w.endChunk()
		}
	}
}

func (w *Writer) endChunk() {
	last := w.size - 1
	content := w.pending[len(w.pending)-int(last%chunkSize)-1:]
	w.pending = le.AppendUint32(w.pending, w.id.checksum(last/chunkSize, content))
	if len(w.pending) >= flushSize {
		w.flush()
	}
}

func (w *Writer) flush() {
	if w.err == nil {
		_, w.err = w.dst.Write(w.pending)
	}
	w.stored += int64(len(w.pending))
	w.pending = w.pending[:0]
}

// Offset returns the size of the current section so far.
func (w *Writer) Offset() int64 { return w.size - w.start }

// EndSection adds the last bytes of a section, and starts the next.
func (w *Writer) EndSection(p []byte) {
	w.Add(p)
	w.ends, w.start = le.AppendUint64(w.ends, uint64(w.size)), w.size
}

// Close ends the blob, and returns its stored size.
func (w *Writer) Close() (stored int64, err error) {
	w.Add(w.ends)
	if w.size%chunkSize != 0 {
		w.endChunk()
	}
	w.flush()
	return w.stored, w.err
}
