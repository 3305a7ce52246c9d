package source

import (
	"errors"
	"io/fs"

	"seqfs/internal/storage"
)

// Subdir returns the directory that a List of d would give under a name, at a cost that does not grow with its
// siblings. If it finds none, only List can tell for sure: it passes over a name that an S3 object has too, and over
// the local disk, where it could not tell a link.
func (s *Source) Subdir(d Dir, name string) (_ Dir, found bool, err error) {
	if s.IsLocal() || !s.IsDir() || isHidden(name) {
		return Dir{}, false, nil
	}
	entry, err := s.store.Stat(join(s.pathOfDir(d), name))
	if errors.Is(err, fs.ErrNotExist) {
		return Dir{}, false, nil
	} else if err != nil || !entry.IsDir {
		return Dir{}, false, err
	}
	l := &lister{Source: s, dir: d}
	if err := l.addAll([]storage.Entry{entry}); err != nil || len(l.listing.Dirs) == 0 {
		return Dir{}, false, err
	}
	return l.listing.Dirs[0], true, nil
}
