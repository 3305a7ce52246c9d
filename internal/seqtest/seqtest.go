// Package seqtest gives tests the samples, the real seqfs binary and real mounts.
package seqtest

import (
	"archive/tar"
	"compress/gzip"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

// Root returns the top of the repository.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// Sample returns the path of a file or directory in testdata.
func Sample(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(Root(), "testdata", name)
	_, err := os.Stat(path)
	require.NoError(t, err)
	return path
}

// ReadTree returns the content of every file below dir, by relative path.
func ReadTree(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		files[path[len(filepath.Clean(dir))+1:]] = string(content)
		return err
	}))
	return files
}

// ReadTarGz returns the content of every file in a compressed tar archive, by name.
func ReadTarGz(t testing.TB, path string) map[string]string {
	t.Helper()
	f, err := os.Open(path)
	require.NoError(t, err)
	defer f.Close()
	plain, err := gzip.NewReader(f)
	require.NoError(t, err)
	files := map[string]string{}
	for archive := tar.NewReader(plain); ; {
		header, err := archive.Next()
		if err == io.EOF {
			return files
		}
		require.NoError(t, err)
		if header.Typeflag == tar.TypeReg {
			content, err := io.ReadAll(archive)
			require.NoError(t, err)
			files[header.Name] = string(content)
		}
	}
}
