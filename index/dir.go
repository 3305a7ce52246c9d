package index

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"seqfs/index/layout"
	"seqfs/index/source"
)

// ByKey is the name of the directory of keys.
const ByKey = "by-" + layout.KeyName

// reservedNames are kept out of the root: ours, and one that the FUSE library answers itself.
var reservedNames = []string{ByKey, ".go-fuse-epoll-hack"}

// A Dir is a directory of the source. It stays the same Dir for as long as each listing of its parent has it.
type Dir struct {
	Parent *Dir   // nil for the root
	Name   string // as it is shown
	Number int64  // for caches, which must not keep a deleted directory in memory

	index  *Index
	folder string // of its files in the cache or a store; empty, or ends in a slash
	source atomic.Pointer[source.Dir]
	gone   atomic.Bool

	listings flightSlot[*listing]
	mu       sync.Mutex // guards last, triedAt, and the parts of each listing
	last     *listing   // the latest that succeeded
	triedAt  time.Time  // when the latest began, whether or not it succeeded

	updating sync.Mutex // held for a whole scan, and guards the rest
	snapshot atomic.Pointer[Snapshot]
	listedAt time.Time // when the listing was made that snapshot agrees with
	memory   memory
}

func (x *Index) newDir(parent *Dir, name string, dir source.Dir) *Dir {
	d := &Dir{Parent: parent, Name: name, Number: x.counters.dirs.Add(1), index: x}
	d.source.Store(&dir)
	if parent != nil {
		d.folder = parent.folder + folderName(path.Base(dir.Path)) + "/"
	}
	return d
}

// Path returns the directory's path below the source, or "." for the root.
func (d *Dir) Path() string { return d.source.Load().Path }

// ModTime returns the directory's time in the last listing of its parent.
func (d *Dir) ModTime() time.Time { return d.source.Load().ModTime }

// Latest returns the last snapshot that Current has returned, or nil.
func (d *Dir) Latest() *Snapshot { return d.snapshot.Load() }

// Gone reports whether a listing has shown that the directory no longer exists.
func (d *Dir) Gone() bool { return d.gone.Load() }

// Expires returns when the directory's listing grows stale, or the zero time if it never does.
func (d *Dir) Expires() time.Time {
	if !d.index.Follows() {
		return time.Time{}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.last == nil {
		return time.Now()
	}
	return d.triedAt.Add(d.index.options.Follow)
}

// Children returns the subdirectories, in order of name. It lists the directory if need be, and scans nothing.
func (d *Dir) Children(ctx context.Context) ([]*Dir, error) {
	l, err := d.list(ctx)
	if err != nil {
		return nil, err
	}
	return l.children, nil
}

// Child finds a subdirectory as Children would. It returns nil if there is none of that name.
func (d *Dir) Child(ctx context.Context, name string) (*Dir, error) {
	children, err := d.Children(ctx)
	return findChild(children, name), err
}

func findChild(children []*Dir, name string) *Dir {
	i, found := slices.BinarySearchFunc(children, name, func(d *Dir, name string) int {
		return strings.Compare(d.Name, name)
	})
	if !found {
		return nil
	}
	return children[i]
}

// nameOfChild numbers a subdirectory that has a reserved name. On S3, a name can also be one that no file may have.
func (d *Dir) nameOfChild(stored string, siblings []source.Dir) string {
	name := string(layout.FileName([]byte(stored)))
	if d.Parent != nil || !slices.Contains(reservedNames, name) {
		return name
	}
	for n := uint32(2); ; n++ {
		numbered := string(layout.NumberedName([]byte(name), n))
		if !slices.ContainsFunc(siblings, func(dir source.Dir) bool { return dir.Path == numbered }) {
			return numbered
		}
	}
}

// PackedName is like Name, but gives back a name that had to make way for a reserved one.
func (d *Dir) PackedName() string {
	if slices.Contains(reservedNames, d.Path()) {
		return d.Path()
	}
	return d.Name
}

func (d *Dir) markGone() {
	d.gone.Store(true)
	if l := d.lastListing(); l != nil {
		for _, child := range l.children {
			child.markGone()
		}
	}
}

// takenNames returns those that nothing in the directory's parts may have.
func (d *Dir) takenNames(l *listing) (names []string) {
	if d.Parent == nil {
		names = slices.Clone(reservedNames)
	}
	for _, child := range l.children {
		names = append(names, child.Name)
	}
	return names
}
