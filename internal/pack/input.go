package pack

import (
	"errors"
	"io"
	"io/fs"
	"iter"
	"path"

	"seqfs/internal/output"
	"seqfs/seqfile/attrs"
)

// A File is one file to pack.
type File struct {
	Path    string // relative and slash-separated
	Size    int64
	Content io.Reader // holds at least Size bytes; valid until the next File
}

// Files yields the files to pack. It ends after an error.
type Files = iter.Seq2[File, error]

// An Input is a tree to pack, once.
type Input struct {
	Size int64 // of all its files, or -1 if that is unknown

	files Files
	guard output.Inputs

	// These are complete from the start, unless isStream is set: then only once the files have been read.
	isStream bool
	entries  []attrs.Entry
	withheld fs.FileMode
}

// A SkipFunc is told of each thing in the input that the archive will not hold, and what it is.
type SkipFunc func(path, what string)

// recordless yields the links and the empty directories, which only attributes can hold, and what they are.
func (in *Input) recordless(yield func(path, what string) bool) {
	isFilled := map[string]bool{"": true}
	for _, e := range in.entries {
		isFilled[path.Dir(e.Path)] = true
	}
	for _, e := range in.entries {
		if e.Mode.IsRegular() || e.Mode.IsDir() && isFilled[e.Path] {
			continue
		}
		if !yield(e.Path, describeType(e.Mode)) {
			return
		}
	}
}

// describeType names a kind of file that has no record.
func describeType(mode fs.FileMode) string {
	switch {
	case mode.IsDir():
		return "an empty directory"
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
