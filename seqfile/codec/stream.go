package codec

import (
	"errors"
	"fmt"
	"io"
)

var errClosed = errors.New("codec: the stream is closed")

// NewReader returns the plain bytes of src, which holds one stored buffer and nothing else.
//
// Read returns io.EOF only after every checksum has passed, so bytes are proved right only by reading to the end.
// A stream that is cut short gives io.ErrUnexpectedEOF or another error. Hadoop's frames are the exception: a cut
// between two of them cannot be seen, and the caller must compare lengths.
//
// Close, at any point in the stream, recycles the reader, which must not be used again.
func (c *Codec) NewReader(src Source) io.ReadCloser {
	r, ok := c.readers.Get().(*reader)
	if !ok {
		r = &reader{codec: c, decoder: c.newDecoder()}
	}
	r.err = noEOF(r.decoder.reset(src))
	return r
}

type reader struct {
	codec   *Codec
	decoder decoder
	err     error
}

// Read fills p unless the stream ends or fails first.
func (r *reader) Read(p []byte) (n int, err error) {
	for n < len(p) && r.err == nil {
		var more int
		more, r.err = r.decoder.Read(p[n:])
		n += more
	}
	if r.err == nil || r.err == io.EOF { //nolint:errorlint // only io.EOF itself ends a stream
		return n, r.err
	}
	// io.ReadFull drops an error that comes with the last bytes it wants; the next Read returns it again.
	return n, fmt.Errorf("%s codec: %w", r.codec.Name, r.err)
}

func (r *reader) Close() error {
	if !errors.Is(r.err, errClosed) {
		r.err = errClosed
		r.codec.readers.Put(r)
	}
	return nil
}

// NewWriter returns a writer of one stream. Close ends the stream, even an empty one, and recycles the writer, which
// must not be used again. The codec must be Default or come from ForName.
func (c *Codec) NewWriter(dst io.Writer) io.WriteCloser {
	w, ok := c.writers.Get().(*writer)
	if !ok {
		w = &writer{codec: c, encoder: c.newEncoder()}
	}
	w.closed = false
	w.encoder.Reset(dst)
	return w
}

type writer struct {
	codec   *Codec
	encoder encoder
	closed  bool
}

func (w *writer) Write(p []byte) (int, error) {
	if w.closed {
		return 0, errClosed
	}
	return w.encoder.Write(p)
}

func (w *writer) Close() error {
	if w.closed {
		return nil
	}
	w.closed = true
	if err := w.encoder.Close(); err != nil {
		return err
	}
	w.codec.writers.Put(w)
	return nil
}

// noEOF is for places where a stream must not end.
func noEOF(err error) error {
	if err == io.EOF { //nolint:errorlint // only io.EOF itself ends a stream
		return io.ErrUnexpectedEOF
	}
	return err
}

// peek returns the next byte of src without consuming it.
func peek(src Source) (byte, error) {
	c, err := src.ReadByte()
	if err != nil {
		return 0, err
	}
	return c, src.UnreadByte()
}
