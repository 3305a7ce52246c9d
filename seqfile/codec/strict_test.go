package codec_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/seqfile/codec"
)

func TestSnappyRefusesACopyFromOffsetZero(t *testing.T) {
	c, err := codec.ForName("snappy")
	require.NoError(t, err)
	// Twelve bytes: the literal "abcd", four from offset 4, and four from the offset in the last byte.
	read := func(offset byte) ([]byte, error) {
		stored := append([]byte("\x00\x00\x00\x0c\x00\x00\x00\x0a\x0c\x0cabcd\x01\x04\x01"), offset)
		return io.ReadAll(c.NewReader(bytes.NewReader(stored)))
	}
	plain, err := read(4)
	require.NoError(t, err)
	require.Equal(t, "abcdabcdabcd", string(plain))
	_, err = read(0)
	require.Error(t, err)
}

func TestAircompressorsClasses(t *testing.T) {
	for class, name := range map[string]string{
		"snappy.SnappyCodec": "snappy", "lz4.Lz4Codec": "lz4", "zstd.ZstdCodec": "zstd", "v3.lzo.LzoCodec": "lzo",
	} {
		c, err := codec.ForClass("io.airlift.compress." + class)
		require.NoError(t, err)
		require.Equal(t, name, c.Name)
	}
	_, err := codec.ForClass("io.airlift.compress.lzo.LzopCodec")
	require.ErrorIs(t, err, codec.ErrUnsupported)
	require.NotContains(t, err.Error(), "LZO")
}
