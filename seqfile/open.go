package seqfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"seqfs/seqfile/sidecar"
)

// Open opens a file on the local disk. If it has a .crc sidecar, every read is checked against that; [NewFile] checks
// none.
func Open(path string) (*File, error) {
	data, err := openLocal(path)
	if err != nil {
		return nil, err
	}
	var f *File
	closers := []io.Closer{data.file}
	sums, err := openLocal(filepath.FromSlash(sidecar.Path(filepath.ToSlash(path))))
	switch {
	case err == nil:
		closers = append(closers, sums.file)
		f, err = NewCheckedFile(path, data.bytes(), sums.bytes(), CheckOptions{})
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ENAMETOOLONG):
		f, err = NewFile(path, data, data.opened.Size())
	}
	if err != nil {
		return nil, errors.Join(err, (&File{closers: closers}).Close())
	}
	f.closers = closers
	return f, nil
}

// CheckOptions says what NewCheckedFile excuses.
type CheckOptions struct {
	sidecar.Options
	// TrustHeader takes a header that parses, although it lies in a bad chunk. Without it, no record can be salvaged.
	TrustHeader bool
}

// NewCheckedFile is like NewFile, but checks every read against sums, the file's .crc sidecar. Bytes in a chunk that
// fails are damage. A stale sidecar is passed over, and named in the file's Warning.
func NewCheckedFile(name string, data, sums sidecar.Bytes, options CheckOptions) (*File, error) {
	checked, err := sidecar.NewReader(data, sums, options.Options)
	if err != nil {
		return newUncheckedFile(name, data, err)
	}
	f, err := NewFile(name, checked, data.Size)
	if damage, ok := errors.AsType[*DamageError](err); ok && damage.mismatchEnd > 0 && options.TrustHeader {
		if f, err = NewFile(name, data, data.Size); err != nil {
			return nil, damage
		}
		f.Warning = fmt.Errorf("%s: its header is taken on trust: %s", name, damage.Detail)
	}
	if err != nil {
		return nil, err
	}
	f.reader, f.sidecar = checked, checked
	return f, nil
}

// newUncheckedFile deals with the reason why a sidecar is of no use.
func newUncheckedFile(name string, data sidecar.Bytes, reason error) (*File, error) {
	if errors.As(reason, new(*sidecar.Mismatch)) {
		return nil, (&File{Name: name}).blame(0, reason)
	}
	if !errors.Is(reason, sidecar.ErrNone) && !errors.Is(reason, sidecar.ErrStale) {
		return nil, fmt.Errorf("%s: comparing with its .crc sidecar: %w", name, reason)
	}
	f, err := NewFile(name, data, data.Size)
	if err == nil && errors.Is(reason, sidecar.ErrStale) {
		f.Warning = fmt.Errorf("%s: passing over a %w: no chunk matches, and it implies another length", name, reason)
	}
	return f, err
}

// Sidecar returns what checks the file's reads, or nil.
func (f *File) Sidecar() *sidecar.Reader { return f.sidecar }

// HasChecksums reports whether a sidecar or the codec would reveal a changed byte in a value.
func (f *File) HasChecksums() (bool, error) {
	if f.sidecar != nil || f.codec == nil {
		return f.sidecar != nil, nil
	}
	found, err := f.codec.HasChecksum(io.NewSectionReader(f.reader, f.Header.Size, f.Size-f.Header.Size))
	if err != nil {
		return false, &ReadError{f, f.Header.Size, err}
	}
	return found, nil
}

// unchecked returns the file without its sidecar, for finding the way past damage.
func (f *File) unchecked() *File {
	if f.sidecar == nil {
		return f
	}
	plain := *f
	plain.reader, plain.sidecar = f.sidecar.Unchecked(), nil
	return &plain
}

// A localFile is read only while it has the size and time that it was opened with.
type localFile struct {
	file   *os.File
	opened os.FileInfo
}

func openLocal(path string) (localFile, error) {
	info, err := os.Stat(path)
	if err != nil {
		return localFile{}, err
	}
	if !info.Mode().IsRegular() { // opening a pipe would wait for a writer
		return localFile{}, fmt.Errorf("%s: not a regular file", path)
	}
	file, err := os.Open(path)
	return localFile{file, info}, err
}

func (l localFile) bytes() sidecar.Bytes { return sidecar.Bytes{ReaderAt: l, Size: l.opened.Size()} }

func (l localFile) ReadAt(p []byte, offset int64) (int, error) {
	n, readErr := l.file.ReadAt(p, offset)
	now, err := l.file.Stat()
	if err != nil {
		return 0, err
	}
	if now.Size() != l.opened.Size() || !now.ModTime().Equal(l.opened.ModTime()) {
		return 0, ErrChanged
	}
	return n, readErr
}
