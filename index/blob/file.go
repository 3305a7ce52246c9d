package blob

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"seqfs/internal/scratch"
)

const (
	// maxMappings leaves the Go runtime a third of the 65,530 that Linux allows a process.
	maxMappings = 43_000

	// Reading a small file takes less time and memory than mapping it, but that memory cannot be paged out.
	maxSmallFile  = 8 << 10
	maxSmallFiles = 64 << 20

	// HeapLimit is the size above which Temp uses a file.
	HeapLimit = 256 << 10
)

var mappings, smallFiles atomic.Int64 // the latter in bytes

// Pin returns the bytes of a file. They stay readable if the file is removed, take no descriptor, and are let go when
// nothing refers to them. In a process that has too many files for that, each read opens the file by its name.
func Pin(path string) (*io.SectionReader, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0) // os.Open would try to poll it
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	defer func() { _ = unix.Close(fd) }()
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return nil, &os.PathError{Op: "stat", Path: path, Err: err}
	}
	switch {
	case stat.Size == 0:
		return io.NewSectionReader(bytes.NewReader(nil), 0, 0), nil
	case stat.Size <= maxSmallFile && smallFiles.Load() < maxSmallFiles:
		return readFile(fd, stat.Size)
	case mappings.Load() >= maxMappings:
		return io.NewSectionReader(named(path), 0, stat.Size), nil
	}
	return mapFile(fd, stat.Size)
}

func readFile(fd int, size int64) (*io.SectionReader, error) {
	data := make([]byte, size)
	n, err := unix.Pread(fd, data, 0)
	if err != nil {
		return nil, os.NewSyscallError("read", err)
	}
	r := bytes.NewReader(data[:n])
	smallFiles.Add(size)
	runtime.AddCleanup(r, func(size int64) { smallFiles.Add(-size) }, size)
	return io.NewSectionReader(r, 0, int64(n)), nil
}

type named string

func (path named) ReadAt(p []byte, offset int64) (int, error) {
	f, err := os.Open(string(path))
	if err != nil {
		return 0, err
	}
	defer f.Close()
	return f.ReadAt(p, offset)
}

type mapping struct{ data []byte }

func mapFile(fd int, size int64) (*io.SectionReader, error) {
	data, err := unix.Mmap(fd, 0, int(size), unix.PROT_READ, unix.MAP_SHARED)
	if err != nil {
		return nil, os.NewSyscallError("mmap", err)
	}
	m := &mapping{data}
	mappings.Add(1)
	runtime.AddCleanup(m, func(data []byte) {
		_ = unix.Munmap(data) // it cannot fail on a live mapping
		mappings.Add(-1)
	}, data)
	return io.NewSectionReader(m, 0, size), nil
}

// ReadAt survives the SIGBUS of a file that has been cut short.
func (m *mapping) ReadAt(p []byte, offset int64) (n int, err error) {
	defer runtime.KeepAlive(m)
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if recover() != nil {
			n, err = 0, errors.New("the file has been cut short, or its disk has failed")
		}
	}()
	return copy(p, m.data[offset:]), nil
}

// Temp keeps what write writes, in memory or in a file without a name, until nothing refers to it.
func Temp(write func(io.Writer) error) (*io.SectionReader, error) {
	var s spill
	err := write(&s)
	if s.file != nil {
		defer s.file.Close()
	}
	switch {
	case err != nil:
		return nil, err
	case s.file == nil:
		return io.NewSectionReader(bytes.NewReader(s.held), 0, s.size), nil
	}
	if err := s.buffered.Flush(); err != nil {
		return nil, scratch.NoSpace(err)
	}
	return mapFile(int(s.file.Fd()), s.size)
}

// Make returns a temporary blob with the content that write adds.
func Make(write func(*Writer) error) (*Blob, error) {
	id := NewID()
	stored, err := Temp(func(dst io.Writer) error {
		w := NewWriter(id, dst)
		if err := write(w); err != nil {
			return err
		}
		_, err := w.Close()
		return err
	})
	if err != nil {
		return nil, err
	}
	return Open(id, stored), nil
}

type spill struct {
	held     []byte
	file     *os.File
	buffered *bufio.Writer
	size     int64
}

func (s *spill) Write(p []byte) (n int, err error) {
	s.size += int64(len(p))
	if s.size <= HeapLimit {
		s.held = append(s.held, p...)
		return len(p), nil
	}
	if s.file == nil {
		if s.file, err = scratch.TempFile(); err != nil {
			return 0, scratch.NoSpace(err)
		}
		s.buffered = bufio.NewWriter(s.file)
		_, _ = s.buffered.Write(s.held) // an error sticks
		s.held = nil
	}
	if n, err = s.buffered.Write(p); err != nil {
		return n, scratch.NoSpace(err)
	}
	return n, nil
}
