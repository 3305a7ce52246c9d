package mapfile_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/seqfile"
	"seqfs/seqfile/mapfile"
	"seqfs/seqfile/writable"
)

func longKey(n int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

func written(t *testing.T, b *bytes.Buffer) *seqfile.File {
	t.Helper()
	file, err := seqfile.NewFile("member", bytes.NewReader(b.Bytes()), int64(b.Len()))
	require.NoError(t, err)
	return file
}

func TestWriterIndexesTheStartOfEachBlock(t *testing.T) {
	for _, compression := range []seqfile.Compression{seqfile.None, seqfile.PerRecord, seqfile.PerBlock} {
		var dataOut, indexOut bytes.Buffer
		header := seqfile.Header{KeyClass: writable.LongClass, ValueClass: writable.LongClass, Compression: compression}
		w, err := mapfile.NewWriter(&dataOut, &indexOut, header, seqfile.WithBlockSize(180)) // ten records, with their sizes
		require.NoError(t, err)
		for n := -500; n < 500; n++ {
			require.NoError(t, w.Append(longKey(n), longKey(-n)))
		}
		require.NoError(t, w.Close())

		data, index := written(t, &dataOut), written(t, &indexOut)
		require.Equal(t, data.Size+index.Size, w.Size())
		require.Equal(t, seqfile.PerBlock, index.Header.Compression)

		next := -500
		for entry, err := range index.Records() {
			require.NoError(t, err)
			require.Equal(t, longKey(next), entry.Key)
			n := next
			for record, err := range data.RecordsFrom(int64(binary.BigEndian.Uint64(entry.Value))) {
				require.NoError(t, err)
				require.Equal(t, [][]byte{longKey(n), longKey(-n)}, [][]byte{record.Key, record.Value})
				n++
			}
			require.Equal(t, 500, n)
			next += 10
		}
		require.Equal(t, 500, next)
	}
}

func TestWriterRefusesKeysOutOfOrder(t *testing.T) {
	header := seqfile.Header{KeyClass: "com.example.Key", ValueClass: writable.NullClass}
	_, err := mapfile.NewWriter(io.Discard, io.Discard, header)
	require.ErrorContains(t, err, "order is unknown")

	header.KeyClass = writable.LongClass
	w, err := mapfile.NewWriter(io.Discard, io.Discard, header)
	require.NoError(t, err)
	require.NoError(t, w.Append(longKey(1), nil))
	require.NoError(t, w.Append(longKey(1), nil))
	require.ErrorContains(t, w.Append(longKey(-1), nil), "in order")
	require.ErrorContains(t, w.Append([]byte("short"), nil), "malformed")
	require.NoError(t, w.Close())
}
