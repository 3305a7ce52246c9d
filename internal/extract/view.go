package extract

import (
	"io"
	"io/fs"
	"iter"
	"path"

	"seqfs/fusefs/view"
)

// Select returns the tree of what lies at or below tops in a view.
func Select(v *view.View, tops []view.ID) Tree {
	s := selection{view: v, tops: v.Outermost(tops)}
	for _, part := range v.Index.Source.Parts {
		s.withheld |= part.Entry.Withheld
	}
	return s
}

type selection struct {
	view     *view.View
	tops     []view.ID
	withheld fs.FileMode
}

func (s selection) Copy(w io.Writer, file Node) error { return s.view.Copy(w, view.ID(file.ID)) }

func (s selection) Nodes() iter.Seq2[Node, error] {
	return func(yield func(Node, error) bool) {
		seen := map[string]bool{".": true}
		var enter func(dir string, like Node) bool
		enter = func(dir string, like Node) bool {
			if seen[dir] {
				return true
			}
			seen[dir] = true
			like.Path, like.Mode = dir, fs.ModeDir
			return enter(path.Dir(dir), like) && yield(like, nil)
		}
		if !yield(Node{Mode: fs.ModeDir, Withheld: s.withheld}, nil) {
			return
		}
		for _, top := range s.tops {
			for name, id := range s.view.Walk(top) {
				attr := s.view.Stat(id)
				node := Node{ID: uint64(id), Path: name, Size: attr.Size, ModTime: attr.ModTime, Withheld: s.withheld}
				if !enter(path.Dir(name), node) || !yield(node, nil) {
					return
				}
			}
		}
	}
}
