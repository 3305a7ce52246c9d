package bunzip

import "io"

// A bitReader reads up to 56 bits at a time. Past the end of its source it gives zeros, so that callers need to ask
// for overrun only now and then.
type bitReader struct {
	src    io.Reader
	srcErr error
	buffer [4096]byte
	unread []byte

	bits  uint64 // the next bit is the highest
	count int    // of bits; negative after an overrun
}

func (b *bitReader) reset(src io.Reader) {
	b.src, b.srcErr, b.unread, b.bits, b.count = src, nil, nil, 0, 0
}

func (b *bitReader) peek(n int) uint64 {
	if b.count < n {
		b.fill()
	}
	return b.bits >> (64 - n)
}

// skip drops bits that peek has shown.
func (b *bitReader) skip(n int) {
	b.bits <<= n
	b.count -= n
}

func (b *bitReader) read(n int) uint64 {
	v := b.peek(n)
	b.skip(n)
	return v
}

func (b *bitReader) flag() bool { return b.read(1) == 1 }

func (b *bitReader) fill() {
	for b.count <= 56 {
		switch {
		case len(b.unread) > 0:
			b.bits |= uint64(b.unread[0]) << (56 - b.count)
			b.unread, b.count = b.unread[1:], b.count+8
		case b.srcErr != nil:
			return
		default:
			var n int
			n, b.srcErr = b.src.Read(b.buffer[:])
			b.unread = b.buffer[:n]
		}
	}
}

// alignOrEnd moves to the next whole byte. If there is none, it returns the error that ended the source.
func (b *bitReader) alignOrEnd() error {
	b.skip(b.count % 8)
	if b.fill(); b.count == 0 {
		return b.srcErr
	}
	return nil
}

// overrun returns an error if more bits have been read than the source had.
func (b *bitReader) overrun() error {
	switch {
	case b.count >= 0:
		return nil
	case b.srcErr == io.EOF: //nolint:errorlint // a Reader returns io.EOF itself
		return io.ErrUnexpectedEOF
	}
	return b.srcErr
}
