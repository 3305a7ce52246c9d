package merge

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"seqfs/index/source"
	"seqfs/seqfile"
	"seqfs/seqfile/attrs"
	"seqfs/seqfile/codec"
	"seqfs/seqfile/writable"
)

// A group is the inputs of one archive, or of the parts of one directory.
type group struct {
	dir    string
	inputs []*inputs
	// header starts as the first input's, less its attributes, and keeps the metadata that all share.
	header     seqfile.Header
	first      string // the name of the first input
	firstCodec string // empty without compression
	attributes attributes
}

// inputs are parts of one source. They are kept without their headers, which may be large.
type inputs struct {
	source *source.Source
	steps  []source.Step
}

func (in *inputs) each(yield func(source.Step, error) bool) {
	for _, step := range in.steps {
		if !yield(step, nil) {
			return
		}
	}
}

func (g *group) keyType() *writable.Type { return writable.ForClass(g.header.KeyClass) }

func (g *group) holdsWholeFiles() bool { return g.header.Metadata[seqfile.MetaLayout] == "files" }

// eachBatch opens the inputs in order, a few at a time.
func (g *group) eachBatch(visit func(*source.Source, []source.Opened) error) error {
	for _, in := range g.inputs {
		for batch, err := range in.source.OpenAll(in.each) {
			for _, opened := range batch {
				err = cmp.Or(err, opened.Err)
			}
			if err != nil {
				return err
			}
			if err := visit(in.source, batch); err != nil {
				return err
			}
		}
	}
	return nil
}

// survey reads every header, and settles the groups and the headers of their outputs.
func (m *merger) survey() error {
	for _, src := range m.Sources {
		if err := m.surveySource(src); err != nil {
			return err
		}
	}
	if len(m.groups) == 0 {
		return errors.New("no SequenceFile found")
	}
	for _, g := range m.groups {
		if err := m.settleHeader(g); err != nil {
			return err
		}
	}
	return nil
}

func (m *merger) surveySource(src *source.Source) error {
	if src.IsMarker() {
		return nil
	}
	var ruined error
	skipped := func(d source.Dir, skip source.Skip) {
		if skip.Reason == source.Ruined && !src.Options().Salvage {
			ruined = cmp.Or[error](ruined, &seqfile.DamageError{
				Part: src.NameOf(d, source.Part{File: skip.Name}), Cause: seqfile.Corrupt, Detail: skip.Why(),
			})
		} else if m.Skipped != nil {
			m.Skipped(d, skip)
		}
	}
	for batch, err := range src.Readable(source.Hooks{Skipped: skipped, Lost: m.lose}) {
		if err != nil {
			return err
		}
		for _, opened := range batch {
			if err := m.addInput(src, opened); err != nil {
				return err
			}
		}
	}
	return ruined
}

func (m *merger) addInput(src *source.Source, o source.Opened) error {
	g := m.groupFor(o)
	if err := m.checkAlike(g, o.File); err != nil {
		return err
	}
	h := &o.File.Header
	maps.DeleteFunc(g.header.Metadata, func(name, value string) bool {
		other, found := h.Metadata[name]
		return !found || other != value
	})
	if h.Compression != g.header.Compression {
		g.header.Compression = seqfile.PerBlock
	}
	if err := g.attributes.add(h.Metadata[attrs.Key]); err != nil && !src.Options().Salvage {
		return fmt.Errorf("%s: %w", o.File.Name, err)
	} else if err != nil {
		m.warn(fmt.Errorf("%s: leaving out its times, modes and links: %w", o.File.Name, err))
	}

	if len(g.inputs) == 0 || g.inputs[len(g.inputs)-1].source != src {
		g.inputs = append(g.inputs, &inputs{source: src})
	}
	in := g.inputs[len(g.inputs)-1]
	if len(in.steps) == 0 || in.steps[len(in.steps)-1].Dir != o.Dir {
		in.steps = append(in.steps, source.Step{Dir: o.Dir})
	}
	step := &in.steps[len(in.steps)-1]
	step.Parts = append(step.Parts, o.Part)
	m.set.Withhold(o.Part.Withheld)
	m.Before.Parts, m.Before.Bytes = m.Before.Parts+1, m.Before.Bytes+o.Part.Size
	return nil
}

func (m *merger) groupFor(o source.Opened) *group {
	dir := "."
	if m.PartSize > 0 {
		dir = o.Dir.Path
	}
	if g := m.byDir[dir]; g != nil {
		return g
	}
	h := o.File.Header
	g := &group{dir: dir, first: o.File.Name, firstCodec: codecName(&h), header: seqfile.Header{
		KeyClass: writableClass(h.KeyClass), ValueClass: writableClass(h.ValueClass), Compression: h.Compression,
		Metadata: map[string]string{},
	}}
	maps.Copy(g.header.Metadata, h.Metadata)
	delete(g.header.Metadata, attrs.Key)
	m.groups, m.byDir[dir] = append(m.groups, g), g
	for ; dir != "."; dir = path.Dir(dir) {
		m.dirs[dir] = true
	}
	return g
}

// writableClass names the class that old Impala leaves out for its empty keys.
func writableClass(class string) string { return cmp.Or(class, writable.NullClass) }

func codecName(h *seqfile.Header) string {
	c, err := codec.ForClass(h.Codec)
	if err != nil {
		return "" // the file is open, so it has no codec
	}
	return c.Name
}

// checkAlike fails unless a file's records mean the same under the group's header as under its own.
func (m *merger) checkAlike(g *group, f *seqfile.File) error {
	differ := func(what, first, other string) error {
		return fmt.Errorf("%s and %s differ in %s: %.200q and %.200q", g.first, f.Name, what, first, other)
	}
	full := func(class string) string { return writable.ForClass(writableClass(class)).Class() }
	if first, other := full(g.header.KeyClass), full(f.Header.KeyClass); first != other {
		return differ("key class", first, other)
	}
	if first, other := full(g.header.ValueClass), full(f.Header.ValueClass); first != other {
		return differ("value class", first, other)
	}
	for _, name := range slices.Concat(meaningful(g.header.Metadata), meaningful(f.Header.Metadata)) {
		if first, other := g.header.Metadata[name], f.Header.Metadata[name]; first != other {
			return differ(name, first, other)
		}
	}
	if other := codecName(&f.Header); other != g.firstCodec && m.keepsCodec() {
		return fmt.Errorf("%w: %w", differ("codec", cmp.Or(g.firstCodec, "none"), cmp.Or(other, "none")), ErrCodec)
	}
	return nil
}

// meaningful returns the names of the metadata that says how to read records: layouts and schemas.
func meaningful(metadata map[string]string) (names []string) {
	for name := range metadata {
		isAvro := strings.HasPrefix(name, "avro.") && strings.HasSuffix(name, ".schema")
		if isAvro || strings.HasPrefix(name, "seqfs.") && name != attrs.Key {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// ErrCodec means that the inputs' codec cannot be kept, and the job has to name one.
var ErrCodec = errors.New("the output needs a codec")

func (m *merger) keepsCodec() bool {
	return !m.SetCodec && (!m.SetCompression || m.Format.Compression != seqfile.None)
}

func (m *merger) settleHeader(g *group) error {
	h := &g.header
	if m.SetCompression {
		h.Compression = m.Format.Compression
	} else if m.SetCodec && h.Compression == seqfile.None {
		h.Compression = seqfile.PerBlock
	}
	switch {
	case h.Compression == seqfile.None:
	case m.SetCodec:
		h.Codec = m.Format.Codec
	default:
		c, err := codec.ForName(cmp.Or(g.firstCodec, codec.Default.Name))
		if err != nil {
			return fmt.Errorf("%s has %s, which seqfs cannot write: %w", g.first, g.firstCodec, ErrCodec)
		}
		h.Codec = c.Class
	}
	maps.Copy(h.Metadata, m.Format.Metadata)
	return nil
}
