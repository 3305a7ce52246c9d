package view

import (
	"context"
	"io"
	"io/fs"
	"path"
	"syscall"
	"time"
)

// Open makes a view an io/fs file system. That interface allows only UTF-8 paths, so a file with another name is
// listed but cannot be opened. A file is also an io.ReaderAt and an io.Seeker.
func (v *View) Open(name string) (fs.File, error) { return v.FS().Open(name) }

// Lstat describes a file without following a symbolic link, as [fs.ReadLinkFS] asks.
func (v *View) Lstat(name string) (fs.FileInfo, error) { return fileSystem{v}.Lstat(name) }

// ReadLink returns what a symbolic link points to, as [fs.ReadLinkFS] asks.
func (v *View) ReadLink(name string) (string, error) { return fileSystem{v}.ReadLink(name) }

// FS returns the view as nothing but an io/fs file system, for code that must not close it.
func (v *View) FS() fs.FS { return fileSystem{v} }

type fileSystem struct{ view *View }

type finder func(v *View, ctx context.Context, dir ID, path string) (Attr, error)

func (f fileSystem) find(op, name string, find finder) (Attr, error) {
	if !fs.ValidPath(name) {
		return Attr{}, &fs.PathError{Op: op, Path: name, Err: fs.ErrInvalid}
	}
	attr, err := find(f.view, context.Background(), Root, name)
	if err != nil {
		return Attr{}, &fs.PathError{Op: op, Path: name, Err: err}
	}
	return attr, nil
}

func (f fileSystem) Lstat(name string) (fs.FileInfo, error) {
	attr, err := f.find("lstat", name, (*View).Resolve)
	if err != nil {
		return nil, err
	}
	f.view.Forget(attr.ID, 1)
	return fileInfo{path.Base(name), attr}, nil
}

func (f fileSystem) ReadLink(name string) (string, error) {
	attr, err := f.find("readlink", name, (*View).Resolve)
	if err != nil {
		return "", err
	}
	defer f.view.Forget(attr.ID, 1)
	target, err := f.view.Target(context.Background(), attr.ID)
	if err != nil {
		return "", &fs.PathError{Op: "readlink", Path: name, Err: err}
	}
	return target, nil
}

func (f fileSystem) Open(name string) (fs.File, error) {
	attr, err := f.find("open", name, (*View).Follow)
	if err != nil {
		return nil, err
	}
	h := &handle{view: f.view, path: name, info: fileInfo{path.Base(name), attr}}
	if attr.Mode.IsDir() {
		return &directory{handle: h}, nil
	}
	return &file{h, io.NewSectionReader(readerAt{h}, 0, attr.Size)}, nil
}

type handle struct {
	view   *View
	path   string
	info   fileInfo
	closed bool
}

func (h *handle) Stat() (fs.FileInfo, error) { return h.info, nil }

func (h *handle) Close() error {
	if h.closed {
		return &fs.PathError{Op: "close", Path: h.path, Err: fs.ErrClosed}
	}
	h.closed = true
	h.view.Forget(h.info.attr.ID, 1)
	return nil
}

type file struct {
	*handle
	*io.SectionReader
}

type readerAt struct{ *handle }

func (r readerAt) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.view.ReadAt(context.Background(), r.info.attr.ID, p, offset)
	if err != nil && err != io.EOF { //nolint:errorlint // a failure that wraps io.EOF is no end of the file
		err = &fs.PathError{Op: "read", Path: r.path, Err: err}
	}
	return n, err
}

type directory struct {
	*handle
	listing *Listing
	next    Position
}

func (d *directory) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.path, Err: syscall.EISDIR}
}

func (d *directory) ReadDir(n int) (entries []fs.DirEntry, err error) {
	add := func(e Entry) bool {
		entries, d.next = append(entries, fs.FileInfoToDirEntry(fileInfo{e.Name, e.Attr})), e.Next
		return len(entries) != n
	}
	switch err := d.view.Continue(context.Background(), d.info.attr.ID, &d.listing, d.next, add); {
	case err != nil:
		return entries, &fs.PathError{Op: "readdir", Path: d.path, Err: err}
	case n > 0 && len(entries) == 0:
		return nil, io.EOF
	}
	return entries, nil
}

type fileInfo struct {
	name string
	attr Attr
}

func (i fileInfo) Name() string       { return i.name }
func (i fileInfo) Size() int64        { return i.attr.Size }
func (i fileInfo) Mode() fs.FileMode  { return i.attr.Mode }
func (i fileInfo) ModTime() time.Time { return i.attr.ModTime }
func (i fileInfo) IsDir() bool        { return i.attr.Mode.IsDir() }
func (i fileInfo) Sys() any           { return nil }
