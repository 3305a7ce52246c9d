package storage

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"seqfs/internal/parallel"
)

// Local is the file system of this host.
//
// Its List follows symbolic links, except those that lead back to a directory above them. Whatever has no bytes to read
// at random (a dangling link, a pipe, a socket, a device) is listed as a file of size 0.
var Local Store = local{}

var errNotRegular = errors.New("not a regular file (it is a pipe, a socket or a device)")

// statBatch is how many names one goroutine examines at a time.
const statBatch = 512

type local struct{}

func (local) URL(name string) string {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return name // the working directory is gone, so nothing opens by this name either
	}
	return absolute
}

func (local) Stat(name string) (Entry, error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return Entry{}, err
	case info.IsDir():
		return Entry{Path: name, IsDir: true, ModTime: info.ModTime()}, nil
	case !info.Mode().IsRegular():
		return Entry{}, &fs.PathError{Op: "stat", Path: name, Err: errNotRegular}
	}
	return Entry{Path: name, Size: info.Size(), ModTime: info.ModTime()}, nil
}

func (local) List(dir string, skip func(name string) bool) ([]Entry, error) {
	l := lister{skip: skip}
	if err := l.walk(dir, nil); err != nil {
		return nil, err
	}
	return l.files, nil
}

func (local) ReadDir(dir string) ([]Entry, error) { return new(lister).readDir(dir) }

type lister struct {
	skip  func(name string) bool
	files []Entry
}

// walk adds the files below dir, unless dir is one of its own ancestors.
func (l *lister) walk(dir string, ancestors []fs.FileInfo) error {
	self, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(ancestors, func(above fs.FileInfo) bool { return os.SameFile(above, self) }) {
		return nil
	}
	entries, err := l.readDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if !entry.IsDir {
			l.files = append(l.files, entry)
		} else if err := l.walk(entry.Path, append(ancestors, self)); err != nil {
			return err
		}
	}
	return nil
}

func (l *lister) readDir(name string) ([]Entry, error) {
	dir, err := os.OpenFile(name, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	if l.skip != nil {
		names = slices.DeleteFunc(names, l.skip)
	}
	batches, err := parallel.Collect(parallel.Cores(), slices.Collect(slices.Chunk(names, statBatch)),
		func(names []string) ([]Entry, error) { return statAll(dir, names) })
	return slices.Concat(batches...), err
}

// statAll describes names in dir. Asking through the descriptor spares the kernel a walk of the whole path for each.
func statAll(dir *os.File, names []string) ([]Entry, error) {
	fd := int(dir.Fd())
	entries := make([]Entry, len(names))
	for i, name := range names {
		entry := &entries[i]
		entry.Path = path.Join(dir.Name(), name)
		var stat unix.Stat_t
		switch err := unix.Fstatat(fd, name, &stat, 0); {
		case errors.Is(err, unix.ENOENT), errors.Is(err, unix.ENOTDIR), errors.Is(err, unix.ELOOP):
			continue // a link that leads nowhere
		case err != nil:
			return nil, &fs.PathError{Op: "stat", Path: entry.Path, Err: err}
		}
		entry.ModTime = time.Unix(stat.Mtim.Unix())
		switch stat.Mode & unix.S_IFMT {
		case unix.S_IFDIR:
			entry.IsDir = true
		case unix.S_IFREG:
			entry.Size = stat.Size
		}
	}
	return entries, nil
}

func (local) Open(entry Entry) (File, error) {
	// Without O_NONBLOCK, opening a pipe waits for a writer. Regular files ignore the flag.
	file, err := os.OpenFile(entry.Path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	f := &localFile{file: file, entry: entry}
	if err := f.checkVersion("open"); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return f, nil
}

type localFile struct {
	file  *os.File
	entry Entry
}

// ReadAt checks the version after reading: the kernel updates a file's time before its bytes, so a read that met new
// bytes also meets the new time.
func (f *localFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(p, offset)
	if err := f.checkVersion("read"); err != nil {
		return 0, err
	}
	return n, err
}

func (f *localFile) Close() error { return f.file.Close() }

func (f *localFile) checkVersion(op string) error {
	info, err := f.file.Stat()
	switch {
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return &fs.PathError{Op: op, Path: f.entry.Path, Err: errNotRegular}
	case info.Size() != f.entry.Size || !info.ModTime().Equal(f.entry.ModTime):
		return &fs.PathError{Op: op, Path: f.entry.Path, Err: ErrChanged}
	}
	return nil
}
