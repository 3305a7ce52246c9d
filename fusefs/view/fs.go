package view

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"syscall"
	"time"
)

// FS returns the view as an io/fs file system. That interface allows only UTF-8 paths, so a file with another name is
// listed but cannot be opened.
func (v *View) FS() fs.FS { return fileSystem{v} }

type fileSystem struct{ view *View }

func (f fileSystem) Open(name string) (fs.File, error) {
	if !fs.ValidPath(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrInvalid}
	}
	id, found := f.view.Resolve(Root, name)
	if !found {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	h := handle{f.view, name, fileInfo{path.Base(name), f.view.Stat(id)}}
	if h.info.attr.IsDir {
		return &directory{handle: h}, nil
	}
	return &file{h, io.NewSectionReader(content{h}, 0, h.info.attr.Size)}, nil
}

type handle struct {
	view *View
	path string
	info fileInfo
}

func (h handle) Stat() (fs.FileInfo, error) { return h.info, nil }
func (handle) Close() error                 { return nil }

type file struct {
	handle
	*io.SectionReader
}

type content struct{ handle }

func (c content) ReadAt(p []byte, offset int64) (int, error) {
	n, err := c.view.ReadAt(c.info.attr.ID, p, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		err = &fs.PathError{Op: "read", Path: c.path, Err: err}
	}
	return n, err
}

type directory struct {
	handle
	next Position
}

func (d *directory) Read([]byte) (int, error) {
	return 0, &fs.PathError{Op: "read", Path: d.path, Err: syscall.EISDIR}
}

func (d *directory) ReadDir(n int) (entries []fs.DirEntry, err error) {
	for entry := range d.view.List(d.info.attr.ID, d.next) {
		entries, d.next = append(entries, fs.FileInfoToDirEntry(fileInfo{entry.Name, d.view.Stat(entry.ID)})), entry.Next
		if len(entries) == n {
			break
		}
	}
	if n > 0 && len(entries) == 0 {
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
func (i fileInfo) Mode() fs.FileMode  { return i.attr.Mode() }
func (i fileInfo) ModTime() time.Time { return i.attr.ModTime }
func (i fileInfo) IsDir() bool        { return i.attr.IsDir }
func (i fileInfo) Sys() any           { return nil }
