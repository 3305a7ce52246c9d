package source_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/index/source"
	"seqfs/internal/seqtest/archive"
	"seqfs/internal/storage"
	"seqfs/seqfile"
)

func readAll(f *seqfile.File) (values string, err error) {
	for record, err := range f.Records() {
		if err != nil {
			return values, err
		}
		values += string(record.Value[1:])
	}
	return values, nil
}

func appendTo(file string, data []byte) error {
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = f.Write(data)
	return err
}

func TestAPartGivesTheBytesItHadOrAnError(t *testing.T) {
	longer := archive.Format{}.Bytes(t, []archive.Pair{{Key: "k", Value: "other"}})
	for name, test := range map[string]struct {
		change func(file string) error
		want   error
	}{
		"grown":     {change: func(file string) error { return appendTo(file, []byte("half a record")) }},
		"chmod":     {change: func(file string) error { return os.Chmod(file, 0o400) }},
		"finished":  {change: func(file string) error { return os.Rename(file, strings.TrimSuffix(file, ".tmp")) }},
		"rewritten": {func(file string) error { return os.WriteFile(file, longer, 0o666) }, seqfile.ErrChanged},
		"cut":       {func(file string) error { return os.Truncate(file, 90) }, seqfile.ErrChanged},
	} {
		for _, reopened := range []bool{false, true} {
			file := filepath.Join(treeOf(t, "p.tmp"), "p.tmp")
			src := open(t, file, source.Options{})
			part := onlyPart(t, src)
			f, err := src.Open(src.Root(), part)
			require.NoError(t, err)
			require.True(t, src.Unchanged(src.Root(), part))
			if reopened {
				src.Close()
			}
			require.NoError(t, test.change(file))

			values, err := readAll(f)
			require.ErrorIs(t, err, test.want, name)
			if test.want == nil {
				require.Equal(t, "v", values, name)
			}
		}
	}
}

func TestASourceOfOneFileIsFollowedThroughItsRename(t *testing.T) {
	dir := treeOf(t, "_p.tmp")
	src := open(t, dir+"/_p.tmp", source.Options{})
	before := onlyPart(t, src)
	require.True(t, before.Unfinished)
	require.NoError(t, appendTo(dir+"/_p.tmp", []byte("more")))
	require.NoError(t, os.Rename(dir+"/_p.tmp", dir+"/p"))

	after := onlyPart(t, src)
	require.False(t, src.Unchanged(src.Root(), before))
	require.Equal(t, []any{"p", false, before.Size + 4, before.Version},
		[]any{after.Name, after.Unfinished, after.Size, after.Version})
}

// A countingStore holds a token for each open file.
type countingStore struct {
	storage.Store
	open chan struct{}
}

type countedFile struct {
	storage.File
	open chan struct{}
}

func (s countingStore) Open(entry storage.Entry) (storage.File, error) {
	s.open <- struct{}{}
	file, err := s.Store.Open(entry)
	return countedFile{file, s.open}, err
}

func (f countedFile) Close() error {
	<-f.open
	return f.File.Close()
}

func TestFewFilesStayOpenAndNoneForLong(t *testing.T) {
	var names []string
	for i := range 100 {
		names = append(names, strings.Repeat("p", i+1))
	}
	dir := treeOf(t, names...)
	synctest.Test(t, func(t *testing.T) {
		store := countingStore{storage.Local, make(chan struct{}, len(names))}
		src, err := source.New(store, dir, source.Options{})
		require.NoError(t, err)
		listing, err := src.List(src.Root())
		require.NoError(t, err)
		for _, part := range listing.Parts {
			_, err := src.Open(src.Root(), part)
			require.NoError(t, err)
		}
		require.Len(t, store.open, 64)
		time.Sleep(5 * time.Second)
		require.Empty(t, store.open)
	})
}
