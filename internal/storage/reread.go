package storage

import (
	"io"
	"os"

	"golang.org/x/sys/unix"

	"seqfs/internal/scratch"
)

// A Rereadable is an output that can be checked before it is committed.
type Rereadable interface {
	Output
	rereader
}

type rereader interface {
	// Reread ends the writing, and opens what was written. Call it once at most.
	Reread() (_ File, size int64, _ error)
}

// MakeRereadable takes an output to which nothing has been written, and discards it on failure. Where a store's drafts
// cannot be read, as on S3, it keeps a copy of the bytes in a temporary file.
func MakeRereadable(out Output) (Rereadable, error) {
	inner := out
	for live, ok := inner.(liveFile); ok; live, ok = inner.(liveFile) {
		inner = live.out
	}
	if draft, ok := inner.(rereader); ok {
		return struct {
			Output
			rereader
		}{out, draft}, nil
	}
	file, err := scratch.TempFile()
	if err != nil {
		out.Discard()
		return nil, err
	}
	return copiedOutput{out, file}, nil
}

type copiedOutput struct {
	Output
	copy *os.File
}

func (o copiedOutput) Write(p []byte) (int, error) { return io.MultiWriter(o.copy, o.Output).Write(p) }

func (o copiedOutput) Reread() (File, int64, error) {
	size, err := o.copy.Seek(0, io.SeekCurrent)
	return o.copy, size, err
}

func (o copiedOutput) Discard() {
	_ = o.copy.Close() // Reread's caller may have done that
	o.Output.Discard()
}

// Reread syncs the draft first, since some file systems report a failed write only then.
func (o *localOutput) Reread() (File, int64, error) {
	if err := o.draft.Sync(); err != nil {
		return nil, 0, outputError("write", o.shownAs, err)
	}
	fd, err := unix.Openat(o.dir, o.draftName, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, 0, outputError("open", o.shownAs, err)
	}
	file := os.NewFile(uintptr(fd), o.shownAs)
	size, err := file.Seek(0, io.SeekEnd)
	return file, size, err
}
