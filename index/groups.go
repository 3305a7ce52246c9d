package index

import (
	"cmp"
	"errors"
	"fmt"

	"seqfs/index/blob"
	"seqfs/index/layout"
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

// sizeOf returns the stored size of a header that this update has read, and else 0.
func (t *headerTable) sizeOf(number uint32) int64 {
	if number == 0 {
		return 0
	}
	return t.rows[number-1].Size
}

// settleGroups settles the layout of each group. A part that was scanned under another has to be scanned again.
func (u *update) settleGroups() error {
	for number, parts := range u.sortIntoGroups() {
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

// sortIntoGroups numbers the groups in the order of their first parts, and returns the parts of each.
func (u *update) sortIntoGroups() (members [][]int) {
	bySpec := map[layout.Spec]uint32{}
	byHeader := map[uint32]uint32{} // a spec may hold a long schema, which is dear to hash for every part
	groupOf := func(spec layout.Spec) uint32 {
		if _, found := bySpec[spec]; !found {
			bySpec[spec] = uint32(len(u.groups))
			u.groups, members = append(u.groups, Group{Declared: spec}), append(members, nil)
		}
		return bySpec[spec]
	}
	for i := range u.parts {
		p := &u.parts[i]
		if !p.isShown() {
			continue
		}
		if _, found := byHeader[p.header]; !found {
			byHeader[p.header] = groupOf(u.headers.rows[p.header-1].spec)
		}
		p.group = byHeader[p.header]
		members[p.group] = append(members[p.group], i)
	}
	return members
}

func (u *update) settleGroup(g *Group, parts []int) (*layout.Layout, error) {
	l, err := u.Rules.Layout(g.Declared)
	if err != nil {
		return nil, fmt.Errorf("%s: header: %w", u.Source.NameOf(u.listing.source, *u.parts[parts[0]].Part), err)
	}
	g.Kind = cmp.Or(g.Declared.Kind, u.dir.memory.kinds[g.Declared])
	if g.Kind == "" {
		g.Kind, err = u.guess(l, parts)
		if err != nil {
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
		err := u.takeSample(l, p)
		switch {
		case err == nil:
			sample.Add(*p.notes.sample)
		case errors.Is(err, seqfile.ErrDamaged): // the scan will meet it
			damage = cmp.Or(damage, err)
		default:
			if err := u.passOver(i, err); err != nil {
				return "", err
			}
		}
	}
	if sample.Records == "" && !u.goesOnAfterDamage() {
		return sample.Guess(), damage
	}
	return sample.Guess(), nil
}

// takeSample leaves a sample in a part's notes, unless they have one.
func (u *update) takeSample(l *layout.Layout, p *part) error {
	if p.notes != nil && p.notes.sample != nil {
		return nil
	}
	file, err := u.files.open(u.dir, p.Part)
	if err != nil {
		return err
	}
	sample, err := l.Sample(file)
	if err != nil {
		return err
	}
	p.note().sample = &sample
	return nil
}
