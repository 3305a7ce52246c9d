package extract

import (
	"context"
	"io"
	"io/fs"
	"iter"
	"path"
	"slices"
	"strings"

	"seqfs/fusefs/view"
)

// Select returns the tree of what lies at or below tops in a view.
func Select(ctx context.Context, v *view.View, tops []view.ID) Tree { return selection{ctx, v, tops} }

type selection struct {
	ctx  context.Context
	view *view.View
	tops []view.ID
}

func (s selection) Copy(w io.Writer, file Node) error { return s.view.Copy(s.ctx, w, view.ID(file.ID)) }

func (s selection) Nodes() iter.Seq2[Node, error] {
	return func(yield func(Node, error) bool) {
		tops, err := s.outermost()
		// The names in a directory tell of all the parts that were scanned for it.
		var withheld fs.FileMode
		for _, snapshot := range s.view.Index.Root().Summary().Snapshots {
			withheld |= snapshot.Withheld()
		}
		stopped := false
		visit := func(name string, attr view.Attr) error {
			node := Node{ID: uint64(attr.ID), Path: name, Mode: attr.Mode, Size: attr.Size, ModTime: attr.ModTime}
			node.Packed, node.Withheld = attr.Packed, attr.Withheld
			var err error
			switch {
			case attr.Mode.IsDir() && !attr.Packed:
				node.Withheld = withheld
			case attr.Mode.Type() == fs.ModeSymlink:
				node.Target, err = s.view.Target(s.ctx, attr.ID)
			}
			if err != nil {
				return err
			}
			if stopped = !yield(node, nil); stopped {
				return fs.SkipAll
			}
			return nil
		}
		entered := map[string]bool{}
		for i := 0; i < len(tops) && err == nil && !stopped; i++ {
			if err = s.enterAbove(tops[i], entered, visit); err == nil {
				err = s.view.Walk(s.ctx, tops[i].id, visit)
			}
		}
		if err != nil && !stopped {
			yield(Node{}, err)
		}
	}
}

type top struct {
	id   view.ID
	path string
}

// outermost scans the tops, and returns those that lie at or below no other.
func (s selection) outermost() (tops []top, err error) {
	byPath := map[string]bool{}
	for _, id := range s.tops {
		name, err := s.view.Path(s.ctx, id, view.AsPacked)
		if err != nil {
			return nil, err
		}
		if !byPath[name] {
			byPath[name], tops = true, append(tops, top{id, name})
		}
		s.view.ScanAhead(s.ctx, id)
	}
	return slices.DeleteFunc(tops, func(t top) bool {
		for name := t.path; name != ""; {
			if name = parentOf(name); byPath[name] {
				return true
			}
		}
		return false
	}), nil
}

func parentOf(name string) string {
	dir, _ := path.Split(name)
	return strings.TrimSuffix(dir, "/")
}

// enterAbove visits the directories above t that have not been entered, from the top down.
func (s selection) enterAbove(t top, entered map[string]bool, visit func(string, view.Attr) error) error {
	name := parentOf(t.path)
	if t.path == "" || entered[name] {
		return nil
	}
	entered[name] = true
	id, err := s.view.Parent(s.ctx, t.id)
	if err != nil {
		return err
	}
	if err := s.enterAbove(top{id, name}, entered, visit); err != nil {
		return err
	}
	attr, err := s.view.Stat(s.ctx, id)
	if err != nil {
		return err
	}
	return visit(name, attr)
}
