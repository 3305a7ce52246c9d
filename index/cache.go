package index

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"seqfs/index/blob"
	"seqfs/index/segment"
	"seqfs/internal/storage"
)

// A shelf keeps the files of one index, by their paths. What it has returned stays readable whatever becomes of them.
type shelf interface {
	open(name string) (*io.SectionReader, error)
	// keep returns what write writes, which it may call more than once. If the shelf cannot take that, it says so.
	keep(name string, write func(io.Writer) error) (*io.SectionReader, error)
	// sweepFiles removes what a folder holds besides the files of current, which may be nil. Only the segments
	// in ours are sure to be no other process's work in progress.
	sweepFiles(folder string, current *Snapshot, ours []*segment.Segment)
	// sweepFolders removes the folders of the subdirectories that no longer exist.
	sweepFolders(folder string, children []*Dir)
	save() error
	location() (path string, failure error)
}

// uses reports whether a file in a snapshot's folder is one of its own, or was fetched for one of them.
func (s *Snapshot) uses(name string) bool {
	return s != nil && (name == manifestName || isOfAny(name, s.opened))
}

func isOfAny(name string, segments []*segment.Segment) bool {
	return slices.ContainsFunc(segments, func(s *segment.Segment) bool { return strings.HasPrefix(name, segmentName(s.ID)) })
}

func folderSet(children []*Dir) map[string]bool {
	folders := make(map[string]bool, len(children))
	for _, child := range children {
		folders[child.folder] = true
	}
	return folders
}

// The cache directory is trimmed to these bounds.
const (
	maxCacheSize = 10 << 30
	maxIdleTime  = 30 * 24 * time.Hour

	// Trimming looks at every file, so it waits for this much time to pass, or for this much to be written.
	trimInterval = time.Hour
	trimSize     = 256 << 20
	// maxStrayAge is when a file that no manifest names can no longer be part of another process's work.
	maxStrayAge = time.Hour

	indexSuffix = ".index"
	trimStamp   = "trimmed"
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

// A cache is a shelf in the user's cache directory, which other processes may be using too.
type cache struct {
	root    string // ends in a slash; empty if there is no cache directory
	notice  func(error)
	written atomic.Int64
	failure atomic.Pointer[error]
	noRoot  error
}

// openCache names a folder after the source and the options, so that a source that changes replaces its own index.
func openCache(x *Index) *cache {
	c := &cache{notice: x.notice}
	dir, err := CacheDir()
	if c.noRoot = err; err == nil {
		filter := x.Source.Options()
		name := fmt.Sprintf("%q %q %q %q %q %q", x.Source.URL(), x.flags(), x.describePrefix(), x.options.Layout.TimeZone,
			filter.Include, filter.Exclude)
		c.root = filepath.Join(dir, folderName(name)+indexSuffix) + "/"
		_ = os.Chtimes(c.root, time.Time{}, time.Now()) // keeps it from being trimmed, if it exists and can be
	}
	return c
}

func (c *cache) location() (string, error) {
	if failure := c.failure.Load(); failure != nil {
		return "", *failure
	}
	return strings.TrimSuffix(c.root, "/"), nil
}

func (c *cache) save() error { return nil }

func (c *cache) open(name string) (*io.SectionReader, error) {
	if c.noRoot != nil {
		return nil, c.noRoot
	}
	return blob.Pin(c.root + name)
}

func (c *cache) keep(name string, write func(io.Writer) error) (*io.SectionReader, error) {
	stored, storeErr := c.store(name, write)
	if storeErr == nil {
		return stored, nil
	}
	stored, err := blob.Temp(write)
	if err == nil && !errors.Is(storeErr, errReplaced) && c.failure.Swap(&storeErr) == nil {
		c.notice(fmt.Errorf("the index will have to be built again next time: %w", storeErr))
	}
	return stored, err
}

var errReplaced = errors.New("another process has replaced the file")

// store does not sync: after a crash, the checksums have the file made again.
func (c *cache) store(name string, write func(io.Writer) error) (*io.SectionReader, error) {
	if c.noRoot != nil {
		return nil, c.noRoot
	}
	path, options := c.root+name, storage.CreateOptions{Replace: true, Withhold: 0o077, Cache: true}
	out, err := storage.Local.Create(path, options)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
			out, err = storage.Local.Create(path, options)
		}
	}
	if err != nil {
		return nil, err
	}
	defer out.Discard()
	written := &startKeeper{Writer: bufio.NewWriter(out)}
	if err := cmp.Or(write(written), written.Flush()); err != nil {
		return nil, err
	}
	if err := out.Commit(); err != nil {
		return nil, err
	}
	stored, err := blob.Pin(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !written.isStartOf(stored) {
		return nil, errReplaced
	} else if err == nil {
		c.trimIfDue(stored.Size())
	}
	return stored, err
}

// A startKeeper remembers the first bytes that pass, which in a manifest hold its ID.
type startKeeper struct {
	*bufio.Writer
	start []byte
}

func (k *startKeeper) Write(p []byte) (int, error) {
	k.start = append(k.start, p[:min(len(p), prefixSize-len(k.start))]...)
	return k.Writer.Write(p)
}

func (k *startKeeper) isStartOf(stored *io.SectionReader) bool {
	start := make([]byte, len(k.start))
	n, _ := stored.ReadAt(start, 0)
	return string(start[:n]) == string(k.start)
}

func (c *cache) readDir(folder string) (entries []fs.DirEntry) {
	if c.noRoot == nil {
		entries, _ = os.ReadDir(c.root + folder) // what cannot be seen cannot be removed either
	}
	return entries
}

func (c *cache) sweepFiles(folder string, current *Snapshot, ours []*segment.Segment) {
	for _, entry := range c.readDir(folder) {
		if entry.IsDir() || current.uses(entry.Name()) {
			continue
		}
		info, err := entry.Info()
		isOurs := entry.Name() == manifestName || isOfAny(entry.Name(), ours)
		if err == nil && (isOurs || time.Since(info.ModTime()) > maxStrayAge) {
			_ = os.Remove(c.root + folder + entry.Name())
		}
	}
}

func (c *cache) sweepFolders(folder string, children []*Dir) {
	wanted := folderSet(children)
	for _, entry := range c.readDir(folder) {
		if child := folder + entry.Name() + "/"; entry.IsDir() && !wanted[child] {
			_ = os.RemoveAll(c.root + child)
		}
	}
}

func (c *cache) trimIfDue(added int64) {
	total, own := c.written.Add(added), strings.TrimSuffix(c.root, "/")
	dir, now := filepath.Dir(own), time.Now()
	due := total/trimSize > (total-added)/trimSize
	if total == added {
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
