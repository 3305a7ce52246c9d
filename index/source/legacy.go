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

// TreeOptions adds to Options what only a Tree needs.
type TreeOptions struct {
	Options
	Salvage bool // passes over a part whose header is damaged
}

// A Tree is a whole source, listed at once, for the index that covers a whole source.
type Tree struct {
	*Source
	URL     string
	Options TreeOptions
	Parts   []*TreePart
	Skipped []TreeSkip
	Losses  []seqfile.Loss // parts with a damaged header, under Salvage

	hasHeaders bool
}

// A TreePart is a Part of a Tree.
type TreePart struct {
	Path  string
	Entry storage.Entry
	IsMap bool

	source *Source
	dir    Dir
	part   Part
	mu     sync.Mutex
	file   *seqfile.File
}

// A TreeSkip is a Skip of a Tree.
type TreeSkip struct{ Path, Reason string }

// ListTree lists a whole source.
func ListTree(store storage.Store, root string, options TreeOptions) (*Tree, error) {
	options.Unfinished, options.Options.Salvage = options.Salvage, options.Salvage
	s, err := New(store, root, options.Options)
	if err != nil {
		return nil, err
	}
	t := &Tree{Source: s, URL: s.URL(), Options: options}
	for step, err := range s.Walk() {
		if err != nil {
			return nil, err
		}
		for _, skip := range step.Skipped {
			t.Skipped = append(t.Skipped, TreeSkip{join(step.Dir.Path, skip.Name), skip.Why()})
		}
		for _, p := range step.Parts {
			entry := p.entry(s.PathOf(step.Dir, p))
			if s.IsLocal() {
				entry.Version = ""
			}
			t.Parts = append(t.Parts,
				&TreePart{Path: join(step.Dir.Path, p.Name), Entry: entry, IsMap: p.IsMap, source: s, dir: step.Dir, part: p})
		}
	}
	slices.SortStableFunc(t.Parts, func(a, b *TreePart) int { return cmp.Compare(a.Path, b.Path) })
	return t, t.needParts()
}

// ReadHeaders opens every part, and moves those of another format to Skipped.
func (t *Tree) ReadHeaders() error {
	if t.hasHeaders {
		return nil
	}
	failures, err := parallel.Collect(parallel.Requests, t.Parts, func(p *TreePart) (error, error) {
		_, err := p.File()
		skip, isSkip := SkipFor(p.part, err)
		isSkip = isSkip && t.IsDir() && (skip.Reason != UnknownCodec || t.Options.Salvage)
		if isSkip || t.Options.Salvage && errors.Is(err, seqfile.ErrDamaged) {
			return err, nil
		}
		return nil, err
	})
	if err != nil {
		return err
	}
	var parts []*TreePart
	for i, p := range t.Parts {
		if failures[i] == nil {
			parts = append(parts, p)
		} else if damage, ok := errors.AsType[*seqfile.DamageError](failures[i]); ok {
			t.Losses = append(t.Losses, seqfile.Loss{DamageError: *damage, End: p.Entry.Size})
		} else {
			t.Skipped = append(t.Skipped, TreeSkip{p.Path, strings.TrimPrefix(failures[i].Error(), p.Name()+": ")})
		}
	}
	t.Parts, t.hasHeaders = parts, len(parts) > 0
	slices.SortFunc(t.Skipped, func(a, b TreeSkip) int { return cmp.Compare(a.Path, b.Path) })
	return t.needParts()
}

// Skip does what ReadHeaders once did for the same listing.
func (t *Tree) Skip(skipped []TreeSkip) {
	paths := map[string]bool{}
	for _, skip := range skipped {
		paths[skip.Path] = true
	}
	t.Parts, t.Skipped = slices.DeleteFunc(t.Parts, func(p *TreePart) bool { return paths[p.Path] }), skipped
}

func (t *Tree) needParts() error {
	switch {
	case len(t.Parts) > 0:
		return nil
	case len(t.Losses) > 0:
		return fmt.Errorf("nothing can be salvaged from %w: %s", seqfile.ErrDamaged, t.Losses[0].Error())
	case len(t.Skipped) > 0:
		return fmt.Errorf("%s: no SequenceFile found; %d skipped, such as %s: %s",
			t.Name(), len(t.Skipped), t.Skipped[0].Path, t.Skipped[0].Reason)
	case len(t.Options.Include) > 0:
		return fmt.Errorf("%s: no SequenceFile matches %s", t.Name(), strings.Join(t.Options.Include, " or "))
	}
	return fmt.Errorf("%s: no SequenceFile found", t.Name())
}

// Files reads the headers, and returns the file of every part.
func (t *Tree) Files() ([]*seqfile.File, error) {
	if err := t.ReadHeaders(); err != nil {
		return nil, err
	}
	files := make([]*seqfile.File, len(t.Parts))
	for i, p := range t.Parts {
		files[i] = p.file
	}
	return files, nil
}

// Size returns the stored size of all parts.
func (t *Tree) Size() (size int64) {
	for _, p := range t.Parts {
		size += p.Entry.Size
	}
	return size
}

// Name returns the part's name for messages.
func (p *TreePart) Name() string { return p.source.NameOf(p.dir, p.part) }

// Dir returns the part's directory below the source.
func (p *TreePart) Dir() string { return path.Dir(p.Path) }

// File returns the part's records.
func (p *TreePart) File() (_ *seqfile.File, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.file == nil {
		p.file, err = p.source.Open(p.dir, p.part)
	}
	return p.file, err
}

// IndexFile opens a MapFile's index.
func (p *TreePart) IndexFile() (*seqfile.File, error) { return p.source.OpenMapIndex(p.dir, p.part) }
