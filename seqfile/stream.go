package seqfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"seqfs/internal/scratch"
	"seqfs/seqfile/codec"
)

// A stream holds the readers for one stored section or value at a time, so that a run allocates them once.
type stream struct {
	small   bytes.Reader
	large   rangeReader
	limited io.LimitedReader
}

// A rangeReader reads part of a file. It remembers a failure of the storage, which a codec may pass on in any form.
type rangeReader struct {
	file        *File
	offset, end int64
	err         error
}

func (r *rangeReader) Read(p []byte) (int, error) {
	if r.offset == r.end {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), r.end-r.offset, largeValueSize)]
	if r.err == nil {
		_, r.err = r.file.readSome(p, r.offset)
	}
	if r.err != nil {
		return 0, r.err
	}
	r.offset += int64(len(p))
	return len(p), nil
}

// open returns the plain form of stored, or else of the large bytes that follow the frame's data in the file.
func (d *decoder) open(stored []byte, large int) io.ReadCloser {
	d.stream.small.Reset(stored)
	var source codec.Source = &d.stream.small
	if large > 0 {
		start := d.offset + int64(len(d.data))
		d.stream.large = rangeReader{file: d.file, offset: start, end: start + int64(large)}
		source = bufio.NewReaderSize(&d.stream.large, firstReadSize)
	}
	if d.file.codec == nil {
		return io.NopCloser(source)
	}
	return d.file.codec.NewReader(source)
}

// expand appends up to limit plain bytes to dst. It reads to the end of the stream, where the checksum is.
func (d *decoder) expand(dst *scratch.Buffer, stored []byte, large, limit int) error {
	plain := d.open(stored, large)
	defer plain.Close()
	d.stream.limited = io.LimitedReader{R: plain, N: int64(limit) + 1}
	n, err := dst.ReadFrom(&d.stream.limited)
	switch {
	case d.stream.large.err != nil:
		return d.file.blame(d.item, d.stream.large.err)
	case err == nil && n > int64(limit):
		return d.damage(BadLength, "compressed data expands to more than %d bytes", limit)
	case err == nil || errors.As(err, new(scratch.SpaceError)):
		return err
	}
	return d.damage(BadChecksum, "%v", err)
}

func (d *decoder) expandExactly(dst *scratch.Buffer, stored []byte, large, size int) error {
	// The size is only a claim until the bytes arrive, so it may not book disk space.
	if err := dst.Grow(min(size+1, scratch.HeapLimit)); err != nil {
		return err
	}
	if err := d.expand(dst, stored, large, size); err != nil {
		return err
	}
	if len(dst.Items) != size {
		return d.damage(BadLength, "compressed data expands to %d bytes instead of %d", len(dst.Items), size)
	}
	return nil
}

// holdsZeros reports whether stored expands to exactly count zeros.
func (d *decoder) holdsZeros(stored []byte, count int) bool {
	plain := d.open(stored, 0)
	defer plain.Close()
	buffer := make([]byte, 4<<10)
	for count >= 0 {
		n, err := plain.Read(buffer)
		if count -= n; bytes.Count(buffer[:n], []byte{0}) < n {
			break
		}
		if err != nil {
			return count == 0 && errors.Is(err, io.EOF)
		}
	}
	return false
}

// plainSize tells the size of a value from its first bytes, if its class and its bytes allow.
func (d *decoder) plainSize(stored []byte) (int, bool) {
	if d.file.codec == nil {
		return len(stored) + d.large, true
	}
	plain := d.open(stored, d.large)
	defer plain.Close()
	var head [9]byte
	if _, err := io.ReadFull(plain, head[:]); err != nil {
		return 0, false // a full decode will meet the error again, and explain it
	}
	size, ok := d.file.valueType.SerializedSize(head[:])
	return size, ok && size >= len(head) && size <= MaxValueSize
}
