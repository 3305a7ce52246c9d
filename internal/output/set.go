package output

import (
	"errors"
	"io/fs"
	"os"
	"slices"

	"seqfs/internal/storage"
)

// A Set holds the drafts of one run. Tell it the inputs, create the outputs, defer Discard, and Commit.
type Set struct {
	Inputs
	Replace bool

	drafts []storage.Draft
}

// An ExistsError means that an output's name is taken, and Replace is not set.
type ExistsError struct{ Path string }

func (e *ExistsError) Error() string { return e.Path + " already exists" }

// Create starts a file.
func (s *Set) Create(target Place) (storage.Output, error) { return start(s, target, storage.Create) }

// CreateDir starts a directory.
func (s *Set) CreateDir(target Place) (storage.OutputDir, error) {
	return start(s, target, storage.CreateDir)
}

// Probe fails as Create would, and leaves nothing. It serves a run that learns its inputs' modes only at its end.
func (s *Set) Probe(target Place) error {
	probe := Set{Inputs: s.Inputs, Replace: s.Replace}
	defer probe.Discard()
	_, err := probe.Create(target)
	return err
}

func start[D storage.Draft](
	s *Set, target Place, create func(storage.Store, string, storage.CreateOptions) (D, error),
) (draft D, err error) {
	if err := s.Check(target); err != nil {
		return draft, err
	}
	draft, err = create(target.Store, target.Path, storage.CreateOptions{Replace: s.Replace, Withhold: s.Withheld(target)})
	switch {
	case err == nil:
		s.drafts = append(s.drafts, draft)
	case errors.Is(err, fs.ErrExist) && !s.Replace:
		err = &ExistsError{target.String()}
	}
	return draft, err
}

// Commit gives the outputs their names, in the order of their creation.
func (s *Set) Commit() error { return storage.CommitAll(s.drafts...) }

// Discard removes what is not committed.
func (s *Set) Discard() {
	for _, draft := range s.drafts {
		draft.Discard()
	}
}

// Collide reports whether two outputs would take one name, or one that of the other's sidecar.
func Collide(a, b Place) bool {
	dirA, baseA := split(a.URL())
	dirB, baseB := split(b.URL())
	isSameDir := dirA == dirB
	if a.isLocal() && b.isLocal() {
		dirA, _ = split(a.Path)
		dirB, _ = split(b.Path)
		infoA, errA := os.Stat(dirA)
		infoB, errB := os.Stat(dirB)
		isSameDir = errA == nil && errB == nil && os.SameFile(infoA, infoB)
	}
	return isSameDir && (slices.Contains([]string{baseA, sidecarOf(baseA)}, baseB) || baseA == sidecarOf(baseB))
}
