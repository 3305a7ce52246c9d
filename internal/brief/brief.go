// Package brief says what kinds of parts a source holds, from their headers and first records alone.
package brief

import (
	"errors"
	"path"
	"slices"
	"strings"
	"unicode"

	"seqfs/index/source"
	"seqfs/internal/parallel"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

// A Report describes a source.
type Report struct {
	Kinds   []*Kind // in the order of their first parts
	Skipped []Skip
	Damage  []error // each is the first in a header, or in the records that were read
	Errors  []error // of parts and directories that could not be read
}

// A Skip is a file that is not a part, and the reason.
type Skip struct{ Path, Reason string }

// A Kind is the parts that have one format, and whose values look alike.
type Kind struct {
	Format
	Sample
	Parts int
	Size  int64
}

// A Format is what a header says.
type Format struct {
	Key, Value  writable.Spec
	Compression seqfile.Compression
	Codec       string
}

// A family is the parts of one directory that have one format, and one name but for its digits. Only its first records
// are read, so that a job's thousand parts cost a thousand headers and one block.
type family struct {
	dir, stem string
	Format
}

type survey struct {
	Report
	values   writable.Options
	families map[family]*Kind
}

// Describe reads the header of every part. Nothing stops it: what goes wrong is in the report.
func Describe(src *source.Source) *Report {
	s := &survey{values: src.Options().Values, families: map[family]*Kind{}}
	steps := func(yield func(source.Step, error) bool) {
		for step, err := range src.Walk() {
			for _, skip := range step.Skipped {
				s.skip(step.Dir, skip)
			}
			if !yield(step, err) {
				return
			}
		}
	}
	for batch, err := range src.OpenAll(steps) {
		s.note(err)
		s.sample(s.count(batch))
	}
	s.Kinds = merge(s.Kinds)
	return &s.Report
}

func (s *survey) skip(dir source.Dir, skip source.Skip) {
	s.Skipped = append(s.Skipped, Skip{path.Join(dir.Path, skip.Name), skip.Why()})
}

func (s *survey) note(err error) {
	if errors.Is(err, seqfile.ErrDamaged) {
		s.Damage = append(s.Damage, err)
	} else if err != nil {
		s.Errors = append(s.Errors, err)
	}
}

// A candidate is a family that has no sample yet, and the parts that may give one.
type candidate struct {
	kind  *Kind
	parts []source.Opened
}

// count adds a batch of parts to their families.
func (s *survey) count(batch []source.Opened) (candidates []*candidate) {
	byKind := map[*Kind]*candidate{}
	for _, o := range batch {
		if skip, ok := source.SkipFor(o.Part, o.Err); ok {
			s.skip(o.Dir, skip)
			continue
		}
		if s.note(o.Err); o.Err != nil {
			continue
		}
		kind := s.familyOf(o)
		kind.Parts, kind.Size = kind.Parts+1, kind.Size+o.Part.Size
		if kind.Looks != "" {
			continue
		}
		if byKind[kind] == nil {
			byKind[kind] = &candidate{kind: kind}
			candidates = append(candidates, byKind[kind])
		}
		byKind[kind].parts = append(byKind[kind].parts, o)
	}
	return candidates
}

func (s *survey) familyOf(o source.Opened) *Kind {
	h := &o.File.Header
	f := family{o.Dir.Path, strings.Join(strings.FieldsFunc(o.Part.Name, unicode.IsDigit), ""), Format{}}
	f.Key, f.Value = s.values.Specs(h.KeyClass, h.ValueClass, h.Metadata)
	f.Compression, f.Codec = h.Compression, h.Codec
	if s.families[f] == nil {
		s.families[f] = &Kind{Format: f.Format, Sample: Sample{Part: path.Join(o.Dir.Path, o.Part.Name)}}
		s.Kinds = append(s.Kinds, s.families[f])
	}
	return s.families[f]
}

// sample takes each candidate's sample from the first of its parts that has a record.
func (s *survey) sample(candidates []*candidate) {
	try := func(c *candidate) (problems []error, _ error) {
		for _, o := range c.parts {
			sample, err := sampleOf(o.File, c.kind.Format)
			if problems = append(problems, err); sample.Looks != "" {
				sample.Part = path.Join(o.Dir.Path, o.Part.Name)
				c.kind.Sample = sample
				break
			}
		}
		return problems, nil
	}
	problems, err := parallel.Collect(2*parallel.Cores(), candidates, try)
	for _, problem := range append(slices.Concat(problems...), err) {
		s.note(problem)
	}
}

// merge joins the families that have one format and one look.
func merge(families []*Kind) (kinds []*Kind) {
	type identity struct {
		Format
		looks string
	}
	first := map[identity]*Kind{}
	for _, f := range families {
		id := identity{f.Format, f.Looks}
		if kind := first[id]; kind != nil {
			kind.Parts, kind.Size = kind.Parts+f.Parts, kind.Size+f.Size
		} else {
			first[id], kinds = f, append(kinds, f)
		}
	}
	return kinds
}
