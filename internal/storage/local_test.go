package storage_test

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"seqfs/internal/storage"
)

// inTree makes files in a new working directory.
func inTree(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(t, os.WriteFile(name, []byte(content), 0o644))
	}
}

func listSizes(t *testing.T, dir string) map[string]int64 {
	t.Helper()
	entries, err := storage.Local.ReadDir(dir)
	require.NoError(t, err)
	sizes := map[string]int64{}
	for _, entry := range entries {
		sizes[entry.Path] = entry.Size
	}
	require.Len(t, sizes, len(entries))
	return sizes
}

func TestLocalReadDirFollowsLinksAndSurvivesOddFiles(t *testing.T) {
	inTree(t, map[string]string{"top/a": "1", "top/sub/b": "22", "outside/d": "4444"})
	for link, target := range map[string]string{
		"top/to-file": "a", "top/to-dir": "../outside", "top/dangling": "gone", "top/self": "self",
	} {
		require.NoError(t, os.Symlink(target, link))
	}
	require.NoError(t, unix.Mkfifo("top/pipe", 0o644))

	require.Equal(t, map[string]int64{
		"top/a": 1, "top/sub": 0, "top/to-file": 1, "top/to-dir": 0, "top/dangling": 0, "top/self": 0, "top/pipe": 0,
	}, listSizes(t, "top"))
}

func TestLocalListsALargeDirectory(t *testing.T) {
	files, want := map[string]string{}, map[string]int64{}
	for i := range 1500 {
		files[fmt.Sprint(i)], want[fmt.Sprint(i)] = strings.Repeat("x", i), int64(i)
	}
	inTree(t, files)
	require.Equal(t, want, listSizes(t, "."))
}

func TestLocalRefusesWhatItCannotRead(t *testing.T) {
	inTree(t, nil)
	require.NoError(t, unix.Mkfifo("pipe", 0o644))

	_, err := storage.Local.Stat("pipe")
	require.ErrorContains(t, err, "not a regular file")
	_, err = storage.Local.Open(storage.Entry{Path: "pipe"})
	require.ErrorContains(t, err, "not a regular file")
	_, err = storage.Local.Stat("missing")
	require.ErrorIs(t, err, fs.ErrNotExist)
	_, err = storage.Local.ReadDir("missing")
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func TestLocalURLIsAbsolute(t *testing.T) {
	inTree(t, nil)
	dir, err := os.Getwd()
	require.NoError(t, err)
	require.Equal(t, dir+"/a/b", storage.Local.URL("./a/b"))
}

func TestLocalFileNeverReadsAnotherVersion(t *testing.T) {
	for name, test := range map[string]struct {
		change       func() error
		keepsOldFile bool
	}{
		"cut short": {change: func() error { return os.Truncate("f", 1) }},
		"rewritten": {change: func() error { return os.WriteFile("f", []byte("new"), 0o644) }},
		"replaced":  {change: func() error { return os.Rename("g", "f") }, keepsOldFile: true},
	} {
		t.Run(name, func(t *testing.T) {
			inTree(t, map[string]string{"f": "old", "g": "new"})
			require.NoError(t, os.Chtimes("f", time.Time{}, time.Now().Add(-time.Hour)))
			entry, err := storage.Local.Stat("f")
			require.NoError(t, err)
			file, err := storage.Local.Open(entry)
			require.NoError(t, err)
			defer file.Close()
			got := make([]byte, 4)
			n, err := file.ReadAt(got, 0)
			require.ErrorIs(t, err, io.EOF)
			require.Equal(t, "old", string(got[:n]))

			require.NoError(t, test.change())

			n, err = file.ReadAt(got[:3], 0)
			if test.keepsOldFile {
				require.NoError(t, err)
				require.Equal(t, "old", string(got[:n]))
			} else {
				require.ErrorIs(t, err, storage.ErrChanged)
				require.Zero(t, n)
			}
			_, err = storage.Local.Open(entry)
			require.ErrorIs(t, err, storage.ErrChanged)
		})
	}
}
