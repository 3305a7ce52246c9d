package view_test

import (
	"fmt"
	"io"
	"io/fs"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/fusefs/view"
	"seqfs/index"
	"seqfs/index/layout"
	"seqfs/internal/seqtest/archive"
	"seqfs/internal/storage"
	"seqfs/seqfile"
)

type meteredStore struct {
	storage.Store
	read atomic.Int64
}

type meteredFile struct {
	storage.File
	store *meteredStore
}

func (s *meteredStore) Open(entry storage.Entry) (storage.File, error) {
	f, err := s.Store.Open(entry)
	return meteredFile{f, s}, err
}

func (f meteredFile) ReadAt(p []byte, offset int64) (int, error) {
	f.store.read.Add(int64(len(p)))
	return f.File.ReadAt(p, offset)
}

func TestALargeUncompressedValueIsReadByRange(t *testing.T) {
	value := strings.Repeat("0123456789abcde", 2<<20)
	path := archive.Format{}.Temp(t, []archive.Pair{{Key: "big", Value: value}})
	t.Setenv("TMPDIR", "/no/such/directory")
	for kind, file := range map[layout.Kind][2]string{
		layout.Files: {"big", value}, layout.Records: {"archive.seq", "big\t" + value + "\n"},
	} {
		name, want, store := file[0], file[1], &meteredStore{Store: storage.Local}
		v := openViewIn(t, store, path, view.Options{Index: index.Options{Layout: layout.Options{Kind: kind}}})
		store.read.Store(0)
		f, err := v.Open(name)
		require.NoError(t, err)
		for _, offset := range []int{0, 2, len(want) / 2, len(want) - 4} {
			got := make([]byte, 4)
			_, err := f.(io.ReaderAt).ReadAt(got, int64(offset))
			require.NoError(t, err)
			require.Equal(t, want[offset:][:4], string(got))
		}
		require.Less(t, store.read.Load(), int64(2<<20))
		whole, err := fs.ReadFile(v, name)
		require.NoError(t, err)
		require.True(t, want == string(whole), kind)
	}
}

func TestAReaderThatGoesStraightThroughNeedsLittleMemory(t *testing.T) {
	var pairs []archive.Pair
	for i := range 600 {
		pairs = append(pairs, archive.Pair{Key: fmt.Sprint(i, ".bin"), Value: strings.Repeat("x", 100<<10)})
	}
	format := archive.Format{Binary: true, Compression: seqfile.PerBlock, Codec: "lz4"}
	v := openView(t, format.Temp(t, pairs), view.Options{})
	require.Len(t, readTree(t, v, view.Root), len(pairs))
	require.Less(t, v.Stats().Memory, 20<<20)
	require.EqualValues(t, len(pairs), v.Stats().Decoded)
}
