package storage

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"seqfs/internal/parallel"
)

// Local is the file system of this host.
//
// Its ReadDir follows symbolic links. Whatever has no bytes to read at random (a dangling link, a pipe, a socket, a
// device) is listed as a file of size 0. A file that is longer than it was is taken to have grown: only its bytes can
// tell whether it was rewritten instead.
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
	var stat unix.Stat_t
	if err := statAt(unix.AT_FDCWD, name, &stat, 0); err != nil {
		return Entry{}, &fs.PathError{Op: "stat", Path: name, Err: err}
	}
	if kind := stat.Mode & unix.S_IFMT; kind != unix.S_IFDIR && kind != unix.S_IFREG {
		return Entry{}, &fs.PathError{Op: "stat", Path: name, Err: errNotRegular}
	}
	return newLocalEntry(name, &stat), nil
}

// statAt tries again after a signal, which interrupts calls to FUSE and CIFS.
func statAt(dir int, name string, stat *unix.Stat_t, flags int) error {
	for {
		if err := unix.Fstatat(dir, name, stat, flags); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func newLocalEntry(name string, stat *unix.Stat_t) Entry {
	entry := Entry{
		Path: name, IsDir: stat.Mode&unix.S_IFMT == unix.S_IFDIR, ModTime: time.Unix(stat.Mtim.Unix()),
		Withheld: Withheld(fs.FileMode(stat.Mode)&fs.ModePerm, stat.Gid),
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFREG {
		entry.Size, entry.Version, entry.Changed = stat.Size, strconv.FormatUint(stat.Ino, 10), stat.Ctim.Nano()
	}
	return entry
}

func (local) ReadDir(name string) ([]Entry, error) {
	dir, err := os.OpenFile(name, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	names, err := dir.Readdirnames(0)
	if err != nil {
		return nil, err
	}
	if len(names) <= statBatch {
		return statAll(dir, names)
	}
	batches, err := parallel.Collect(parallel.Cores(), slices.Collect(slices.Chunk(names, statBatch)),
		func(names []string) ([]Entry, error) { return statAll(dir, names) })
	return slices.Concat(batches...), err
}

// statAll describes names in dir. Asking through the descriptor spares the kernel a walk of the whole path for each.
func statAll(dir *os.File, names []string) ([]Entry, error) {
	fd, prefix := int(dir.Fd()), strings.TrimSuffix(dir.Name(), "/")+"/"
	if prefix == "./" {
		prefix = ""
	}
	entries := make([]Entry, 0, len(names))
	for _, name := range names {
		var stat unix.Stat_t
		if err := statAt(fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW); errors.Is(err, unix.ENOENT) {
			continue // deleted just now
		} else if err != nil {
			return nil, &fs.PathError{Op: "stat", Path: prefix + name, Err: err}
		}
		isLink := stat.Mode&unix.S_IFMT == unix.S_IFLNK
		if isLink {
			_ = statAt(fd, name, &stat, 0) // one that leads nowhere stays as it is
		}
		entry := newLocalEntry(prefix+name, &stat)
		entry.IsLink = isLink
		entries = append(entries, entry)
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
	now, err := f.stat()
	if err == nil && !isSameFile(entry, now) {
		err = ErrChanged
	}
	if err != nil {
		return nil, errors.Join(&fs.PathError{Op: "open", Path: entry.Path, Err: err}, file.Close())
	}
	return f, nil
}

// isSameFile allows for file systems whose inode numbers do not last, such as some over FUSE.
func isSameFile(listed, now Entry) bool {
	return now.Version == listed.Version || now.Changed == listed.Changed
}

type localFile struct {
	file  *os.File
	entry Entry
}

// ReadAt checks the file after reading: the kernel updates a file's time before its bytes, so a read that met new
// bytes also meets the new time.
func (f *localFile) ReadAt(p []byte, offset int64) (int, error) {
	listed := p[:max(0, min(int64(len(p)), f.entry.Size-offset))]
	n, err := f.file.ReadAt(listed, offset)
	if _, err := f.stat(); err != nil {
		return 0, &fs.PathError{Op: "read", Path: f.entry.Path, Err: err}
	}
	if err == nil && n < len(p) {
		err = io.EOF
	}
	return n, err
}

func (f *localFile) Close() error { return f.file.Close() }

// stat fails unless the file is as it was listed, or longer.
func (f *localFile) stat() (Entry, error) {
	// An append also sets the time before the size, so for a moment it looks like a rewrite.
	const longestWait = 32 * time.Millisecond
	for wait := time.Millisecond; ; wait *= 2 {
		var stat unix.Stat_t
		if err := unix.Fstat(int(f.file.Fd()), &stat); err != nil {
			return Entry{}, err
		}
		switch now := newLocalEntry(f.entry.Path, &stat); {
		case stat.Mode&unix.S_IFMT != unix.S_IFREG:
			return now, errNotRegular
		case now.Size > f.entry.Size, now.Size == f.entry.Size && now.ModTime.Equal(f.entry.ModTime):
			return now, nil
		case now.Size < f.entry.Size, wait > longestWait, time.Since(now.ModTime).Abs() > time.Second:
			return now, ErrChanged
		}
		time.Sleep(wait)
	}
}
