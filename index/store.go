package index

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"seqfs/index/source"
)

// The cache directory is trimmed to these bounds whenever an index is added.
const (
	maxCacheSize = 10 << 30
	maxIdleTime  = 30 * 24 * time.Hour
	maxDraftAge  = time.Hour // by then its writer is surely dead

	indexSuffix = ".index"
	draftPrefix = ".seqfs-draft-"
)

// CacheDir returns the directory for the user's indexes, and creates it if need be.
func CacheDir() (string, error) {
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir = filepath.Join(dir, "seqfs")
	return dir, os.MkdirAll(dir, 0o700)
}

// cachePath names an index after its source and options, so that a source that changes replaces its own index.
func cachePath(src *source.Tree, options Options) (string, error) {
	dir, err := CacheDir()
	if err != nil {
		return "", err
	}
	digest := sha256.Sum256(fmt.Appendf(nil, "%q %s", src.URL, describe(src, options)))
	return filepath.Join(dir, fmt.Sprintf("%x%s", digest[:16], indexSuffix)), nil
}

// checkReplaceable keeps a mistyped path from costing the user a file. Even a damaged index keeps one of its magics.
func checkReplaceable(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(filepath.Dir(path))
		return err
	} else if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer f.Close()
		end := make([]byte, min(info.Size(), int64(len(magic))))
		for _, offset := range []int64{0, info.Size() - int64(len(end))} {
			if _, err := f.ReadAt(end, offset); err != nil || bytes.HasPrefix([]byte(magic), end) {
				return err
			}
		}
	}
	return fmt.Errorf("%s is not a seqfs index, so it will not be replaced: remove it or name another file", path)
}

// store puts an index in place whole. It does not sync: after a crash, the checksum has the index rebuilt.
func store(path string, write func(io.Writer) error, options Options) error {
	makeRoom := func(size int64) {
		if options.Path == "" {
			trim(filepath.Dir(path), maxCacheSize-size, time.Now())
		}
	}
	makeRoom(0) // the size is known only afterwards
	draft, err := os.CreateTemp(filepath.Dir(path), draftPrefix)
	if err == nil {
		err = write(draft)
		size, _ := draft.Seek(0, io.SeekCurrent)
		makeRoom(size)
		if err = errors.Join(err, draft.Close()); err == nil {
			err = os.Rename(draft.Name(), path)
		}
		if err != nil {
			_ = os.Remove(draft.Name())
		}
	}
	if err != nil {
		return fmt.Errorf("storing the index: %w", err)
	}
	return nil
}

// markUsed keeps an index in the cache from being trimmed.
func markUsed(path string, options Options) {
	if options.Path == "" {
		_ = os.Chtimes(path, time.Time{}, time.Now()) // a read-only cache is not trimmed either
	}
}

// trim removes dead drafts, idle indexes, and the least recently used ones beyond a budget. It does what it can:
// another process may be trimming too. A mount keeps its index even if the file is removed.
func trim(dir string, budget int64, now time.Time) {
	entries, _ := os.ReadDir(dir)
	var files []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files {
		age := now.Sub(file.ModTime())
		remove := strings.HasPrefix(file.Name(), draftPrefix) && age > maxDraftAge
		if strings.HasSuffix(file.Name(), indexSuffix) {
			budget -= file.Size()
			remove = budget < 0 || age > maxIdleTime
		}
		if remove {
			_ = os.Remove(filepath.Join(dir, file.Name()))
		}
	}
}
