// Package fusefs serves a view to the kernel.
//
// Speed here is the number of messages per file. A view never changes and its IDs are the kernel's node ids, so the
// kernel may cache everything for ever, nothing has to be remembered or forgotten, and open, opendir and flush are
// declined once and never sent again. A warm read does not leave the kernel.
package fusefs

import (
	"errors"
	"io"
	"io/fs"
	"log"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"seqfs/fusefs/view"
	"seqfs/index/layout"
)

const (
	forever   = 365 * 24 * time.Hour
	blockSize = 512 // the unit of st_blocks
	ioSize    = 128 << 10

	// capNoOpendir is FUSE_NO_OPENDIR_SUPPORT, which go-fuse names on some systems only.
	capNoOpendir = 1 << 24

	// dotEntries is how many offsets of a listing "." and ".." take.
	dotEntries = 2
)

// adapter answers the kernel's requests. The mount is read-only, so the kernel itself refuses every write.
type adapter struct {
	fuse.RawFileSystem // answers ENOSYS

	view   *view.View
	owner  fuse.Owner
	umask  fs.FileMode
	log    *log.Logger
	flags  uint64 // what the kernel can do
	pusher *pusher
}

func newAdapter(v *view.View, options Options) *adapter {
	return &adapter{
		RawFileSystem: fuse.NewDefaultRawFileSystem(),
		view:          v,
		owner:         fuse.Owner{Uid: options.UID, Gid: options.GID},
		umask:         options.Umask,
		log:           options.Log,
	}
}

func (a *adapter) Init(server *fuse.Server) {
	a.flags = server.KernelSettings().Flags64()
	a.pusher = startPusher(a.view, server, a.log)
}

func (a *adapter) fillAttr(out *fuse.Attr, id view.ID) {
	attr := a.view.Stat(id)
	*out = fuse.Attr{
		Ino:     uint64(id),
		Size:    uint64(attr.Size),
		Blocks:  uint64(attr.Size+blockSize-1) / blockSize,
		Blksize: ioSize,
		Mode:    fileType(attr.IsDir) | uint32(attr.Mode().Perm()&^a.umask),
		Nlink:   1, // for a directory, this tells find not to count on the number
		Owner:   a.owner,
	}
	out.SetTimes(&attr.ModTime, &attr.ModTime, &attr.ModTime)
}

func fileType(isDir bool) uint32 {
	if isDir {
		return syscall.S_IFDIR
	}
	return syscall.S_IFREG
}

func (a *adapter) fillEntry(out *fuse.EntryOut, id view.ID) {
	out.NodeId = uint64(id)
	out.SetEntryTimeout(forever)
	out.SetAttrTimeout(forever)
	a.fillAttr(&out.Attr, id)
}

func (a *adapter) Lookup(_ <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	if id, found := a.view.Lookup(view.ID(in.NodeId), name); found {
		a.fillEntry(out, id)
	} else {
		out.SetEntryTimeout(forever) // node id 0 is an ENOENT that the kernel keeps
	}
	return fuse.OK
}

func (a *adapter) GetAttr(_ <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	out.SetTimeout(forever)
	a.fillAttr(&out.Attr, view.ID(in.NodeId))
	return fuse.OK
}

func (a *adapter) Open(_ <-chan struct{}, _ *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	if a.flags&fuse.CAP_NO_OPEN_SUPPORT != 0 {
		return fuse.ENOSYS
	}
	out.OpenFlags = fuse.FOPEN_KEEP_CACHE
	return fuse.OK
}

func (a *adapter) OpenDir(<-chan struct{}, *fuse.OpenIn, *fuse.OpenOut) fuse.Status {
	if a.flags&capNoOpendir != 0 {
		return fuse.ENOSYS
	}
	return fuse.OK
}

func (a *adapter) Flush(<-chan struct{}, *fuse.FlushIn) fuse.Status { return fuse.ENOSYS }

// Read ignores the kernel's interrupts: other readers may be waiting for the same block.
func (a *adapter) Read(_ <-chan struct{}, in *fuse.ReadIn, buffer []byte) (fuse.ReadResult, fuse.Status) {
	id := view.ID(in.NodeId)
	a.pusher.follow(id, in.Offset)
	n, err := a.view.ReadAt(id, buffer[:in.Size], int64(in.Offset))
	if err != nil && !errors.Is(err, io.EOF) {
		a.log.Printf("reading %q: %v", a.view.Path(id), err)
		return nil, fuse.EIO
	}
	return fuse.ReadResultData(buffer[:n]), fuse.OK
}

func (a *adapter) ReadDir(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	a.list(in, out.AddDirEntry)
	return fuse.OK
}

func (a *adapter) ReadDirPlus(_ <-chan struct{}, in *fuse.ReadIn, out *fuse.DirEntryList) fuse.Status {
	a.list(in, func(entry fuse.DirEntry) bool {
		reply := out.AddDirLookupEntry(entry)
		// An entry left without a node id costs the kernel no inode, which matters with millions of keys.
		if reply != nil && entry.Off > dotEntries && view.ID(in.NodeId) != view.ByKey {
			a.fillEntry(reply, view.ID(entry.Ino))
		}
		return reply != nil
	})
	return fuse.OK
}

// list keeps no state: an entry's offset is the position after it.
func (a *adapter) list(in *fuse.ReadIn, add func(fuse.DirEntry) bool) {
	dir := view.ID(in.NodeId)
	dots := [dotEntries]fuse.DirEntry{
		{Name: ".", Ino: uint64(dir), Mode: syscall.S_IFDIR, Off: 1},
		{Name: "..", Ino: uint64(a.view.Parent(dir)), Mode: syscall.S_IFDIR, Off: 2},
	}
	passed := min(in.Offset, dotEntries)
	for _, dot := range dots[passed:] {
		if !add(dot) {
			return
		}
	}
	for entry := range a.view.List(dir, view.Position(in.Offset-passed)) {
		next := uint64(entry.Next) + dotEntries
		if !add(fuse.DirEntry{Name: entry.Name, Ino: uint64(entry.ID), Mode: fileType(entry.IsDir), Off: next}) {
			return
		}
	}
}

func (a *adapter) StatFs(_ <-chan struct{}, _ *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	*out = fuse.StatfsOut{
		Blocks:  uint64(a.view.Index.Size+blockSize-1) / blockSize,
		Files:   uint64(a.view.Index.Nodes()),
		Bsize:   ioSize,
		Frsize:  blockSize,
		NameLen: layout.MaxNameSize,
	}
	return fuse.OK
}
