// Package source finds the SequenceFiles in what a user names: one file, a MapFile, or a directory tree of either.
package source

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"seqfs/internal/parallel"
	"seqfs/internal/storage"
	"seqfs/seqfile"
)

// Options chooses among a source's files.
type Options struct {
	// Include keeps only the parts of which the name, the path or a parent directory matches one of these patterns.
	Include []string
	// Salvage takes files that are still being written, and passes over a part whose header is damaged.
	Salvage bool
}

// A Source is a set of parts. It keeps few of them open at a time, however many there are.
type Source struct {
	URL     string
	Root    string // the path that was listed
	Options Options
	Parts   []*Part // in order of path
	Skipped []Skip
	Losses  []seqfile.Loss // parts with a damaged header, under Salvage

	name       string // as the user gave it
	isDir      bool
	files      *filePool
	hasHeaders bool
}

// A Part is one SequenceFile of a source.
type Part struct {
	Path  string         // below the source; for a MapFile, that of its directory
	Entry storage.Entry  // the file with the records
	Index *storage.Entry // a MapFile's index, if it has one
	IsMap bool

	source *Source
	mu     sync.Mutex
	file   *seqfile.File
}

// A Skip is a file that might have been taken for a part, but is not one.
type Skip struct {
	Path   string
	Reason string
}

// ReadHeaders opens every part, and moves those of another format to Skipped.
func (s *Source) ReadHeaders() error {
	if s.hasHeaders {
		return nil
	}
	failures, err := parallel.Collect(parallel.Requests, s.Parts, func(p *Part) (error, error) {
		_, err := p.File()
		if errors.Is(err, storage.ErrChanged) {
			err = cmp.Or(s.otherFormat(p.Entry.Path), err)
		}
		if s.isDir && errors.Is(err, seqfile.ErrFormat) || s.Options.Salvage && errors.Is(err, seqfile.ErrDamaged) {
			return err, nil
		}
		return nil, err
	})
	if err != nil {
		return err
	}
	var parts []*Part
	for i, p := range s.Parts {
		if failures[i] == nil {
			parts = append(parts, p)
		} else if damage, ok := errors.AsType[*seqfile.DamageError](failures[i]); ok {
			s.Losses = append(s.Losses, seqfile.Loss{DamageError: *damage, End: p.Entry.Size})
		} else {
			s.Skipped = append(s.Skipped, Skip{p.Path, strings.TrimPrefix(failures[i].Error(), p.Name()+": ")})
		}
	}
	s.Parts, s.hasHeaders = parts, len(parts) > 0
	slices.SortFunc(s.Skipped, func(a, b Skip) int { return cmp.Compare(a.Path, b.Path) })
	return s.needParts()
}

// otherFormat returns ErrFormat if a file that keeps changing is no SequenceFile, such as a log beside the parts.
func (s *Source) otherFormat(path string) error {
	const attempts = 10
	for range attempts {
		file, err := s.Store().Stat(path)
		if err == nil {
			_, err = s.open(file)
		}
		if errors.Is(err, seqfile.ErrFormat) {
			return err
		} else if !errors.Is(err, storage.ErrChanged) {
			break
		}
	}
	return nil
}

// Skip does what ReadHeaders once did for the same listing, given the Skipped that it left, and opens no file.
func (s *Source) Skip(skipped []Skip) {
	paths := map[string]bool{}
	for _, skip := range skipped {
		paths[skip.Path] = true
	}
	s.Parts, s.Skipped = slices.DeleteFunc(s.Parts, func(p *Part) bool { return paths[p.Path] }), skipped
}

func (s *Source) needParts() error {
	switch {
	case len(s.Parts) > 0:
		return nil
	case len(s.Losses) > 0:
		return fmt.Errorf("nothing can be salvaged from %w: %s", seqfile.ErrDamaged, s.Losses[0].Error())
	case len(s.Skipped) > 0:
		return fmt.Errorf("%s: no SequenceFile found; %d skipped, such as %s: %s",
			s.name, len(s.Skipped), s.Skipped[0].Path, s.Skipped[0].Reason)
	case len(s.Options.Include) > 0:
		return fmt.Errorf("%s: no SequenceFile matches %s", s.name, strings.Join(s.Options.Include, " or "))
	}
	return fmt.Errorf("%s: no SequenceFile found", s.name)
}

// Files reads the headers, and returns the file of every part.
func (s *Source) Files() ([]*seqfile.File, error) {
	if err := s.ReadHeaders(); err != nil {
		return nil, err
	}
	files := make([]*seqfile.File, len(s.Parts))
	for i, p := range s.Parts {
		files[i] = p.file
	}
	return files, nil
}

// Size returns the stored size of all parts.
func (s *Source) Size() (size int64) {
	for _, p := range s.Parts {
		size += p.Entry.Size
	}
	return size
}

// Reader reads any file of the source's store, within the source's budget of open files.
func (s *Source) Reader(file storage.Entry) Reader { return Reader{s.files, file} }

// Store returns the store that holds the source.
func (s *Source) Store() storage.Store { return s.files.store }

// Close closes the files that are open.
func (s *Source) Close() { s.files.close() }

// Name returns the part's name for messages.
func (p *Part) Name() string { return p.source.nameOf(p.Entry) }

func (s *Source) nameOf(file storage.Entry) string {
	if s.Store() == storage.Local {
		return file.Path // as short as the user typed it
	}
	return s.Store().URL(file.Path)
}

// Dir returns the part's directory below the source, or "." if it has none.
func (p *Part) Dir() string { return path.Dir(p.Path) }

// File returns the part's records. The first call that succeeds reads the header.
func (p *Part) File() (_ *seqfile.File, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.file == nil {
		p.file, err = p.source.open(p.Entry)
	}
	return p.file, err
}

// IndexFile opens a MapFile's index. It returns nil if the part has none.
func (p *Part) IndexFile() (*seqfile.File, error) {
	if p.Index == nil {
		return nil, nil
	}
	return p.source.open(*p.Index)
}

func (s *Source) open(file storage.Entry) (*seqfile.File, error) {
	return seqfile.NewFile(s.nameOf(file), s.Reader(file), file.Size)
}
