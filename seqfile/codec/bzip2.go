package codec

import (
	"io"

	"github.com/dsnet/compress/bzip2"

	"seqfs/seqfile/codec/internal/bunzip"
)

func unbzip2() decoder { return &bzip2Decoder{} }

func enbzip2() encoder {
	return bzip2Encoder{must(bzip2.NewWriter(nil, &bzip2.WriterConfig{Level: bzip2.BestCompression}))}
}

type bzip2Decoder struct{ bunzip.Reader }

func (d *bzip2Decoder) reset(src Source) error {
	d.Reset(src)
	return nil
}

type bzip2Encoder struct{ *bzip2.Writer }

func (e bzip2Encoder) Reset(dst io.Writer) { _ = e.Writer.Reset(dst) } // it always returns nil
