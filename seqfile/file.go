package seqfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"seqfs/seqfile/codec"
	"seqfs/seqfile/sidecar"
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
	// Warning, if set, is what a user should hear of the file's .crc sidecar, although it stops nothing.
	Warning error

	reader             io.ReaderAt
	sidecar            *sidecar.Reader // if set, reader is this
	closers            []io.Closer
	codec              *codec.Codec
	keyType, valueType *writable.Type
}

// NewFile reads the header from the size bytes of r, which must allow concurrent reads.
func NewFile(name string, r io.ReaderAt, size int64) (*File, error) {
	f := &File{Name: name, Size: size, reader: r}
	w := f.window(0, size, headerReadSize)
	defer w.close()
	var err error
	if f.Header, err = readHeader(w); err != nil {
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

// YieldTo stops checking keys or values against their class if the options have a schema for them, so that a schema can
// read what a writer has stored under the wrong class. Call it before the first read.
func (f *File) YieldTo(options writable.Options) {
	key, value := options.Specs(f.Header.KeyClass, f.Header.ValueClass, nil)
	if key.Schema != "" {
		f.keyType = writable.ForClass("")
	}
	if value.Schema != "" {
		f.valueType = writable.ForClass("")
	}
}

// Close closes a file that Open opened.
func (f *File) Close() error {
	var errs []error
	for _, c := range f.closers {
		errs = append(errs, c.Close())
	}
	return errors.Join(errs...)
}

// From returns the file without the records before offset, which must be where a record, a block or a sync starts.
func (f *File) From(offset int64) *File {
	tail := *f
	tail.Header.Size, tail.closers = offset, nil
	return &tail
}

// NextSync returns the offset of the first sync at or after offset, or the file's size if there is none.
func (f *File) NextSync(offset int64) (int64, error) { return f.nextSync(f.Header.Marker, offset) }

func (f *File) nextSync(marker [16]byte, offset int64) (int64, error) {
	if f.Header.Version < 2 {
		return f.Size, nil
	}
	const stride = 128 << 10
	f = f.unchecked() // whoever reads on from the sync checks it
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
	_, err := f.readSome(p, offset)
	return f.blame(offset, err)
}

// readSome is like readAt, but at a bad chunk returns the number of bytes before it, and the *sidecar.Mismatch.
func (f *File) readSome(p []byte, offset int64) (int, error) {
	if len(p) == 0 {
		return 0, nil
	}
	n, err := f.reader.ReadAt(p, offset)
	switch {
	case n == len(p) && (err == nil || err == io.EOF):
		return n, nil
	case errors.As(err, new(*sidecar.Mismatch)):
		return n, err
	case err == nil || err == io.EOF:
		err = ErrChanged
	}
	return 0, &ReadError{f, offset, err}
}
