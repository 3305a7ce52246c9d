package index

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"

	"seqfs/index/layout"
	"seqfs/index/tree"
	"seqfs/seqfile"
	"seqfs/seqfile/attrs"
)

// attributesIn returns the attributes that bear on the tree of a part.
func attributesIn(header *seqfile.Header, spec layout.Spec) ([]attrs.Entry, error) {
	if !spec.Packed || spec.Kind == layout.Records {
		return nil, nil
	}
	entries, err := attrs.Decode(header.Metadata[attrs.Key])
	for _, e := range entries {
		if err := layout.CheckDepth([]byte(e.Path)); err != nil {
			return nil, fmt.Errorf("an entry of the header's %s: %w", attrs.Key, err)
		}
	}
	return entries, err
}

// attributesOf does without attributes that are damaged, if the options allow that.
func (w *manifestWriter) attributesOf(p *part) ([]attrs.Entry, error) {
	if !p.isShown() {
		return nil, nil
	}
	row := &w.headers.rows[p.header-1]
	entries, err := attributesIn(&row.Header, row.spec)
	if err == nil {
		return entries, nil
	}
	damage := attrs.Damage(w.Source.NameOf(w.listing.source, *p.Part), err)
	if !w.goesOnAfterDamage() {
		return nil, damage
	}
	if !slices.ContainsFunc(p.losses(), func(l seqfile.Loss) bool { return l.Detail == damage.Detail }) {
		p.note().losses = slices.Insert(p.losses(), 0, seqfile.Loss{DamageError: *damage})
	}
	return nil, nil
}

// Top describes the root, if the source is one archive and pack kept the top directory. Before the first scan it knows
// only what ReadTop has found.
func (x *Index) Top() (info tree.Info, found bool) {
	if s := x.root.Latest(); s != nil {
		return s.top, s.top.Packed
	}
	if top := x.peekedTop.Load(); top != nil {
		return *top, true
	}
	return info, false
}

// ReadTop lets Top answer before the source is scanned, for the price of its header.
func (x *Index) ReadTop(ctx context.Context) error {
	if x.Source.IsDir() || x.root.Latest() != nil {
		return nil
	}
	l, err := x.root.list(ctx)
	if err != nil {
		return err
	}
	for _, p := range x.root.unscannedParts(l) {
		file, err := x.files.open(x.root, &p)
		if err != nil {
			return err
		}
		entries, err := attributesIn(&file.Header, x.Rules.SpecFor(&file.Header))
		if err != nil {
			return err
		}
		var top *attrs.Entry
		for _, e := range entries {
			if e.Path == "" && e.Mode.Type() == fs.ModeDir {
				top = new(attrs.Combine(*cmp.Or(top, &e), e))
				x.peekedTop.Store(&tree.Info{Mode: top.Mode, ModTime: top.ModTime, Packed: true})
			}
		}
	}
	return nil
}
