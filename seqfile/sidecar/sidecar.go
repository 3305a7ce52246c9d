// Package sidecar checks a file against the checksums that Hadoop's local file system keeps beside it.
//
// The sidecar of NAME is .NAME.crc. Its integers are big-endian, and the file's last chunk may be short:
//
//	"crc" | 0 | int32 chunk size, by default 512 | the CRC-32 (IEEE) of each chunk of the file
package sidecar

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"path"
	"sync/atomic"
)

const (
	magic      = "crc\x00"
	headerSize = 8
	sumSize    = 4
	maxChunk   = 1 << 20

	// pieceSize is how much of a sidecar is read at a time. It covers 8 MiB of a usual file.
	pieceSize  = 64 << 10
	keptPieces = 4
	usualChunk = 512
)

var (
	// ErrNone means that a sidecar is empty or of another format. Hadoop then checks nothing.
	ErrNone = errors.New("not a .crc sidecar")
	// ErrStale means that a sidecar was made for another file: no chunk matches, and it implies another length.
	ErrStale = errors.New("stale .crc sidecar")
)

// Path returns the path of the sidecar of the file at a slash-separated path.
func Path(file string) string {
	dir, name := path.Split(file)
	return dir + "." + name + ".crc"
}

// Memory returns the most that a Reader holds for a file of some size, if its chunks are as usual.
func Memory(fileSize int64) int64 { return min(fileSize/usualChunk*sumSize, keptPieces*pieceSize) }

// A Mismatch is a range of a file, from Start up to End, that its sidecar does not vouch for.
type Mismatch struct {
	Start, End int64
	Detail     string
	// Unfinished means that the two differ in length there, as when a writer dies or a copy stops.
	Unfinished bool
}

func (m *Mismatch) Error() string { return m.Detail }

// Bytes are a file's content.
type Bytes struct {
	io.ReaderAt
	Size int64
}

// Options says what a Reader excuses. The zero value is as strict as Hadoop.
type Options struct {
	// Unfinished lets the sidecar lag behind the file or run ahead of it. Bytes that have no checksum yet are served.
	Unfinished bool
	// HasGrown, if set, is asked when the end of the file does not match. A sidecar that was looked at later than its
	// file may describe more of it.
	HasGrown func() bool
}

// A Reader reads a file, and gives no byte of a chunk that fails its checksum. It is safe for concurrent use.
type Reader struct {
	file, sums Bytes
	options    Options
	chunkSize  int64
	pieces     [keptPieces]atomic.Pointer[piece] // the latest, by number
}

// A piece is one read of a sidecar.
type piece struct {
	number int64
	bytes  []byte
}

// NewReader returns a reader of file, or ErrNone or ErrStale if sums says nothing about it. Only to prove a sidecar
// stale does it read all of the file.
func NewReader(file, sums Bytes, options Options) (*Reader, error) {
	if sums.Size < headerSize {
		return nil, ErrNone
	}
	r := &Reader{file: file, sums: sums, options: options}
	header, err := r.sumsFrom(0)
	if err != nil {
		return nil, err
	}
	if string(header[:len(magic)]) != magic || options.Unfinished && r.listed() == 0 {
		return nil, ErrNone
	}
	r.chunkSize = int64(binary.BigEndian.Uint32(header[len(magic):]))
	if r.chunkSize == 0 || r.chunkSize > maxChunk {
		return nil, &Mismatch{End: file.Size, Detail: fmt.Sprintf("the sidecar claims chunks of %d bytes", r.chunkSize)}
	}
	if r.LengthMismatch() == nil {
		return r, nil
	}
	if options.Unfinished && file.Size < r.chunkSize { // not even its first chunk can be checked yet
		return nil, ErrNone
	}
	if matches, err := r.anyChunkMatches(); err != nil {
		return nil, err
	} else if !matches {
		return nil, ErrStale
	}
	return r, nil
}

// Unchecked returns the file itself.
func (r *Reader) Unchecked() io.ReaderAt { return r.file.ReaderAt }

// LengthMismatch returns nil if the sidecar has as many checksums as the file has chunks.
func (r *Reader) LengthMismatch() *Mismatch {
	if r.listed() == r.chunks() {
		return nil
	}
	return &Mismatch{
		Start: max(0, min(r.listed(), r.chunks()-1)) * r.chunkSize, End: r.file.Size, Unfinished: true,
		Detail: fmt.Sprintf("it has %d bytes, but its .crc sidecar has checksums for %d chunks of %d",
			r.file.Size, r.listed(), r.chunkSize),
	}
}

func (r *Reader) listed() int64 { return (r.sums.Size - headerSize) / sumSize }

func (r *Reader) chunks() int64 { return (r.file.Size + r.chunkSize - 1) / r.chunkSize }

// sumsFrom returns at least four of the sidecar's bytes from an offset on.
func (r *Reader) sumsFrom(offset int64) ([]byte, error) {
	number := offset / pieceSize
	slot := &r.pieces[number%int64(len(r.pieces))]
	p := slot.Load()
	if p == nil || p.number != number {
		p = &piece{number, make([]byte, min(pieceSize, r.sums.Size-number*pieceSize))}
		if err := readFull(r.sums, p.bytes, number*pieceSize); err != nil {
			return nil, err
		}
		slot.Store(p)
	}
	return p.bytes[offset%pieceSize:], nil
}

func (r *Reader) anyChunkMatches() (bool, error) {
	end := min(r.file.Size, r.listed()*r.chunkSize)
	for offset, size := int64(0), r.chunkSize; offset < end; size = r.roundUp(maxChunk) {
		data := make([]byte, min(size, end-offset))
		if err := readFull(r.file, data, offset); err != nil {
			return false, err
		}
		n, err := r.span(data, offset, false)
		if err != nil || n < len(data) {
			return err == nil, err
		}
		offset += int64(n)
	}
	return false, nil
}

// span returns the size of the leading chunks of data that all match, or that all do not. Data starts a chunk, at
// offset in the file. A chunk that has no checksum does not match.
func (r *Reader) span(data []byte, offset int64, matching bool) (n int, err error) {
	var sums []byte
	for number := offset / r.chunkSize; n < len(data); number++ {
		chunk := data[n:min(n+int(r.chunkSize), len(data))]
		matches := false
		if number < r.listed() {
			if len(sums) < sumSize {
				if sums, err = r.sumsFrom(headerSize + number*sumSize); err != nil {
					return n, err
				}
			}
			sum := binary.BigEndian.Uint32(sums)
			sums = sums[sumSize:]
			matches = crc32.ChecksumIEEE(chunk) == sum || number == r.listed()-1 && r.wasExtended(chunk, sum)
		}
		if matches != matching {
			break
		}
		n += len(chunk)
	}
	return n, nil
}

// wasExtended reports whether the sidecar's last checksum is that of the start of chunk, and that is excused.
func (r *Reader) wasExtended(chunk []byte, sum uint32) bool {
	var running uint32
	for i := range chunk {
		if running = crc32.Update(running, crc32.IEEETable, chunk[i:i+1]); running == sum {
			return r.options.Unfinished || r.hasGrown()
		}
	}
	return false
}

func (r *Reader) hasGrown() bool { return r.options.HasGrown != nil && r.options.HasGrown() }

func (r *Reader) roundUp(offset int64) int64 {
	return (offset + r.chunkSize - 1) / r.chunkSize * r.chunkSize
}

func readFull(r io.ReaderAt, p []byte, offset int64) error {
	n, err := r.ReadAt(p, offset)
	if n == len(p) && (err == nil || errors.Is(err, io.EOF)) {
		return nil
	}
	if err == nil || errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
