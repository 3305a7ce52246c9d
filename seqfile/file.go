package seqfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"

	"seqfs/seqfile/codec"
	"seqfs/seqfile/writable"
)

const (
	syncEscape = -1
	syncSize   = 20

	headerReadSize = 4 << 10
)

// ErrChanged means that a file is no longer the one that was listed or opened.
var ErrChanged = errors.New("the file changed after it was listed")

// A ReadError is a failure of the storage.
type ReadError struct {
	File   *File
	Offset int64
	Err    error
}

func (e *ReadError) Error() string {
	return fmt.Sprintf("%s: reading at offset %d: %v", e.File.Name, e.Offset, e.Err)
}

func (e *ReadError) Unwrap() error { return e.Err }

// A File is a SequenceFile open for reading.
type File struct {
	Name   string // for messages
	Size   int64
	Header Header

	reader             io.ReaderAt
	closer             io.Closer
	codec              *codec.Codec
	keyType, valueType *writable.Type
}

// Open opens a file on the local disk.
func Open(path string) (*File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() { // opening a pipe would wait for a writer
		return nil, fmt.Errorf("%s: not a regular file", path)
	}
	stored, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	f, err := NewFile(path, unchanged{stored, info}, info.Size())
	if err != nil {
		_ = stored.Close()
		return nil, err
	}
	f.closer = stored
	return f, nil
}

// unchanged reads a file only while it has the size and time that it was opened with.
type unchanged struct {
	file   *os.File
	opened os.FileInfo
}

func (u unchanged) ReadAt(p []byte, offset int64) (int, error) {
	n, readErr := u.file.ReadAt(p, offset)
	now, err := u.file.Stat()
	if err != nil {
		return 0, err
	}
	if now.Size() != u.opened.Size() || !now.ModTime().Equal(u.opened.ModTime()) {
		return 0, ErrChanged
	}
	return n, readErr
}

// NewFile reads the header from the size bytes of r, which must allow concurrent reads.
func NewFile(name string, r io.ReaderAt, size int64) (*File, error) {
	f := &File{Name: name, Size: size, reader: r}
	var err error
	if f.Header, err = readHeader(f.window(0, size, headerReadSize)); err != nil {
		return nil, err
	}
	if f.Header.Compression != None {
		if f.codec, err = codec.ForClass(f.Header.Codec); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	f.keyType, f.valueType = writable.ForClass(f.Header.KeyClass), writable.ForClass(f.Header.ValueClass)
	return f, nil
}

// Close closes a file that Open opened.
func (f *File) Close() error {
	if f.closer == nil {
		return nil
	}
	return f.closer.Close()
}

// From returns the file without the records before offset, which must be where a record, a block or a sync starts.
func (f *File) From(offset int64) *File {
	tail := *f
	tail.Header.Size, tail.closer = offset, nil
	return &tail
}

// NextSync returns the offset of the first sync at or after offset, or the file's size if there is none.
func (f *File) NextSync(offset int64) (int64, error) { return f.nextSync(f.Header.Marker, offset) }

func (f *File) nextSync(marker [16]byte, offset int64) (int64, error) {
	if f.Header.Version < 2 {
		return f.Size, nil
	}
	const stride = 128 << 10
	sync := append([]byte{0xff, 0xff, 0xff, 0xff}, marker[:]...)
	buffer := make([]byte, min(stride+syncSize, f.Size))
	for offset = max(offset, f.Header.Size); offset <= f.Size-syncSize; offset += stride {
		chunk := buffer[:min(int64(len(buffer)), f.Size-offset)]
		if err := f.readAt(chunk, offset); err != nil {
			return 0, err
		}
		if at := bytes.Index(chunk, sync); at >= 0 {
			return offset + int64(at), nil
		}
	}
	return f.Size, nil
}

// readAt fills p from a range that lies within the file's size.
func (f *File) readAt(p []byte, offset int64) error {
	if len(p) == 0 {
		return nil
	}
	n, err := f.reader.ReadAt(p, offset)
	if n == len(p) && (err == nil || err == io.EOF) {
		return nil
	}
	if err == nil || err == io.EOF {
		err = ErrChanged
	}
	return &ReadError{f, offset, err}
}
