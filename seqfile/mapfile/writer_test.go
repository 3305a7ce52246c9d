package mapfile_test

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/internal/storage"
	"seqfs/seqfile"
	"seqfs/seqfile/mapfile"
	"seqfs/seqfile/writable"
)

func longKey(n int) []byte { return binary.BigEndian.AppendUint64(nil, uint64(n)) }

func startMapFile(t *testing.T) (path string, dir storage.OutputDir) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "map")
	dir, err := storage.Local.CreateDir(path, storage.CreateOptions{})
	require.NoError(t, err)
	return path, dir
}

func TestWriterIndexesTheStartOfEachBlock(t *testing.T) {
	for _, compression := range []seqfile.Compression{seqfile.None, seqfile.PerRecord, seqfile.PerBlock} {
		path, dir := startMapFile(t)
		header := seqfile.Header{KeyClass: writable.LongClass, ValueClass: writable.LongClass, Compression: compression}
		w, err := mapfile.NewWriter(dir, header, seqfile.WithBlockSize(180)) // ten records, with their sizes
		require.NoError(t, err)
		for n := -500; n < 500; n++ {
			require.NoError(t, w.Append(longKey(n), longKey(-n)))
		}
		require.NoError(t, w.Close())
		require.NoError(t, dir.Commit())

		data, err := seqfile.Open(path + "/data")
		require.NoError(t, err)
		defer data.Close()
		index, err := seqfile.Open(path + "/index")
		require.NoError(t, err)
		defer index.Close()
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
	path, dir := startMapFile(t)
	_, err := mapfile.NewWriter(dir, seqfile.Header{KeyClass: "com.example.Key", ValueClass: writable.NullClass})
	require.ErrorContains(t, err, "order is unknown")

	w, err := mapfile.NewWriter(dir, seqfile.Header{KeyClass: writable.LongClass, ValueClass: writable.NullClass})
	require.NoError(t, err)
	require.NoError(t, w.Append(longKey(1), nil))
	require.NoError(t, w.Append(longKey(1), nil))
	require.ErrorContains(t, w.Append(longKey(-1), nil), "in order")
	require.ErrorContains(t, w.Append([]byte("short"), nil), "malformed")

	w.Discard()
	dir.Discard()
	left, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Empty(t, left)
}
