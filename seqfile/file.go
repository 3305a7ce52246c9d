package seqfile

import (
	"bytes"
	"fmt"
	"io"

	"seqfs/seqfile/codec"
	"seqfs/seqfile/storage"
	"seqfs/seqfile/writable"
)

const (
	syncEscape = -1
	syncSize   = 20

	headerReadSize = 4 << 10
)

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
	entry, err := storage.Local.Stat(path)
	if err != nil {
		return nil, err
	}
	stored, err := storage.Local.Open(entry)
	if err != nil {
		return nil, err
	}
	f, err := NewFile(path, stored, entry.Size)
	if err != nil {
		_ = stored.Close()
		return nil, err
	}
	f.closer = stored
	return f, nil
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
		err = storage.ErrChanged
	}
	return fmt.Errorf("%s: reading at offset %d: %w", f.Name, offset, err)
}
