package fusefs

import (
	"cmp"
	"math"
	"sync"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"seqfs/fusefs/view"
)

const (
	// capNoOpendir is FUSE_NO_OPENDIR_SUPPORT, which go-fuse names on some systems only.
	capNoOpendir = 1 << 24

	// dotEntries is how many offsets of a listing "." and ".." take.
	dotEntries = 2

	// unknownIno is what libfuse gives an entry that has no inode yet. Some programs pass over one that has 0.
	unknownIno = math.MaxUint32
)

// openDirs keeps the listing of each open directory of a mount that follows, so that a change cannot make a reader
// miss an entry or meet one twice. Other mounts keep no state: an entry's offset is the position after it.
type openDirs struct {
	mu       sync.Mutex
	listings map[uint64]**view.Listing // by handle
	last     uint64
}

func (a *adapter) OpenDir(_ <-chan struct{}, _ *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	if !a.view.Index.Follows() {
		if a.flags&capNoOpendir != 0 {
			return fuse.ENOSYS
		}
		return fuse.OK
	}
	o := &a.openDirs
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.listings == nil {
		o.listings = map[uint64]**view.Listing{}
	}
	o.last++
	out.Fh, o.listings[o.last] = o.last, new(*view.Listing)
	return fuse.OK
}

func (a *adapter) ReleaseDir(in *fuse.ReleaseIn) {
	a.openDirs.mu.Lock()
	defer a.openDirs.mu.Unlock()
	delete(a.openDirs.listings, in.Fh)
}

// listingFor relies on the kernel, which reads an open directory for one caller at a time.
func (o *openDirs) listingFor(in *fuse.ReadIn) **view.Listing {
	o.mu.Lock()
	defer o.mu.Unlock()
	kept := cmp.Or(o.listings[in.Fh], new(*view.Listing))
	if in.Offset == 0 {
		*kept = nil
	}
	return kept
}

func (a *adapter) ReadDir(cancel <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return a.list(cancel, in, func(entry fuse.DirEntry, _ *view.Attr) bool { return out.AddDirEntry(entry) })
}

func (a *adapter) ReadDirPlus(cancel <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	return a.list(cancel, in, func(entry fuse.DirEntry, attr *view.Attr) bool {
		reply := out.AddDirLookupEntry(entry)
		// An entry left without a node id costs the kernel no inode, which matters with millions of keys.
		if reply != nil && attr.ID != 0 {
			a.view.Hold(attr.ID)
			a.fillEntry(reply, attr)
		}
		return reply != nil
	})
}

func (a *adapter) list(cancel <-chan struct{}, in *fuse.ReadIn, add func(fuse.DirEntry, *view.Attr) bool) fuse.Status {
	ctx, dir := newRequest(cancel), view.ID(in.NodeId)
	defer ctx.end()
	passed := min(in.Offset, dotEntries)
	if passed < dotEntries {
		parent, err := a.view.Parent(ctx, dir)
		if err != nil {
			return a.errno(err, "listing", dir)
		}
		dots := [dotEntries]fuse.DirEntry{
			{Name: ".", Ino: uint64(dir), Mode: syscall.S_IFDIR, Off: 1},
			{Name: "..", Ino: uint64(parent), Mode: syscall.S_IFDIR, Off: 2},
		}
		for _, dot := range dots[passed:] {
			if !add(dot, new(view.Attr)) {
				return fuse.OK
			}
		}
	}
	err := a.view.Continue(ctx, dir, a.openDirs.listingFor(in), view.Position(in.Offset-passed), func(e view.Entry) bool {
		ino, next := cmp.Or(uint64(e.ID), unknownIno), uint64(e.Next)+dotEntries
		return add(fuse.DirEntry{Name: e.Name, Ino: ino, Mode: fileType(e.Mode), Off: next}, &e.Attr)
	})
	return a.errno(err, "listing", dir)
}
