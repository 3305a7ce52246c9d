package view

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"syscall"
)

// maxLinks is how many symbolic links one path may lead through, as on Linux.
const maxLinks = 40

var errLeavesTree = fmt.Errorf("%w: a link leads out of the tree", ErrNotFound)

// Target returns what a symbolic link points to.
func (v *View) Target(ctx context.Context, link ID) (target string, err error) {
	err = v.at(ctx, link, func(s *site) error {
		if s.Tree.IsDir(s.node) || s.Tree.Info(s.node).Mode.Type() != fs.ModeSymlink {
			return syscall.EINVAL
		}
		target = s.Tree.Target(s.node)
		return nil
	})
	return target, err
}

// Resolve finds a slash-separated path below a directory, as Lookup finds a name. It follows the symbolic links on the
// way, but not one at the end, and none that leads out of the tree.
func (v *View) Resolve(ctx context.Context, dir ID, path string) (Attr, error) {
	attr, err := v.Stat(ctx, dir)
	if err != nil {
		return Attr{}, err
	}
	v.Hold(dir)
	return (&resolver{View: v, ctx: ctx}).descend(attr, path)
}

// Follow is like Resolve, but also follows a link at the end.
func (v *View) Follow(ctx context.Context, dir ID, path string) (Attr, error) {
	return v.Resolve(ctx, dir, path+"/.")
}

// A resolver's methods each give up the hold on the Attr that they take, and have one on the Attr that they return.
type resolver struct {
	*View
	ctx   context.Context
	links int
}

func (r *resolver) descend(attr Attr, path string) (_ Attr, err error) {
	for name := range strings.SplitSeq(path, "/") {
		if attr.Mode.Type() == fs.ModeSymlink {
			if attr, err = r.follow(attr); err != nil {
				return Attr{}, err
			}
		}
		switch from := attr.ID; {
		case name == ".." && r.links > 0 && attr.Mode.IsDir():
			attr, err = r.ascend(attr)
		case name != "" && name != ".":
			attr, err = r.Lookup(r.ctx, from, name)
			r.Forget(from, 1)
		}
		if err != nil {
			return Attr{}, err
		}
	}
	return attr, nil
}

func (r *resolver) follow(link Attr) (Attr, error) {
	target, err := r.Target(r.ctx, link.ID)
	switch r.links++; {
	case err != nil:
	case r.links > maxLinks:
		err = syscall.ELOOP
	case path.IsAbs(target):
		err = errLeavesTree
	}
	if err != nil {
		r.Forget(link.ID, 1)
		return Attr{}, err
	}
	dir, err := r.ascend(link)
	if err != nil {
		return Attr{}, err
	}
	return r.descend(dir, target+"/.")
}

func (r *resolver) ascend(from Attr) (Attr, error) {
	defer r.Forget(from.ID, 1)
	if from.ID == Root {
		return Attr{}, errLeavesTree
	}
	parent, err := r.Parent(r.ctx, from.ID)
	if err != nil {
		return Attr{}, err
	}
	attr, err := r.Stat(r.ctx, parent)
	if err == nil {
		r.Hold(parent)
	}
	return attr, err
}
