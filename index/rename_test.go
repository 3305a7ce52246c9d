package index_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/index"
	"seqfs/index/source"
	"seqfs/internal/seqtest/archive"
	"seqfs/internal/storage"
)

// A blinkingStore can miss all files once, as a listing misses one that is renamed at that moment.
type blinkingStore struct {
	storage.Store
	blink bool
}

func (s *blinkingStore) ReadDir(dir string) ([]storage.Entry, error) {
	if s.blink {
		s.blink = false
		return nil, nil
	}
	return s.Store.ReadDir(dir)
}

func TestAPartDoesNotVanishWhileItIsRenamed(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	dir, store := t.TempDir(), &blinkingStore{Store: storage.Local}
	archive.Format{}.Write(t, filepath.Join(dir, "x.tmp"), []archive.Pair{{Key: "a", Value: "1"}})
	src, err := source.New(store, dir, source.Options{Unfinished: true})
	require.NoError(t, err)
	defer src.Close()
	x, err := index.Open(src, index.Options{Follow: time.Nanosecond})
	require.NoError(t, err)
	defer x.Close()

	records := func() int64 {
		snapshot, err := x.Root().Current(t.Context())
		require.NoError(t, err)
		return snapshot.Records
	}
	require.EqualValues(t, 1, records())
	require.NoError(t, os.Rename(filepath.Join(dir, "x.tmp"), filepath.Join(dir, "x")))
	store.blink = true
	require.EqualValues(t, 1, records())
}
