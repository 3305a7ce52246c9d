package view

import (
	"context"
	"path"
	"strings"

	"seqfs/index"
)

// Get visits what by-key/key holds at or below a path, and scans nothing else: the path of each file in the main tree,
// and its bytes as Each gives them. Without withValues it may decode nothing, and give no bytes. Where MapFiles can
// answer through their own indexes, it scans nothing at all.
func (v *View) Get(
	ctx context.Context, key, under string, withValues bool, visit func(path string, piece []byte, starts bool) error,
) error {
	dir, rest, err := v.Index.Root().Descend(ctx, under)
	if err != nil {
		return err
	}
	if !strings.Contains(rest, "/") {
		sought, err := dir.Seek(ctx, key, rest, func(path string, line []byte) error { return visit(path, line, true) })
		if sought {
			return err
		}
	}

	top, err := v.filterByKey(ctx, dir, key, rest)
	if err != nil {
		return err
	}
	defer v.Forget(top.ID, 1)
	return v.Walk(ctx, top.ID, func(_ string, attr Attr) error {
		if !attr.Mode.IsRegular() {
			return nil
		}
		path, err := v.Path(ctx, attr.ID, Unfiltered)
		if err != nil {
			return err
		}
		if !withValues || attr.Size == 0 {
			return visit(path, nil, true)
		}
		return v.Each(ctx, attr.ID, func(piece []byte, starts bool) error { return visit(path, piece, starts) })
	})
}

// filterByKey takes by-key even where a file has that name. Below a path, it leaves the subdirectories alone.
func (v *View) filterByKey(ctx context.Context, dir *index.Dir, key, rest string) (Attr, error) {
	anchor := v.places.of(dir).serial
	byKey := v.take(step{anchor: anchor})
	defer v.hold(byKey, -1)
	sc := v.take(step{parent: byKey, anchor: anchor, kind: byValue, entry: EntryOf(key)})
	defer v.hold(sc, -1)
	return v.Resolve(ctx, sc.id(anchor), path.Clean("/"+rest))
}
