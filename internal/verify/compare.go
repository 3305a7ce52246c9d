package verify

import (
	"crypto/md5"
	"errors"
	"io"
	"iter"
	"maps"
	"slices"

	"seqfs/internal/parallel"
	"seqfs/internal/storage"
	"seqfs/seqfile"
)

// A File is one packed file.
type File struct {
	// Names are the paths under which a manifest may list it, the usual one first.
	Names []string
	// Copy writes its content. It is called on any goroutine.
	Copy func(io.Writer) error
}

// A Verdict says how a file compares with a manifest.
type Verdict string

// The verdicts.
const (
	Matches    Verdict = "matches"
	Changed    Verdict = "changed"
	Unreadable Verdict = "unreadable" // damage in the archive touches it
	Extra      Verdict = "extra"      // in the archive, but not listed
	Missing    Verdict = "missing"    // listed, but not in the archive
)

// Compare digests the listed files on all cores. It reports a verdict for every file, in order, and then for every
// listed name that no file has.
func (m Manifest) Compare(files iter.Seq2[File, error], report func(name string, verdict Verdict)) error {
	unseen := maps.Clone(m)
	for j, err := range parallel.Map(parallel.Cores(), files, m.judge, nil) {
		if err != nil {
			return err
		}
		delete(unseen, j.name)
		report(j.name, j.verdict)
	}
	for _, name := range slices.Sorted(maps.Keys(unseen)) {
		report(name, Missing)
	}
	return nil
}

type judgement struct {
	name    string
	verdict Verdict
}

func (m Manifest) judge(f File) (judgement, error) {
	for _, name := range f.Names {
		want, listed := m[name]
		if !listed {
			continue
		}
		digest := md5.New()
		switch err := f.Copy(digest); {
		case errors.Is(err, seqfile.ErrDamaged) || errors.Is(err, storage.ErrChanged):
			return judgement{name, Unreadable}, nil
		case err != nil:
			return judgement{}, err
		case Digest(digest.Sum(nil)) != want:
			return judgement{name, Changed}, nil
		}
		return judgement{name, Matches}, nil
	}
	return judgement{f.Names[0], Extra}, nil
}
