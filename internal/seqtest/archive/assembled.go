package archive

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

// Sidecar returns the .crc sidecar that Hadoop writes for data.
func Sidecar(data []byte) []byte {
	sums := []byte("crc\x00\x00\x00\x02\x00")
	for chunk := range slices.Chunk(data, 512) {
		sums = binary.BigEndian.AppendUint32(sums, crc32.ChecksumIEEE(chunk))
	}
	return sums
}

// NullBlocks returns an archive of blocks that each hold count records of NullWritables.
func NullBlocks(t testing.TB, blocks, count int) []byte {
	var header bytes.Buffer
	w, err := seqfile.NewWriter(&header, seqfile.Header{
		KeyClass: writable.NullClass, ValueClass: writable.NullClass, Compression: seqfile.PerBlock,
	})
	require.NoError(t, err)
	require.NoError(t, w.Close())

	zeros := func(size int) []byte {
		var stored bytes.Buffer
		z := zlib.NewWriter(&stored)
		_, err := z.Write(make([]byte, size))
		require.NoError(t, err)
		require.NoError(t, z.Close())
		return writable.AppendText(nil, stored.Bytes())
	}
	sizes, marker := zeros(count), header.Bytes()[header.Len()-16:]
	block := slices.Concat([]byte{0xff, 0xff, 0xff, 0xff}, marker, writable.AppendVLong(nil, int64(count)),
		sizes, zeros(0), sizes, zeros(0))
	return append(header.Bytes(), bytes.Repeat(block, blocks)...)
}
