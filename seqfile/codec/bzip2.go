package codec

import (
	"io"
	"strings"

	"github.com/dsnet/compress/bzip2"
)

func unbzip2() decoder { return &bzip2Decoder{} }

func enbzip2() encoder {
	return bzip2Encoder{must(bzip2.NewWriter(nil, &bzip2.WriterConfig{Level: bzip2.BestCompression}))}
}

type bzip2Decoder struct {
	stream  bzip2.Reader
	empty   bool // no bytes are stored, which Hadoop reads as an empty stream
	drained bool // stream has been read to its end
}

func (d *bzip2Decoder) reset(src Source) error {
	first, err := peek(src)
	if d.empty = err == io.EOF; d.empty {
		return nil
	}
	if err != nil {
		return err
	}
	if !d.drained {
		// Reset keeps the unread part of the last block, and would deliver it as the start of this stream.
		d.stream = bzip2.Reader{}
	}
	d.drained = false
	if first == 'h' {
		return d.stream.Reset(io.MultiReader(strings.NewReader("BZ"), src))
	}
	return d.stream.Reset(src)
}

func (d *bzip2Decoder) Read(p []byte) (int, error) {
	if d.empty {
		return 0, io.EOF
	}
	n, err := d.stream.Read(p)
	d.drained = err == io.EOF
	return n, err
}

type bzip2Encoder struct{ *bzip2.Writer }

func (e bzip2Encoder) Reset(dst io.Writer) { _ = e.Writer.Reset(dst) } // it always returns nil
