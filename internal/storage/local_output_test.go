package storage_test

import (
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"seqfs/internal/storage"
)

// tree returns the regular files below the working directory.
func tree(t *testing.T) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(name)
		files[name] = string(content)
		return err
	}))
	return files
}

func draft(t *testing.T, name string, replace bool, content string) storage.Output {
	t.Helper()
	out, err := storage.Local.Create(name, storage.CreateOptions{Replace: replace})
	require.NoError(t, err)
	_, err = io.WriteString(out, content)
	require.NoError(t, err)
	return out
}

func draftDir(t *testing.T, name string, replace bool) storage.OutputDir {
	t.Helper()
	dir, err := storage.Local.CreateDir(name, storage.CreateOptions{Replace: replace})
	require.NoError(t, err)
	out, err := dir.Create("data")
	require.NoError(t, err)
	require.NoError(t, out.Commit())
	return dir
}

func TestLocalOutputAppearsOnlyAtCommit(t *testing.T) {
	inTree(t, map[string]string{".out.crc": "of a file long gone"})
	defer unix.Umask(unix.Umask(0o027))
	out := draft(t, "out", false, "new")
	require.Len(t, tree(t), 2)
	for name := range tree(t) {
		require.True(t, name == ".out.crc" || storage.IsDraft(name), name)
	}

	require.NoError(t, out.Commit())
	out.Discard()
	require.Equal(t, map[string]string{"out": "new"}, tree(t))
	info, err := os.Stat("out")
	require.NoError(t, err)
	require.Equal(t, fs.FileMode(0o640), info.Mode())
}

func TestLocalOutputTakesTheLongestName(t *testing.T) {
	inTree(t, nil)
	name := strings.Repeat("n", 255)
	require.NoError(t, draft(t, name, false, "new").Commit())
	require.Equal(t, map[string]string{name: "new"}, tree(t))
}

func TestLocalOutputReplacesOnlyWhenAsked(t *testing.T) {
	old := map[string]string{"out": "old", ".out.crc": "sums"}
	inTree(t, old)
	_, err := storage.Local.Create("out", storage.CreateOptions{})
	require.ErrorIs(t, err, fs.ErrExist)
	draft(t, "out", true, "new").Discard()
	require.Equal(t, old, tree(t))

	require.NoError(t, draft(t, "out", true, "new").Commit())
	require.Equal(t, map[string]string{"out": "new"}, tree(t))
}

func TestLocalOutputYieldsToAnEarlierCommit(t *testing.T) {
	inTree(t, nil)
	first, second, third := draft(t, "out", false, "first"), draft(t, "out", false, "second"), draftDir(t, "out", false)
	require.NoError(t, first.Commit())
	for _, late := range []storage.Draft{second, third} {
		require.ErrorIs(t, late.Commit(), fs.ErrExist)
		late.Discard()
	}
	require.Equal(t, map[string]string{"out": "first"}, tree(t))
}

func TestLocalOutputReplacesOnlyRegularFiles(t *testing.T) {
	inTree(t, map[string]string{"dir/f": "kept"})
	require.NoError(t, unix.Mkfifo("pipe", 0o644))
	require.NoError(t, os.Symlink("dir/f", "link"))
	for _, name := range []string{"dir", "pipe", "link"} {
		_, err := storage.Local.Create(name, storage.CreateOptions{Replace: true})
		require.ErrorContains(t, err, "only a regular file", name)
	}
}

func TestLocalOutputDirReplacesOnlyAMapFile(t *testing.T) {
	others := map[string]string{
		"notes/data": "SEQ", "notes/index": "SEQ", "notes/README": "mine",
		"alike/data": "mine", "alike/index": "mine",
		"nested/data/f": "mine", "file": "mine",
	}
	inTree(t, others)
	for _, name := range []string{"notes", "alike", "nested", "file", "."} {
		_, err := storage.Local.CreateDir(name, storage.CreateOptions{Replace: true})
		require.ErrorContains(t, err, "not a MapFile", name)
	}
	require.Equal(t, others, tree(t))

	old := map[string]string{"map/data": "SEQ", "map/index": "SEQ", "map/.data.crc": "sums"}
	inTree(t, old)
	_, err := storage.Local.CreateDir("map", storage.CreateOptions{})
	require.ErrorIs(t, err, fs.ErrExist)
	draftDir(t, "map", true).Discard()
	require.Equal(t, old, tree(t))
	require.NoError(t, draftDir(t, "map/", true).Commit())
	require.Equal(t, map[string]string{"map/data": ""}, tree(t))
}
