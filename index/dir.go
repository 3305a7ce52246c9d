package index

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"seqfs/index/layout"
	"seqfs/index/source"
	"seqfs/internal/parallel"
	"seqfs/seqfile"
)

// ByKey is the name of the directory of keys.
const ByKey = "by-" + layout.KeyName

// reservedNames are kept out of the root: ours, and one that the FUSE library answers itself.
var reservedNames = []string{ByKey, ".go-fuse-epoll-hack"}

var errClosed = errors.New("the index is closed")

// A Dir is a directory of the source. It stays the same Dir for as long as each listing of its parent has it.
type Dir struct {
	Parent *Dir   // nil for the root
	Name   string // as it is shown
	Number int64  // for caches, which must not keep a deleted directory in memory

	index  *Index
	folder string // of its files in the cache or a store; empty, or ends in a slash
	source atomic.Pointer[source.Dir]
	gone   atomic.Bool

	mu      sync.Mutex
	listing atomic.Pointer[task[*listing]] // the latest, or the one in progress
	last    *listing                       // the latest that succeeded

	updating sync.Mutex // held for a whole scan, and guards the rest
	snapshot atomic.Pointer[Snapshot]
	listedAt time.Time // when the listing was made that snapshot agrees with
	memory   memory
}

// A listing is what a directory held at one time.
type listing struct {
	at         time.Time
	source     source.Dir
	children   []*Dir // by name
	skipped    []source.Skip
	parts      []source.Part // until they have been scanned
	digest     digest
	unfinished map[string]bool // the final names of the parts that are yet to be renamed
	scan       atomic.Pointer[task[*Snapshot]]
}

// A task is work that many callers may wait for, and that goes on if they stop waiting.
type task[T any] struct {
	done   chan struct{}
	result T
	err    error
}

func (t *task[T]) isDone() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}

// share returns the result of the task in slot. If that has ended and is no longer good, or there is none, it starts
// another.
func share[T any](
	ctx context.Context, d *Dir, slot *atomic.Pointer[task[T]], good func(*task[T]) bool, work func() (T, error),
) (result T, err error) {
	t := slot.Load()
	if t == nil || t.isDone() && !good(t) {
		next := &task[T]{done: make(chan struct{})}
		if slot.CompareAndSwap(t, next) {
			d.index.start(ctx, func() {
				defer close(next.done)
				next.err = parallel.Guard(func() (err error) { next.result, err = work(); return err })
			})
		}
		t = slot.Load()
	}
	if !t.isDone() {
		select {
		case <-t.done:
		case <-ctx.Done():
			return result, ctx.Err()
		}
	}
	return t.result, t.err
}

// start runs work on a goroutine of its own if the caller may stop waiting for it.
func (x *Index) start(ctx context.Context, work func()) {
	if ctx.Done() == nil {
		work()
	} else {
		x.running.Go(work)
	}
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
	if l := d.lastListing(); l != nil {
		return l.at.Add(d.index.options.Follow)
	}
	return time.Now()
}

func (d *Dir) lastListing() *listing {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.last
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

func (d *Dir) list(ctx context.Context) (*listing, error) {
	isFresh := func(t *task[*listing]) bool {
		return t.err == nil && (!d.index.Follows() || time.Since(t.result.at) < d.index.options.Follow)
	}
	return share(ctx, d, &d.listing, isFresh, d.relist)
}

func (d *Dir) relist() (*listing, error) {
	x, last := d.index, d.lastListing()
	l := &listing{at: time.Now(), source: *d.source.Load()}
	found, err := d.listSteadily(l, last)
	switch {
	case errors.Is(err, fs.ErrNotExist) && d.Parent != nil: // as retention leaves it, until its parent is listed again
		if !x.Follows() {
			x.notice(fmt.Errorf("passed over a directory that has been deleted: %w", err))
		}
		found = new(source.Listing)
	case err != nil && last != nil && x.Follows():
		x.fail(fmt.Errorf("the last view stays: %w", err))
		l.children, l.skipped, l.digest = last.children, last.skipped, last.digest
		l.scan.Store(last.scan.Load())
		l.parts = d.unscannedParts(last)
		return d.setListing(l), nil
	case err != nil:
		x.CountError(err)
		return nil, err
	}

	l.parts, l.skipped = found.Parts, found.Skipped
	l.children = d.adopt(found.Dirs, last)
	l.digest = d.digestOf(l)
	if last == nil {
		x.counters.listed.Add(1)
	}
	if last == nil && (len(l.children) > 0 || len(l.parts) == 0) || last != nil && len(last.children) > 0 &&
		!slices.Equal(last.children, l.children) {
		x.shelf.sweepFolders(d.folder, l.children)
	}
	return d.setListing(l), nil
}

// listSteadily tries again if a part that was unfinished seems to be gone, or is there twice. A listing can miss
// both names of a file that is being renamed, which would end the file for its readers, or have both.
func (d *Dir) listSteadily(l, last *listing) (found *source.Listing, err error) {
	const attempts = 3
	if last != nil {
		l.unfinished = last.unfinished
	}
	for range attempts {
		if found, err = d.index.Source.List(l.source); err != nil {
			return nil, err
		}
		missing := maps.Clone(l.unfinished)
		for _, p := range found.Parts {
			delete(missing, p.FinalName())
		}
		if len(missing) == 0 && !hasBothNames(found.Parts) {
			break
		}
	}
	l.unfinished = map[string]bool{}
	for _, p := range found.Parts {
		if p.Unfinished {
			l.unfinished[p.FinalName()] = true
		}
	}
	return found, nil
}

func hasBothNames(parts []source.Part) bool {
	for i := 1; i < len(parts); i++ {
		if before, p := parts[i-1], parts[i]; before.Version == p.Version && before.FinalName() == p.FinalName() {
			return true
		}
	}
	return false
}

func (d *Dir) setListing(l *listing) *listing {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.last = l
	return l
}

func (d *Dir) unscannedParts(l *listing) []source.Part {
	d.mu.Lock()
	defer d.mu.Unlock()
	return l.parts
}

func (x *Index) fail(err error) {
	x.CountError(err)
	x.notice(err)
}

// adopt returns the Dirs of some subdirectories, which are those of the last listing where it has them.
func (d *Dir) adopt(dirs []source.Dir, last *listing) (children []*Dir) {
	var known []*Dir
	if last != nil {
		known = last.children
	}
	for _, dir := range dirs {
		name := d.nameOfChild(path.Base(dir.Path), dirs)
		child := findChild(known, name)
		if child == nil {
			child = d.index.newDir(d, name, dir)
		}
		child.source.Store(&dir)
		children = append(children, child)
	}
	slices.SortFunc(children, func(a, b *Dir) int { return strings.Compare(a.Name, b.Name) })
	for _, child := range known {
		if findChild(children, child.Name) == nil {
			child.markGone()
		}
	}
	return children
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

// Current returns what the directory's own parts hold. It lists the directory if that has not been done, or was done
// too long ago, and scans what is new. If ctx ends first, the work goes on for the next caller.
func (d *Dir) Current(ctx context.Context) (*Snapshot, error) {
	for relisted := false; ; relisted = true {
		l, err := d.list(ctx)
		if err != nil {
			return nil, err
		}
		snapshot, err := share(ctx, d, &l.scan, lasts, func() (*Snapshot, error) { return d.update(l) })
		if !errors.Is(err, seqfile.ErrChanged) {
			return snapshot, err
		}
		d.forget(l)
		if relisted {
			d.index.CountError(err)
			return nil, err
		}
	}
}

// lasts reports whether a scan would end in the same way again. An outage may be over.
func lasts(t *task[*Snapshot]) bool {
	return t.err == nil || errors.Is(t.err, seqfile.ErrDamaged) || errors.As(t.err, new(*layout.RecordError))
}

// forget has the next caller list the directory again, unless that has been done since l.
func (d *Dir) forget(l *listing) {
	if t := d.listing.Load(); t != nil && t.isDone() && t.result == l {
		d.listing.CompareAndSwap(t, nil)
	}
}

func (d *Dir) update(l *listing) (*Snapshot, error) {
	d.updating.Lock()
	defer d.updating.Unlock()
	last := d.snapshot.Load()
	if last == nil || last.distrusted.Load() || last.digest != l.digest && l.at.After(d.listedAt) {
		next, err := d.makeSnapshot(l, d.unscannedParts(l))
		switch {
		case err != nil && last != nil && !last.distrusted.Load() && !errors.Is(err, seqfile.ErrChanged):
			d.index.fail(fmt.Errorf("the last view stays: %w", err))
			return last, nil
		case errors.Is(err, seqfile.ErrChanged): // Current lists again
			return nil, err
		case err != nil:
			d.index.CountError(err)
			return nil, err
		}
		d.snapshot.Store(next)
	}
	if l.at.After(d.listedAt) {
		d.listedAt = l.at
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	l.parts = nil
	return d.snapshot.Load(), nil
}

// Distrust drops a snapshot that has failed with ErrInvalid. The next one does not rest on the same files.
func (d *Dir) Distrust(s *Snapshot, cause error) {
	if s.distrusted.Swap(true) {
		return
	}
	d.index.notice(fmt.Errorf("indexing %s again: %w", d.Path(), cause))
	d.forget(d.lastListing())
}
