package codec

import (
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
)

// At deflateLevel, small blocks of log lines come within a tenth of the size of Hadoop's 1 MB ones.
// Level 6 would save 7% and take a quarter longer.
const deflateLevel = 4

func unzlib() decoder { return &zlibDecoder{} }
func ungzip() decoder { return &gzipDecoder{} }

func enzlib() encoder { return must(zlib.NewWriterLevel(nil, deflateLevel)) }
func engzip() encoder { return must(gzip.NewWriterLevel(nil, deflateLevel)) }

// must is for constructors that fail only when given a wrong constant.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// zlibDecoder goes on to the next stream where the library stops after the first. It hands src over unwrapped, because
// inflate has its own loops for *bytes.Reader and *bufio.Reader.
type zlibDecoder struct {
	src    Source
	stream io.Reader
}

func (d *zlibDecoder) reset(src Source) (err error) {
	d.src = src
	if d.stream == nil {
		d.stream, err = zlib.NewReader(src)
		return err
	}
	return d.stream.(zlib.Resetter).Reset(src, nil)
}

func (d *zlibDecoder) Read(p []byte) (int, error) {
	n, err := d.stream.Read(p)
	if err == io.EOF { //nolint:errorlint // only io.EOF itself ends a stream
		if _, err = peek(d.src); err == nil {
			err = d.reset(d.src)
		}
	}
	return n, err
}

type gzipDecoder struct{ gzip.Reader }

func (d *gzipDecoder) reset(src Source) error { return d.Reset(src) }
