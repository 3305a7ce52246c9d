package source

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"path"
	"sync"

	"seqfs/internal/storage"
	"seqfs/seqfile"
	"seqfs/seqfile/sidecar"
)

// Open reads a part's header. The file gives the bytes that it had when it was listed, even if it has grown or an
// unfinished one has got its final name; after any other change, reads fail with seqfile.ErrChanged. It needs no Close.
func (s *Source) Open(d Dir, p Part) (*seqfile.File, error) {
	file := p.entry(s.PathOf(d, p))
	f, err := s.open(file, p.HasSidecar)
	if errors.Is(err, storage.ErrChanged) && s.IsDir() {
		if other := s.otherFormat(file.Path); other != nil {
			return nil, other
		}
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

func (s *Source) open(file storage.Entry, _ bool) (*seqfile.File, error) {
	name := s.nameOfFile(file.Path)
	r, err := s.newReader(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return seqfile.NewFile(name, r, file.Size)
}

func (s *Source) statSidecar(file string) (storage.Entry, error) {
	return storage.StatFile(s.store, sidecar.Path(file))
}

// startSize is how much of a local file must stay the same. It takes in the sync marker, which is random.
const startSize = 4 << 10

var startBuffers = sync.Pool{New: func() any { return new([startSize]byte) }}

// A reader reads one version of a file, opening it whenever it has to.
type reader struct {
	source *Source
	file   storage.Entry
	// start is the checksum of a local file's first bytes. It tells a file that was rewritten in place from one that
	// has grown, which a stat cannot.
	start uint32
}

func (s *Source) newReader(file storage.Entry) (r *reader, err error) {
	r = &reader{source: s, file: file}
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
	final, unfinished := finalName(path.Base(r.file.Path))
	if !unfinished {
		return 0, statErr
	}
	renamed := reader{source: r.source, file: r.file}
	renamed.file.Path = sibling(r.file.Path, final)
	return renamed.read(p, offset)
}
