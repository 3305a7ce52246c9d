package sidecar

import (
	"fmt"
	"io"

	"seqfs/internal/scratch"
)

// maxCopy bounds the memory of a read that does not start and end with a chunk.
const maxCopy = 4 << 20

// ReadAt gives the bytes before the first bad chunk, and then a *Mismatch. It reads whole chunks, in one request, and
// copies nothing if p starts and ends with one.
func (r *Reader) ReadAt(p []byte, offset int64) (n int, err error) {
	wanted := p[:max(0, min(int64(len(p)), r.file.Size-offset))]
	for n < len(wanted) && err == nil {
		var more int
		more, err = r.readSome(wanted[n:], offset+int64(n))
		n += more
	}
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (r *Reader) readSome(p []byte, offset int64) (int, error) {
	start, end := offset-offset%r.chunkSize, min(r.roundUp(offset+int64(len(p))), r.file.Size)
	if end-start == int64(len(p)) {
		return r.readChunks(p, offset)
	}
	var buffer scratch.Buffer
	defer buffer.Release()
	size := int(min(end-start, r.roundUp(maxCopy)))
	if err := buffer.Grow(size); err != nil {
		return 0, err
	}
	good, err := r.readChunks(buffer.Items[:size], start)
	return copy(p, buffer.Items[min(good, int(offset-start)):good]), err
}

func (r *Reader) readChunks(data []byte, offset int64) (good int, err error) {
	if err := readFull(r.file, data, offset); err != nil {
		return 0, err
	}
	if good, err = r.span(data, offset, true); err != nil {
		return 0, err
	}
	length := r.LengthMismatch()
	if length != nil && offset+int64(good) >= length.Start && offset+int64(len(data)) > length.Start {
		// A last chunk that is whole has a checksum of its own, even if the sidecar runs ahead.
		failed := good < len(data) && r.listed() > r.chunks() && r.file.Size%r.chunkSize == 0
		switch {
		case failed:
		case r.options.Unfinished || r.hasGrown():
			return len(data), nil
		default:
			return int(max(0, length.Start-offset)), length
		}
	}
	if good == len(data) {
		return good, nil
	}

	start := offset + int64(good)
	if r.file.Size-start < r.chunkSize && r.hasGrown() {
		return len(data), nil // the checksum is that of the longer chunk
	}
	covered := data[good:min(int64(len(data)), r.listed()*r.chunkSize-offset)]
	bad, err := r.span(covered, start, false)
	if err != nil {
		return 0, err
	}
	end := start + int64(bad)
	return good, &Mismatch{Start: start, End: end, Detail: fmt.Sprintf("bytes %d to %d fail their checksums", start, end)}
}
