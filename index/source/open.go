package source

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"path"
	"sync"
	"sync/atomic"

	"seqfs/internal/storage"
	"seqfs/seqfile"
)

// ErrBeyondSalvage matches damage of which Options.Salvage could save nothing.
var ErrBeyondSalvage = errors.New("beyond salvage")

type beyondSalvage struct{ error }

func (e beyondSalvage) Unwrap() error { return e.error }

func (beyondSalvage) Is(target error) bool { return target == ErrBeyondSalvage }

// Open reads a part's header. The file gives the bytes that it had when it was listed, even if it has grown or an
// unfinished one has got its final name; after any other change, reads fail with seqfile.ErrChanged. Each read is
// checked against the part's sidecar. The file needs no Close.
func (s *Source) Open(d Dir, p Part) (*seqfile.File, error) {
	file := p.entry(s.PathOf(d, p))
	f, err := s.open(file, p.HasSidecar)
	damage, isDamage := errors.AsType[*seqfile.DamageError](err)
	switch {
	case err == nil:
		f.YieldTo(s.options.Values)
	case errors.Is(err, storage.ErrChanged) && s.IsDir():
		return nil, cmp.Or(s.otherFormat(file.Path), err)
	case isDamage && !s.IsDir() && (damage.Cause != seqfile.BadSidecar || s.options.Salvage):
		return nil, beyondSalvage{err}
	}
	return f, err
}

// otherFormat returns ErrFormat if a file that keeps changing is no SequenceFile, such as a status file beside parts.
func (s *Source) otherFormat(path string) error {
	const attempts = 10
	for range attempts {
		file, err := storage.StatFile(s.store, path)
		if err == nil {
			_, err = s.open(file, false)
		}
		if errors.Is(err, seqfile.ErrFormat) {
			return err
		} else if !errors.Is(err, storage.ErrChanged) {
			break
		}
	}
	return nil
}

func (s *Source) open(file storage.Entry, mayHaveSidecar bool) (*seqfile.File, error) {
	name := s.nameOfFile(file.Path)
	r, err := s.newReader(file, finalPath(file.Path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if mayHaveSidecar && !s.options.IgnoreCRC {
		return s.openChecked(name, r)
	}
	return seqfile.NewFile(name, r, file.Size)
}

// finalPath returns where an unfinished file will be once it is closed, and for any other file "".
func finalPath(file string) string {
	if final, unfinished := finalName(path.Base(file)); unfinished {
		return sibling(file, final)
	}
	return ""
}

// witnessSize takes in the sync marker at the start of a file, which is random.
const witnessSize = 4 << 10

var witnessBuffers = sync.Pool{New: func() any { return new([witnessSize]byte) }}

// A witness is some bytes of a local file that must stay the same.
type witness struct {
	start, end int64
	checksum   uint32
}

// A reader reads one version of a file, opening it whenever it has to.
type reader struct {
	source  *Source
	file    storage.Entry
	renamed string // where to look if the file is gone, if anywhere

	// A stat cannot tell a local file that has grown from one that was rewritten in place, which changes its first
	// bytes, or from one that was cut and has grown back, which changes all after the cut.
	first    witness
	furthest atomic.Pointer[witness]
}

func (s *Source) newReader(file storage.Entry, renamed string) (r *reader, err error) {
	r = &reader{source: s, file: file, renamed: renamed}
	if s.IsLocal() {
		r.first, err = r.witness(0, min(witnessSize, file.Size))
	}
	return r, err
}

func (r *reader) witness(start, end int64) (witness, error) {
	buffer := witnessBuffers.Get().(*[witnessSize]byte)
	defer witnessBuffers.Put(buffer)
	n, err := r.read(buffer[:end-start], start)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return witness{start, end, crc32.ChecksumIEEE(buffer[:n])}, err
}

// ReadAt looks at the witnesses last: a writer replaces them before what follows them.
func (r *reader) ReadAt(p []byte, offset int64) (int, error) {
	furthest := r.furthest.Load()
	n, readErr := r.read(p, offset)
	if n == 0 || !r.source.IsLocal() {
		return n, readErr
	}
	for _, known := range [...]*witness{&r.first, furthest} {
		if known == nil {
			continue
		}
		if now, err := r.witness(known.start, known.end); err != nil || now != *known {
			return 0, cmp.Or(err, storage.ErrChanged)
		}
	}
	if end := offset + int64(n); end > cmp.Or(furthest, &r.first).end {
		tail := p[max(n-witnessSize, 0):n]
		r.furthest.CompareAndSwap(furthest, &witness{end - int64(len(tail)), end, crc32.ChecksumIEEE(tail)})
	}
	return n, readErr
}

// read follows an unfinished file to its final name, and tells a deleted file from a changed one.
func (r *reader) read(p []byte, offset int64) (int, error) {
	n, err := r.source.files.readAt(r.file, p, offset)
	if !errors.Is(err, storage.ErrChanged) && !errors.Is(err, fs.ErrNotExist) {
		return n, err
	}
	_, statErr := storage.StatFile(r.source.store, r.file.Path)
	if !errors.Is(statErr, fs.ErrNotExist) {
		return 0, storage.ErrChanged
	}
	if r.renamed == "" {
		return 0, statErr
	}
	renamed := reader{source: r.source, file: r.file}
	renamed.file.Path = r.renamed
	return renamed.read(p, offset)
}
