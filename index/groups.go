package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"seqfs/index/blob"
	"seqfs/index/layout"
	"seqfs/index/source"
	"seqfs/seqfile"
)

// A headerTable numbers distinct headers, from 1.
type headerTable struct {
	rows    []headerRow
	numbers map[string]uint32 // by stored form
}

type headerRow struct {
	seqfile.Header
	spec layout.Spec
}

func storedForm(h *seqfile.Header) string {
	return string(blob.AppendFields(nil, func(f *blob.Fields) { headerFields(h, f) }))
}

func (t *headerTable) load(s *Snapshot, rules *layout.Rules) {
	t.numbers = map[string]uint32{}
	for i, header := range s.headers() {
		blob.Check(t.add(&header, rules) == uint32(i+1))
	}
}

func (t *headerTable) add(h *seqfile.Header, rules *layout.Rules) uint32 {
	stored := storedForm(h)
	if t.numbers[stored] == 0 {
		t.rows = append(t.rows, headerRow{*h, rules.SpecFor(h)})
		t.numbers[stored] = uint32(len(t.rows))
	}
	return t.numbers[stored]
}

// settleGroups sorts the parts into groups, and settles each group's layout. A part that was scanned under another
// has to be scanned again.
func (u *update) settleGroups() error {
	numbers, byHeader := map[layout.Spec]int{}, make([]int, len(u.headers.rows)+1) // both from 1
	var members [][]int
	for i := range u.parts {
		p := &u.parts[i]
		if !p.isShown() {
			continue
		}
		if byHeader[p.header] == 0 {
			spec := u.headers.rows[p.header-1].spec
			if numbers[spec] == 0 {
				u.groups, members = append(u.groups, Group{Declared: spec}), append(members, nil)
				numbers[spec] = len(u.groups)
			}
			byHeader[p.header] = numbers[spec]
		}
		p.group = uint32(byHeader[p.header] - 1)
		members[p.group] = append(members[p.group], i)
	}

	for number, parts := range members {
		g := &u.groups[number]
		l, err := u.settleGroup(g, parts)
		if err != nil {
			return err
		}
		u.layouts = append(u.layouts, l)
		for _, i := range parts {
			if state := u.states[i]; state.work != scanWhole && state.kind != g.Kind && u.parts[i].isShown() {
				u.startOver(i)
			}
		}
	}
	return nil
}

func (u *update) settleGroup(g *Group, parts []int) (*layout.Layout, error) {
	l, err := u.Rules.Layout(g.Declared)
	if err != nil {
		return nil, fmt.Errorf("%s: header: %w", u.Source.NameOf(u.listing.source, *u.parts[parts[0]].Part), err)
	}
	g.Kind = cmp.Or(g.Declared.Kind, u.dir.memory.kinds[g.Declared])
	if g.Kind == "" {
		if g.Kind, err = u.guess(l, parts); err != nil {
			return nil, err
		}
	}
	return u.Rules.Layout(g.Spec())
}

// guess opens only those of a group's first parts that no earlier guess has looked at.
func (u *update) guess(l *layout.Layout, parts []int) (layout.Kind, error) {
	var sample layout.Sample
	var damage error
	for _, i := range parts {
		p := &u.parts[i]
		if sample.Full() {
			if p.notes != nil {
				p.notes.sample = nil
			}
			continue
		}
		if p.note().sample == nil {
			own, err := u.sample(l, p)
			if errors.Is(err, seqfile.ErrDamaged) {
				damage = cmp.Or(damage, err)
				continue
			} else if err != nil {
				if err := u.passOver(i, err); err != nil {
					return "", err
				}
				continue
			}
			p.notes.sample = &own
		}
		sample.Add(*p.notes.sample)
	}
	if sample.Records == "" && !u.goesOnAfterDamage() {
		return sample.Guess(), damage
	}
	return sample.Guess(), nil
}

func (u *update) sample(l *layout.Layout, p *part) (layout.Sample, error) {
	file, err := u.files.open(u.dir, p.Part)
	if err != nil {
		return layout.Sample{}, err
	}
	return l.Sample(file)
}

// Traits say which look-ups are worth listing.
type Traits struct {
	KeysArePaths bool // by-key can tell nothing that the tree does not
	HasTimes     bool
}

// Traits describes the source by its first directory that has parts, so that lazy and eager trees agree. It scans
// nothing: of a directory that has not been scanned, it looks at the first records.
func (x *Index) Traits(ctx context.Context) (traits Traits, found bool, err error) {
	traits, found = x.root.traits(ctx)
	traits.KeysArePaths = traits.KeysArePaths && x.Rules.StoredKeys()
	traits.HasTimes = traits.HasTimes || x.options.Layout.Time != ""
	return traits, found, ctx.Err()
}

// traits passes over what cannot be read, which fails when it is looked into.
func (d *Dir) traits(ctx context.Context) (traits Traits, found bool) {
	l, err := d.list(ctx)
	if err != nil {
		return traits, false
	}
	parts := d.unscannedParts(l)
	if s := d.snapshot.Load(); s != nil && s.Records > 0 {
		hasKeys := slices.ContainsFunc(s.Groups, func(g Group) bool { return g.Kind != layout.Files })
		return Traits{KeysArePaths: !hasKeys, HasTimes: s.Timed > 0}, true
	}
	for i := 0; i < len(parts) && ctx.Err() == nil; i++ {
		if traits, err = d.traitsOf(&parts[i]); err == nil {
			return traits, true
		}
	}
	for _, child := range l.children {
		if traits, found = child.traits(ctx); found {
			break
		}
	}
	return traits, found
}

func (d *Dir) traitsOf(p *source.Part) (Traits, error) {
	file, err := d.index.files.open(d, p)
	if err != nil {
		return Traits{}, err
	}
	l, err := d.index.Rules.Layout(d.index.Rules.SpecFor(&file.Header))
	if err != nil {
		return Traits{}, err
	}
	sample, err := l.Sample(file)
	if err == nil && sample.Records == "" {
		err = errors.New("no records")
	}
	return Traits{cmp.Or(l.Kind, sample.Guess()) == layout.Files, sample.HasTimes()}, err
}
