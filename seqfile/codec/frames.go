package codec

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
)

const (
	// usualChunk is the size of Hadoop's default buffers, and so of the largest chunk that most files hold.
	usualChunk = 256 << 10
	// maxChunk bounds a chunk, stored or plain, and with it a reader's memory.
	maxChunk = 64 << 20
	// maxExpansion is more than a byte of Snappy, LZ4 or LZO can expand to.
	maxExpansion = 256
	// writtenChunk is the most plain bytes whose Snappy or LZ4 form is sure to fit Hadoop's default buffers.
	writtenChunk = usualChunk - usualChunk/6 - 32
)

// frameDecoder reads Hadoop's frames. A frame may be as large as a value, so only one chunk is held at a time.
type frameDecoder struct {
	expand func(dst, chunk []byte) (int, error) // fails if dst is too small

	src    io.LimitedReader // limited to the next field
	field  bytes.Buffer
	left   int    // plain bytes of this frame that are still to be expanded
	plain  []byte // for chunks that do not fit the caller's buffer
	unread []byte // of plain
}

func (d *frameDecoder) reset(src Source) error {
	d.src.R, d.left, d.unread = src, 0, nil
	return nil
}

func (d *frameDecoder) Read(p []byte) (n int, err error) {
	switch {
	case len(d.unread) > 0:
		n = copy(p, d.unread)
		d.unread = d.unread[n:]
	case d.left == 0:
		d.left, err = d.readSize()
	default:
		n, err = d.readChunk(p)
		err = noEOF(err)
	}
	return n, err
}

// readChunk expands the next chunk into p if it fits, and else into d.unread.
func (d *frameDecoder) readChunk(p []byte) (int, error) {
	stored, err := d.readSize()
	if err != nil {
		return 0, err
	}
	if stored > maxChunk {
		return 0, fmt.Errorf("a chunk of %d bytes is over the limit of %d MiB", stored, maxChunk>>20)
	}
	chunk, err := d.read(stored)
	if err != nil {
		return 0, err
	}
	// The framing does not give a chunk's plain size: try the usual room first, then more.
	most := min(d.left, maxChunk, maxExpansion*stored)
	for room := min(most, usualChunk); ; room = min(most, 4*room) {
		dst, direct := p, len(p) >= room
		if !direct {
			d.plain = slices.Grow(d.plain[:0], room)
			dst = d.plain
		}
		n, err := d.expand(dst[:room:room], chunk)
		switch {
		case err == nil && direct:
			d.left -= n
			return n, nil
		case err == nil:
			d.left, d.unread = d.left-n, dst[:n]
			return 0, nil
		case room == most:
			return 0, fmt.Errorf("a chunk does not expand into %d bytes: %w", room, err)
		}
	}
}

func (d *frameDecoder) readSize() (int, error) {
	b, err := d.read(4)
	if err != nil {
		return 0, err
	}
	size := int(int32(binary.BigEndian.Uint32(b)))
	if size < 0 {
		return 0, fmt.Errorf("a frame states a size of %d", size)
	}
	return size, nil
}

// read returns the next n bytes, or io.EOF if there are none. Its buffer grows with the bytes that arrive, not with n.
func (d *frameDecoder) read(n int) ([]byte, error) {
	d.field.Reset()
	d.src.N = int64(n)
	switch got, err := d.field.ReadFrom(&d.src); {
	case err != nil:
		return nil, err
	case got == int64(n):
		return d.field.Bytes(), nil
	case got == 0:
		return nil, io.EOF
	}
	return nil, io.ErrUnexpectedEOF
}

// frameEncoder writes Hadoop's frames, with one chunk in each.
type frameEncoder struct {
	shrink func(dst, plain []byte) (int, error) // dst has room for usualChunk bytes

	dst     io.Writer
	plain   []byte
	frame   [8 + usualChunk]byte
	started bool
}

func (e *frameEncoder) Reset(dst io.Writer) { e.dst, e.plain, e.started = dst, e.plain[:0], false }

func (e *frameEncoder) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		n := min(len(rest), writtenChunk-len(e.plain))
		e.plain, rest = append(e.plain, rest[:n]...), rest[n:]
		if len(e.plain) == writtenChunk {
			if err := e.flush(); err != nil {
				return len(p) - len(rest), err
			}
		}
	}
	return len(p), nil
}

// Close writes an empty frame only as the whole of an empty stream: Hadoop reads nothing after one.
func (e *frameEncoder) Close() error {
	if e.started && len(e.plain) == 0 {
		return nil
	}
	return e.flush()
}

func (e *frameEncoder) flush() error {
	frame := binary.BigEndian.AppendUint32(e.frame[:0], uint32(len(e.plain)))
	if len(e.plain) > 0 {
		stored, err := e.shrink(e.frame[8:], e.plain)
		if err != nil {
			return err
		}
		frame = binary.BigEndian.AppendUint32(frame, uint32(stored))[:8+stored]
	}
	e.plain, e.started = e.plain[:0], true
	_, err := e.dst.Write(frame)
	return err
}
