package source_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/index/source"
	"seqfs/internal/seqtest/archive"
	"seqfs/internal/storage"
	"seqfs/seqfile"
)

func jobDirectory(t *testing.T) string {
	dir := t.TempDir()
	for _, name := range []string{
		"b/part-1", "b/part-0", "a.seq", "map/data", "map/index", "map/bloom", "lone/data", "open.tmp", "x._COPYING_",
		"_temporary/part-0", ".hidden", "b/_SUCCESS",
	} {
		archive.Format{}.Write(t, filepath.Join(dir, name), nil)
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "empty"), nil, 0o666))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "notes.txt"), []byte("some notes"), 0o666))
	return dir
}

func open(t *testing.T, path string, options source.Options) (*source.Source, []string, error) {
	src, err := source.List(storage.Local, path, options)
	if err != nil {
		return nil, nil, err
	}
	t.Cleanup(src.Close)
	err = src.ReadHeaders()
	var paths []string
	for _, p := range src.Parts {
		paths = append(paths, p.Path)
	}
	return src, paths, err
}

func TestPartsAndSkippedFiles(t *testing.T) {
	dir := jobDirectory(t)
	t.Chdir(dir)
	for _, spelling := range []string{dir, dir + "/", ".", "./", "b/.."} {
		src, paths, err := open(t, spelling, source.Options{})
		require.NoError(t, err)
		require.Equal(t, []string{"a.seq", "b/part-0", "b/part-1", "lone", "map"}, paths)
		require.Equal(t, []source.Skip{
			{Path: "empty", Reason: "empty"},
			{Path: "notes.txt", Reason: "not a SequenceFile"},
			{Path: "open.tmp", Reason: "still being written"},
			{Path: "x._COPYING_", Reason: "still being written"},
		}, src.Skipped)
	}
}

func TestOptionsChooseParts(t *testing.T) {
	dir := jobDirectory(t)
	for _, c := range []struct {
		path    string
		options source.Options
		want    []string
	}{
		{"", source.Options{Include: []string{"part-0"}}, []string{"b/part-0"}},
		{"", source.Options{Include: []string{"b", "*.seq"}}, []string{"a.seq", "b/part-0", "b/part-1"}},
		{"", source.Options{Include: []string{"*.tmp"}, Salvage: true}, []string{"open.tmp"}},
		{"map", source.Options{}, []string{"map"}},
		{"open.tmp", source.Options{}, []string{"open.tmp"}},
	} {
		_, paths, err := open(t, filepath.Join(dir, c.path), c.options)
		require.NoError(t, err)
		require.Equal(t, c.want, paths)
	}
}

func TestASourceNeedsAPart(t *testing.T) {
	dir := jobDirectory(t)
	_, _, err := open(t, dir, source.Options{Include: []string{"notes*"}})
	require.ErrorContains(t, err, "no SequenceFile found; 1 skipped, such as notes.txt")
	_, _, err = open(t, dir, source.Options{Include: []string{"nothing"}})
	require.ErrorContains(t, err, "no SequenceFile matches nothing")
	_, _, err = open(t, filepath.Join(dir, "notes.txt"), source.Options{})
	require.ErrorIs(t, err, seqfile.ErrFormat)
}

func TestADamagedHeaderCostsOnlyItsPartUnderSalvage(t *testing.T) {
	dir := jobDirectory(t)
	require.NoError(t, os.Truncate(filepath.Join(dir, "b/part-0"), 30))
	_, _, err := open(t, filepath.Join(dir, "b"), source.Options{})
	require.ErrorIs(t, err, seqfile.ErrDamaged)

	src, paths, err := open(t, filepath.Join(dir, "b"), source.Options{Salvage: true})
	require.NoError(t, err)
	require.Equal(t, []string{"part-1"}, paths)
	require.Len(t, src.Losses, 1)
	require.Equal(t, [2]int64{0, 30}, [2]int64{src.Losses[0].Offset, src.Losses[0].End})
}
