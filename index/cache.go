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
	"strings"
	"sync/atomic"
	"time"

	"seqfs/index/blob"
	"seqfs/index/segment"
	"seqfs/internal/storage"
)

const (
	indexSuffix = ".index"
	// maxStrayAge is when a file that no manifest names can no longer be part of another process's work.
	maxStrayAge = time.Hour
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
	root    string // ends in a slash
	noRoot  error  // why there is none
	notice  func(error)
	spool   blob.Spool // for what the directory cannot take
	written atomic.Int64
	failure atomic.Pointer[error] // the latest
}

// openCache names a folder after the source and the options, so that a source that changes replaces its own index.
func openCache(x *Index) *cache {
	dir, err := CacheDir()
	if err != nil {
		return &cache{notice: x.notice, noRoot: err}
	}
	filter := x.Source.Options()
	name := fmt.Sprintf("%q %q %q %q %q %q", x.Source.URL(), x.flags(), x.describePrefix(), x.options.Layout.TimeZone,
		filter.Include, filter.Exclude)
	root := filepath.Join(dir, folderName(name)+indexSuffix) + "/"
	_ = os.Chtimes(root, time.Time{}, time.Now()) // keeps it from being trimmed, if it exists and can be
	return &cache{root: root, notice: x.notice}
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
	stored, err := c.spool.Keep(write)
	if err != nil || errors.Is(storeErr, errReplaced) {
		return stored, err
	}
	earlier := c.failure.Swap(&storeErr)
	if earlier == nil {
		c.notice(fmt.Errorf("the index will have to be built again next time: %w", storeErr))
	}
	return stored, nil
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
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && !written.isStartOf(stored):
		return nil, errReplaced
	case err != nil:
		return nil, err
	}
	c.trimIfDue(stored.Size())
	return stored, nil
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

func (c *cache) sweep(d *Dir, current *Snapshot, ours []*segment.Segment) {
	if c.noRoot != nil {
		return
	}
	children := folderSet(d.lastListing().children)
	isUnwanted := func(entry fs.DirEntry) bool {
		switch name := entry.Name(); {
		case entry.IsDir():
			return !children[d.folder+name+"/"]
		case current.uses(name):
			return false
		case name == manifestName || isOfAny(name, ours):
			return true
		}
		info, err := entry.Info()
		return err == nil && time.Since(info.ModTime()) > maxStrayAge
	}
	entries, _ := os.ReadDir(c.root + d.folder) // what cannot be seen cannot be removed either
	for _, entry := range entries {
		if isUnwanted(entry) {
			_ = os.RemoveAll(c.root + d.folder + entry.Name())
		}
	}
}
