package source

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"seqfs/internal/storage"
	"seqfs/seqfile"
	"seqfs/seqfile/sidecar"
)

// SidecarOf describes the sidecar of the file at a path in the store. Its Size is 0 if there is none, or if sidecars
// are ignored.
func (s *Source) SidecarOf(file string) (storage.Entry, error) {
	if s.options.IgnoreCRC {
		return storage.Entry{}, nil
	}
	sums, err := storage.StatFile(s.store, sidecar.Path(file))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENAMETOOLONG) || errors.Is(err, syscall.ENOTDIR) {
		return storage.Entry{}, nil
	}
	return sums, err
}

// Bytes returns the content of any file of the store, unchecked, within the source's budget of open files.
func (s *Source) Bytes(file storage.Entry) sidecar.Bytes {
	return sidecar.Bytes{ReaderAt: pooledFile{s.files, file}, Size: file.Size}
}

type pooledFile struct {
	pool *filePool
	file storage.Entry
}

func (f pooledFile) ReadAt(p []byte, offset int64) (int, error) {
	return f.pool.readAt(f.file, p, offset)
}

func (s *Source) openChecked(name string, data *reader) (*seqfile.File, error) {
	file, isUnfinished := data.file, data.renamed != ""
	sums, err := s.SidecarOf(file.Path)
	if err == nil && sums.Size == 0 && isUnfinished {
		sums, err = s.SidecarOf(data.renamed)
	}
	if err != nil {
		return nil, err
	}
	pair := [2]storage.Entry{file, sums}
	if _, isStale := s.staleSidecars.Load(pair); isStale { // proving that again would read the whole file again
		return seqfile.NewFile(name, data, file.Size)
	}

	sumsReader := sidecarReader{reader{source: s, file: sums}}
	if isUnfinished {
		sumsReader.renamed = sidecar.Path(data.renamed)
	}
	options := seqfile.CheckOptions{TrustHeader: s.options.Salvage}
	options.Unfinished, options.HasGrown = isUnfinished || s.options.Unfinished, data.hasGrown
	f, err := seqfile.NewCheckedFile(name,
		sidecar.Bytes{ReaderAt: data, Size: file.Size}, sidecar.Bytes{ReaderAt: &sumsReader, Size: sums.Size}, options)
	if err != nil {
		return nil, err
	}
	if errors.Is(f.Warning, sidecar.ErrStale) {
		s.staleSidecars.Store(pair, nil)
	}
	if f.Warning != nil {
		s.notice(name, f.Warning)
	} else if checked := f.Sidecar(); checked != nil && s.options.Salvage && !isUnfinished {
		if mismatch := checked.LengthMismatch(); mismatch != nil && options.Unfinished {
			s.notice(name, fmt.Errorf("%s: its end cannot be checked: %w", name, mismatch))
		}
	}
	return f, nil
}

// A sidecarReader does not let the loss of a sidecar pass for the loss of its part.
type sidecarReader struct{ reader }

func (r *sidecarReader) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.read(p, offset)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("its .crc sidecar is gone: %w", storage.ErrChanged)
	}
	return n, err
}

func (r *reader) hasGrown() bool {
	now, err := storage.StatFile(r.source.store, r.file.Path)
	if errors.Is(err, fs.ErrNotExist) && r.renamed != "" {
		now, err = storage.StatFile(r.source.store, r.renamed)
	}
	return err == nil && now.Size > r.file.Size && now.Version == r.file.Version
}
