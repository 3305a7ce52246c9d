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

// startSize is how much of a local file must stay the same. It takes in the sync marker, which is random.
const startSize = 4 << 10

var startBuffers = sync.Pool{New: func() any { return new([startSize]byte) }}

// A reader reads one version of a file, opening it whenever it has to.
type reader struct {
	source  *Source
	file    storage.Entry
	renamed string // where to look if the file is gone, if anywhere
	// start is the checksum of a local file's first bytes. It tells a file that was rewritten in place from one that
	// has grown, which a stat cannot.
	start uint32
}

func (s *Source) newReader(file storage.Entry, renamed string) (r *reader, err error) {
	r = &reader{source: s, file: file, renamed: renamed}
	if s.IsLocal() {
		r.start, err = r.checksumOfStart()
	}
	return r, err
}

func (r *reader) checksumOfStart() (uint32, error) {
	start := startBuffers.Get().(*[startSize]byte)
	defer startBuffers.Put(start)
	n, err := r.read(start[:min(startSize, r.file.Size)], 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return crc32.ChecksumIEEE(start[:n]), err
}

// ReadAt looks at the start of the file last: a writer replaces that first.
func (r *reader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.read(p, offset)
	if n == 0 || !r.source.IsLocal() {
		return n, err
	}
	switch start, startErr := r.checksumOfStart(); {
	case startErr != nil:
		return 0, startErr
	case start != r.start:
		return 0, storage.ErrChanged
	}
	return n, err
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
