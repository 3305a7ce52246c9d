package index

import (
	"bytes"

	"seqfs/index/layout"
	"seqfs/internal/scratch"
	"seqfs/seqfile"
)

// A placement says where one block's records go. Workers make them side by side, and the builder takes them in order.
type placement struct {
	layout   *layout.Layout
	block    *seqfile.Block
	pageSize uint32

	runs  scratch.Slice[run]
	paths scratch.Buffer // the runs' clean paths
	hits  scratch.Slice[hit]
	keys  scratch.Buffer // the hits' key names

	lastPath []byte // as stored
}

// A run is neighbouring records of one file.
type run struct {
	pathEnd int
	layout.Range
}

// A hit is a range that belongs under a key.
type hit struct {
	keyEnd int
	run    int
	layout.Range
}

func place(l *layout.Layout, block *seqfile.Block) (p *placement, err error) {
	p = &placement{layout: l, block: block}
	if err = p.hits.Grow(block.Len()); err == nil {
		p.pageSize, err = l.Place(block, p)
	}
	if err != nil {
		p.Release()
		return nil, err
	}
	return p, nil
}

func (p *placement) File(path []byte, r layout.Range) (err error) {
	if runs := p.runs.Items; len(runs) > 0 && p.layout.Kind != layout.Files && bytes.Equal(path, p.lastPath) {
		runs[len(runs)-1].End = r.End
		return nil
	}
	p.lastPath = append(p.lastPath[:0], path...)
	if err := p.paths.Grow(len(path)); err != nil {
		return err
	}
	if p.paths.Items, err = p.layout.AppendCleanPath(p.paths.Items, path); err != nil {
		return err
	}
	return p.runs.Add(run{len(p.paths.Items), r})
}

func (p *placement) Key(key []byte, r layout.Range) error {
	if err := p.keys.Grow(maxKeyNameSize(key)); err != nil {
		return err
	}
	p.keys.Items = appendKeyName(p.keys.Items, key)
	return p.hits.Add(hit{len(p.keys.Items), len(p.runs.Items) - 1, r})
}

func (p *placement) Release() {
	p.runs.Release()
	p.paths.Release()
	p.hits.Release()
	p.keys.Release()
}
