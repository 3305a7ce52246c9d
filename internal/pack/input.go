package pack

import (
	"errors"
	"io"
	"io/fs"
	"iter"
)

// A File is one file to pack.
type File struct {
	Path    string // relative and slash-separated
	Size    int64
	Content io.Reader // holds at least Size bytes; valid until the next File
}

// An Input yields the files to pack. It ends after an error.
type Input = iter.Seq2[File, error]

// A SkipFunc is told of each thing in the input that the archive will not hold, and what it is.
type SkipFunc func(path, what string)

const emptyDirectory = "an empty directory"

// describeType names a kind of file that an archive has no place for.
func describeType(mode fs.FileMode) string {
	switch {
	case mode&fs.ModeSymlink != 0:
		return "a symbolic link"
	case mode&fs.ModeDevice != 0:
		return "a device"
	case mode&fs.ModeNamedPipe != 0:
		return "a named pipe"
	case mode&fs.ModeSocket != 0:
		return "a socket"
	}
	return "not a regular file"
}

var errShortFile = errors.New("it ended before its stated size: the input was cut short, or changed meanwhile")

// An exactReader yields a given number of bytes or fails.
type exactReader struct {
	r    io.Reader
	left int64
}

func (e *exactReader) Read(p []byte) (int, error) {
	if e.left == 0 {
		return 0, io.EOF
	}
	n, err := e.r.Read(p[:min(int64(len(p)), e.left)])
	e.left -= int64(n)
	if e.left > 0 && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)) {
		err = errShortFile
	}
	return n, err
}
