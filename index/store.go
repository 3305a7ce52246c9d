package index

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"

	"seqfs/index/blob"
	"seqfs/index/source"
	"seqfs/internal/output"
	"seqfs/internal/storage"
	"seqfs/internal/storage/locate"
)

const (
	flagsName    = "flags"
	maxFlagsSize = 1 << 20
)

// A store is a shared directory of indexes. It has a folder for each set of flags, which lists them in a file, names
// its sources by empty ones, and is otherwise laid out as in the cache. Nothing that it holds is trusted.
type store struct {
	index *Index
	files storage.Store
	top   string // ends in a slash
	root  string // the folder for our flags; likewise

	explain sync.Once
	// inputs knows the source, to keep from writing in it and from showing more than it does.
	inputs func() (*output.Inputs, error)
	// isAlone prepares the store for publishing, and reports whether it holds no other source.
	isAlone func() (bool, error)
}

func openStore(x *Index) (*store, error) {
	files, top, err := locate.Store(x.options.Store, x.Source.Options().Store)
	if err != nil {
		return nil, err
	}
	if files == storage.Local {
		top = files.URL(top) // a server leaves its working directory
	}
	s := &store{index: x, files: files, top: strings.TrimSuffix(top, "/") + "/"}
	s.root = s.top + folderName(s.flags()) + "/"
	s.inputs, s.isAlone = sync.OnceValues(s.checkPlace), sync.OnceValues(s.claim)
	return s, nil
}

func (s *store) flags() string { return strings.Join(s.index.flags(), "\n") + "\n" }

func (s *store) copyRange(dst io.Writer, file storage.Entry, offset, size int64) error {
	f, err := s.files.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	buffer := make([]byte, min(max(size, 1), 2<<20)) // each read is a request
	n, err := io.CopyBuffer(struct{ io.Writer }{dst}, io.NewSectionReader(f, offset, size), buffer)
	if err == nil && n < size {
		err = fmt.Errorf("%s is cut short", s.files.URL(file.Path))
	}
	return err
}

// fetch returns a range of a segment, and keeps it on the shelf for the next run.
func (s *store) fetch(name string, offset, size int64) (*io.SectionReader, error) {
	kept := fmt.Sprintf("%s.%d", name, offset)
	if stored, err := s.index.shelf.open(kept); err == nil && stored.Size() == size {
		return stored, nil
	}
	file, err := storage.StatFile(s.files, s.root+name)
	var stored *io.SectionReader
	if err == nil {
		stored, err = s.index.shelf.keep(kept, func(dst io.Writer) error { return s.copyRange(dst, file, offset, size) })
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return stored, nil
}

// manifest returns the snapshot that the store has for a directory, whatever listing it is of.
func (s *store) manifest(d *Dir) (*Snapshot, error) {
	file, err := storage.StatFile(s.files, s.root+d.folder+manifestName)
	if err != nil {
		return nil, err
	}
	return s.readManifest(d, file)
}

func (s *store) readManifest(d *Dir, file storage.Entry) (*Snapshot, error) {
	compressed, err := s.download(file)
	if err != nil {
		return nil, err
	}
	stored, err := blob.Temp(func(dst io.Writer) error { return expandManifest(dst, compressed) })
	if err != nil {
		return nil, err
	}
	snapshot, err := d.openSnapshot(stored, nil)
	switch {
	case err != nil:
		return nil, err
	case snapshot.zone != "" && snapshot.zone != s.index.Rules.ZoneID:
		return nil, errors.New("its times were read in another zone: give the same --time-zone")
	}
	return snapshot, snapshot.manifest.CopyTo(io.Discard)
}

// compressManifest writes the form that a store keeps. Every reader fetches every manifest whole, so it is gzipped.
func (s *Snapshot) compressManifest(dst io.Writer) error {
	compressor := gzip.NewWriter(dst)
	return cmp.Or(s.copyManifest(compressor), compressor.Close())
}

func expandManifest(dst io.Writer, compressed io.Reader) error {
	plain, err := gzip.NewReader(compressed)
	if err == nil {
		_, err = io.Copy(dst, plain)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return nil
}

// snapshot returns what the store has that may be of use for a listing, or nil. It says what it passes over.
func (s *store) snapshot(d *Dir, l *listing, listed []source.Part) *Snapshot {
	snapshot, err := s.manifest(d)
	if err == nil {
		err = snapshot.describes(l, listed)
	}
	switch {
	case s.index.options.Publishing && err == nil:
		return snapshot
	case s.index.options.Publishing && errors.Is(err, fs.ErrNotExist):
	case errors.Is(err, fs.ErrNotExist):
		s.explain.Do(s.explainAbsence)
	case err != nil:
		s.index.notice(fmt.Errorf("passed over the store's index of %s: %w", d.Path(), err))
	case snapshot.listing != l.digest:
		s.index.notice(fmt.Errorf("the store's index of %s is stale: scanning what has changed", d.Path()))
		fallthrough
	default:
		return snapshot
	}
	return nil
}

// describes checks that a snapshot is of these parts: of all of them if it claims so, and else of at least one.
func (s *Snapshot) describes(l *listing, listed []source.Part) (err error) {
	defer blob.Catch(&err)
	same := 0
	for i := range s.partCount() {
		p := s.part(i)
		at, found := slices.BinarySearchFunc(listed, *p.Part, source.Part.Compare)
		if found && (listed[at] == *p.Part || s.listing != l.digest) {
			same++
		}
	}
	if same == 0 || s.listing == l.digest && (same != len(listed) || same != s.partCount()) {
		return errors.New("it is of other parts")
	}
	return nil
}

// explainAbsence says so if the store has nothing for our flags, and how the flags differ for which it has something.
func (s *store) explainAbsence() {
	url, ours := s.files.URL(s.top), s.index.flags()
	folders, err := s.files.ReadDir(s.top)
	var differences []string
	for _, folder := range folders {
		if path.Base(folder.Path) == path.Base(s.root) {
			return
		}
		var text strings.Builder
		file, err := storage.StatFile(s.files, folder.Path+"/"+flagsName)
		if err == nil && s.copyRange(&text, file, 0, min(file.Size, maxFlagsSize)) == nil {
			differences = append(differences, difference(strings.Split(strings.TrimSpace(text.String()), "\n"), ours))
		}
	}
	switch {
	case len(differences) > 0:
		s.index.notice(fmt.Errorf("scanning, because %s was built %s", url, strings.Join(differences, "; and also ")))
	case err != nil:
		s.index.notice(fmt.Errorf("scanning, because the store cannot be listed: %w", err))
	default:
		s.index.notice(fmt.Errorf("scanning, because %s holds no index", url))
	}
}

func difference(theirs, ours []string) string {
	var parts []string
	for _, side := range []struct {
		word       string
		these, not []string
	}{{"with ", theirs, ours}, {"without ", ours, theirs}} {
		only := slices.DeleteFunc(slices.Clone(side.these), func(f string) bool { return slices.Contains(side.not, f) })
		if len(only) > 0 {
			parts = append(parts, side.word+strings.Join(only, " "))
		}
	}
	return cmp.Or(strings.Join(parts, " and "), "with the same flags in another order")
}
