package index

import (
	"slices"

	"seqfs/index/layout"
	"seqfs/index/source"
	"seqfs/internal/sorter"
	"seqfs/seqfile"
)

// newBuilder returns a builder to be released.
func newBuilder(fingerprint [32]byte) *builder {
	b := &builder{partNumbers: map[*seqfile.File]int{}, postings: sorter.New(), paths: new(pathSet)}
	b.Fingerprint = fingerprint
	return b
}

// build scans a source and lays out its tree, after which the index can be written.
func (b *builder) build(src *source.Tree, options Options) error {
	files, err := src.Files()
	if err != nil {
		return err
	}
	b.parts, b.Skipped, b.Losses = src.Parts, src.Skipped, slices.Clone(src.Losses)
	for i, f := range files {
		b.partNumbers[f] = i
	}
	if b.Groups, b.PartGroups, err = findGroups(src, files, options.Layout); err != nil {
		return err
	}
	if b.layouts, err = layoutsOf(b.Groups); err != nil {
		return err
	}
	b.paths.prefixes, b.samplePaths = make([][]byte, len(b.Groups)), make([][]byte, len(b.Groups))
	if err := b.scan(files, src.Options.Salvage, options.Progress); err != nil {
		return err
	}

	for i := range b.Groups {
		if g := &b.Groups[i]; g.Spec.ExactPrefix {
			g.Prefix, b.paths.prefixes[i] = g.Spec.StripPrefix, nil
		} else {
			g.Prefix = string(layout.StoredPrefix(b.samplePaths[i], b.paths.prefixes[i]))
		}
	}
	if err := b.tree.build(b.paths, b.Groups); err != nil {
		return err
	}
	b.tree.arrange(b.spans.Items)
	b.Files = int64(b.paths.count())
	return nil
}
