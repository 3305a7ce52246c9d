package index

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"seqfs/index/layout"
	"seqfs/index/source"
)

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
		traits, err := d.traitsOf(&parts[i])
		if err == nil {
			return traits, true
		}
	}
	for _, child := range l.children {
		traits, found := child.traits(ctx)
		if found {
			return traits, true
		}
	}
	return Traits{}, false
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
