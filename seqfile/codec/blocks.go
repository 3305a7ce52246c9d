package codec

import (
	"io"

	"github.com/anchore/go-lzo"
	strict "github.com/golang/snappy"
	"github.com/klauspost/compress/snappy"
	"github.com/pierrec/lz4/v4"
)

// These are the raw block codecs that go inside Hadoop's frames.

func unsnappy() decoder {
	return &frameDecoder{expand: func(dst, chunk []byte) (int, error) {
		// Decode would allocate whatever size the chunk states.
		if size, err := snappy.DecodedLen(chunk); err == nil && size > len(dst) {
			return 0, io.ErrShortBuffer
		}
		// The other library reads a copy from offset 0, which Snappy forbids, as an extension of its own.
		plain, err := strict.Decode(dst, chunk)
		return len(plain), err
	}}
}

func ensnappy() encoder {
	return &frameEncoder{shrink: func(dst, plain []byte) (int, error) { return len(snappy.Encode(dst, plain)), nil }}
}

func unlz4() decoder {
	return &frameDecoder{expand: func(dst, chunk []byte) (int, error) { return lz4.UncompressBlock(chunk, dst) }}
}

func enlz4() encoder {
	var compressor lz4.Compressor
	return &frameEncoder{shrink: func(dst, plain []byte) (int, error) { return compressor.CompressBlock(plain, dst) }}
}

func unlzo() decoder {
	return &frameDecoder{expand: func(dst, chunk []byte) (int, error) { return lzo.Decompress(chunk, dst) }}
}
