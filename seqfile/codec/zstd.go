package codec

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
)

const (
	// maxZstdWindow bounds a reader's memory. It is libzstd's own default limit, and enough for its highest level.
	maxZstdWindow = 128 << 20
	zstdWindow    = 2 << 20 // for writing: what libzstd uses at Hadoop's level
)

var errZstdCut = errors.New("the stream is cut short")

// With a concurrency of 1 the library starts no goroutines, so a pool may drop its objects unclosed.
func unzstd() decoder {
	return &zstdDecoder{Decoder: must(zstd.NewReader(nil,
		zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecoderMaxMemory(1<<31)))}
}

func enzstd() encoder {
	return must(zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(zstdWindow),
		zstd.WithEncoderCRC(true), zstd.WithZeroFrames(true)))
}

type zstdDecoder struct {
	*zstd.Decoder
	src wholeReads
}

func (d *zstdDecoder) reset(src Source) error {
	d.src.Reader = src
	return d.Reset(&d.src)
}

// wholeReads fails a read that it can fill only in part. The library asks for exactly the bytes of each field, and
// would take a cut inside a frame's magic number for the end of the stream.
type wholeReads struct{ io.Reader }

func (w *wholeReads) Read(p []byte) (int, error) {
	n, err := io.ReadFull(w.Reader, p)
	if err == io.ErrUnexpectedEOF {
		err = errZstdCut
	}
	return n, err
}

// firstZstdFrameHasChecksum looks for a frame near the start of body. Hadoop's native codec writes no checksums.
func firstZstdFrameHasChecksum(body io.Reader) (bool, error) {
	const magic, near = "\x28\xb5\x2f\xfd", 16 << 10
	head, err := io.ReadAll(bufio.NewReaderSize(io.LimitReader(body, near), near))
	at := bytes.Index(head, []byte(magic))
	var header zstd.Header
	return at >= 0 && header.Decode(head[at:]) == nil && header.HasCheckSum, err
}
