package source

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"seqfs/internal/storage"
	"seqfs/seqfile"
)

// Hidden returns the SequenceFiles that a directory holds under hidden names or below hidden directories, such as what
// a failed job left in _temporary. The Name of each is its path from d. Hidden opens them all, and follows no link.
func (s *Source) Hidden(d Dir) ([]Skip, error) {
	if !s.IsDir() {
		return nil, nil
	}
	skipped, err := s.hiddenIn(d, "", s.pathOfDir(d))
	slices.SortFunc(skipped, func(a, b Skip) int { return cmp.Compare(a.Name, b.Name) })
	return skipped, err
}

// hiddenIn searches the directory that lies at below from d, and at stored in the store.
func (s *Source) hiddenIn(d Dir, below, stored string) ([]Skip, error) {
	entries, err := s.store.ReadDir(stored)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case errors.Is(err, fs.ErrPermission) && below != "":
		return []Skip{{below, HiddenName, "a hidden directory that cannot be read"}}, nil
	case err != nil:
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(entry storage.Entry) bool {
		name := path.Base(entry.Path)
		// A snapshot directory holds the whole source again, many times over.
		return below == "" && isVisible(entry) || storage.IsDraft(name) || slices.Contains(snapshotDirs, name) ||
			strings.HasPrefix(name, ".") && strings.HasSuffix(name, ".crc") || entry.IsLink && entry.IsDir
	})
	found, err := collect(s, entries, func(entry storage.Entry) ([]Skip, error) {
		dir, name := join(d.Path, below), path.Base(entry.Path)
		dir = strings.TrimSuffix(dir, "/")
		switch {
		case entry.IsDir && s.filter.enters(dir, name):
			return s.hiddenIn(d, join(below, name), entry.Path)
		case !entry.IsDir && s.filter.takes(dir, name) && s.startsAsSequenceFile(entry):
			return []Skip{{Name: join(below, name), Reason: HiddenName}}, nil
		}
		return nil, nil
	})
	return slices.Concat(found...), err
}

var snapshotDirs = []string{".snapshot", ".zfs"}

// startsAsSequenceFile also accepts a file that cannot be read, as nothing shows that it is none.
func (s *Source) startsAsSequenceFile(file storage.Entry) bool {
	if file.Size == 0 {
		return false
	}
	_, err := s.open(file, false)
	return !errors.Is(err, seqfile.ErrFormat) && !errors.Is(err, fs.ErrNotExist)
}
