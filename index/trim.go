package index

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// The cache directory is trimmed to these bounds.
const (
	maxCacheSize = 10 << 30
	maxIdleTime  = 30 * 24 * time.Hour

	// Trimming looks at every file, so it waits for this much time to pass, or for this much to be written.
	trimInterval = time.Hour
	trimSize     = 256 << 20

	trimStamp = "trimmed"
)

func (c *cache) trimIfDue(added int64) {
	total, own := c.written.Add(added), strings.TrimSuffix(c.root, "/")
	dir, now := filepath.Dir(own), time.Now()
	due := total/trimSize > (total-added)/trimSize
	if isFirstFile := total == added; isFirstFile {
		stamp, err := os.Stat(filepath.Join(dir, trimStamp))
		due = due || err != nil || now.Sub(stamp.ModTime()) > trimInterval
	}
	if due {
		_ = os.WriteFile(filepath.Join(dir, trimStamp), nil, 0o600) // without it, the next run trims again
		_ = os.Chtimes(own, now, now)
		trim(dir, filepath.Base(own), maxCacheSize, now)
	}
}

// trim removes idle indexes, and the least recently used ones beyond a budget, but never the one in use. It does what
// it can: another process may be trimming too. A mount keeps the files that it has opened.
func trim(dir, inUse string, budget int64, now time.Time) {
	entries, _ := os.ReadDir(dir)
	var indexes []fs.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && strings.HasSuffix(entry.Name(), indexSuffix) {
			indexes = append(indexes, info)
		}
	}
	slices.SortFunc(indexes, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, index := range indexes {
		path := filepath.Join(dir, index.Name())
		budget -= sizeOfTree(path)
		if index.Name() != inUse && (budget < 0 || now.Sub(index.ModTime()) > maxIdleTime) {
			_ = os.RemoveAll(path)
		}
	}
}

func sizeOfTree(path string) (size int64) {
	_ = filepath.Walk(path, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += info.Size()
		}
		return nil
	})
	return size
}
