// Package fusefs serves a view to the kernel.
//
// Speed here is the number of messages per file. A view's IDs are the kernel's node ids, and never get other bytes. So
// unless the view follows its source, the kernel may cache everything for ever, and open, opendir and flush are
// declined once and never sent again. A warm read does not leave the kernel.
//
// A mount that follows gives each answer the life of the listing that it rests on, and answers open: a file that may
// grow is read past the page cache, which would otherwise give zeros for its new bytes. It sends no invalidations.
package fusefs

import (
	"context"
	"errors"
	"fmt"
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

	maxTargetSize = 4095 // of a link; an archive may hold a longer one
)

// adapter answers the kernel's requests. The mount is read-only, so the kernel itself refuses every write.
type adapter struct {
	fuse.RawFileSystem // answers ENOSYS

	view     *view.View
	owner    fuse.Owner
	umask    fs.FileMode
	log      *log.Logger
	flags    uint64 // what the kernel can do
	pusher   *pusher
	openDirs openDirs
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

// errno gives the kernel's word for a failure, and logs its cause.
func (a *adapter) errno(err error, doing string, id view.ID) fuse.Status {
	switch {
	case err == nil:
		return fuse.OK
	case errors.Is(err, context.Canceled):
		return fuse.EINTR
	case errors.Is(err, view.ErrStale):
		return fuse.Status(syscall.ESTALE)
	}
	a.view.Index.CountError(err)
	done, cancel := context.WithCancel(context.Background())
	cancel() // the path is not worth waiting for
	path, _ := a.view.Path(done, id, view.AsShown)
	a.log.Printf("%s %q: %v", doing, path, err)
	return fuse.EIO
}

func lifeOf(attr *view.Attr) time.Duration {
	if attr.Expires.IsZero() {
		return forever
	}
	return max(time.Until(attr.Expires), 0)
}

func (a *adapter) fillAttr(out *fuse.Attr, attr *view.Attr) {
	*out = fuse.Attr{
		Ino:     uint64(attr.ID),
		Size:    uint64(attr.Size),
		Blocks:  uint64(attr.Size+blockSize-1) / blockSize,
		Blksize: ioSize,
		Mode:    fileType(attr.Mode) | a.permissions(attr.Mode),
		Nlink:   1, // for a directory, this tells find not to count on the number
		Owner:   a.owner,
	}
	out.SetTimes(&attr.ModTime, &attr.ModTime, &attr.ModTime)
}

func fileType(mode fs.FileMode) uint32 {
	switch mode.Type() {
	case fs.ModeDir:
		return syscall.S_IFDIR
	case fs.ModeSymlink:
		return syscall.S_IFLNK
	}
	return syscall.S_IFREG
}

// permissions has no write bit and no set-id bit. The kernel enforces the others.
func (a *adapter) permissions(mode fs.FileMode) uint32 {
	bits := uint32(mode & 0o555 &^ a.umask)
	if mode&fs.ModeSticky != 0 {
		bits |= syscall.S_ISVTX
	}
	return bits
}

func (a *adapter) fillEntry(out *fuse.EntryOut, attr *view.Attr) {
	life := lifeOf(attr)
	out.NodeId = uint64(attr.ID)
	out.SetEntryTimeout(life)
	out.SetAttrTimeout(life)
	a.fillAttr(&out.Attr, attr)
}

func (a *adapter) Lookup(cancel <-chan struct{}, in *fuse.InHeader, name string, out *fuse.EntryOut) fuse.Status {
	ctx := newRequest(cancel)
	defer ctx.end()
	attr, err := a.view.Lookup(ctx, view.ID(in.NodeId), name)
	switch {
	case err == nil:
		a.fillEntry(out, &attr)
		return fuse.OK
	case !errors.Is(err, view.ErrNotFound):
		return a.errno(err, fmt.Sprintf("looking for %q in", name), view.ID(in.NodeId))
	case err != view.ErrNotFound: //nolint:errorlint // it says why
		a.log.Printf("%q: %v", name, err)
	}
	if !a.view.Index.Follows() {
		out.SetEntryTimeout(forever) // node id 0 is an ENOENT that the kernel keeps
	}
	return fuse.OK
}

func (a *adapter) Forget(id, times uint64) { a.view.Forget(view.ID(id), times) }

func (a *adapter) GetAttr(cancel <-chan struct{}, in *fuse.GetAttrIn, out *fuse.AttrOut) fuse.Status {
	ctx := newRequest(cancel)
	defer ctx.end()
	attr, err := a.view.Stat(ctx, view.ID(in.NodeId))
	if err == nil {
		out.SetTimeout(lifeOf(&attr))
		a.fillAttr(&out.Attr, &attr)
	}
	return a.errno(err, "examining", view.ID(in.NodeId))
}

func (a *adapter) Readlink(cancel <-chan struct{}, in *fuse.InHeader) ([]byte, fuse.Status) {
	ctx := newRequest(cancel)
	defer ctx.end()
	target, err := a.view.Target(ctx, view.ID(in.NodeId))
	if len(target) > maxTargetSize {
		return nil, fuse.Status(syscall.ENAMETOOLONG)
	}
	return []byte(target), a.errno(err, "reading the link", view.ID(in.NodeId))
}

func (a *adapter) Open(cancel <-chan struct{}, in *fuse.OpenIn, out *fuse.OpenOut) fuse.Status {
	if a.flags&fuse.CAP_NO_OPEN_SUPPORT != 0 && !a.view.Index.Follows() {
		return fuse.ENOSYS
	}
	ctx := newRequest(cancel)
	defer ctx.end()
	mayGrow, err := a.view.MayGrow(ctx, view.ID(in.NodeId))
	out.OpenFlags = fuse.FOPEN_KEEP_CACHE
	if mayGrow {
		out.OpenFlags = fuse.FOPEN_DIRECT_IO
	}
	return a.errno(err, "opening", view.ID(in.NodeId))
}

func (a *adapter) Flush(<-chan struct{}, *fuse.FlushIn) fuse.Status { return fuse.ENOSYS }

// Read ignores the kernel's interrupts: other readers may be waiting for the same block.
func (a *adapter) Read(_ <-chan struct{}, in *fuse.ReadIn, buffer []byte) (fuse.ReadResult, fuse.Status) {
	id := view.ID(in.NodeId)
	a.pusher.follow(id, in.Offset)
	n, err := a.view.ReadAt(context.Background(), id, buffer[:in.Size], int64(in.Offset))
	if err != nil && err != io.EOF { //nolint:errorlint // a failure that wraps io.EOF is no end of the file
		return nil, a.errno(err, "reading", id)
	}
	return fuse.ReadResultData(buffer[:n]), fuse.OK
}

func (a *adapter) StatFs(_ <-chan struct{}, _ *fuse.InHeader, out *fuse.StatfsOut) fuse.Status {
	totals := a.view.Index.Root().Summary()
	*out = fuse.StatfsOut{
		Blocks:  uint64(totals.Size+blockSize-1) / blockSize,
		Files:   uint64(totals.Files),
		Bsize:   ioSize,
		Frsize:  blockSize,
		NameLen: layout.MaxNameSize,
	}
	return fuse.OK
}
