package index

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"

	"seqfs/index/layout"
	"seqfs/index/source"
	"seqfs/seqfile/mapfile"
)

var errNeedsIndex = errors.New("only an index can tell")

// A seekable is a MapFile whose records are the lines of one file.
type seekable struct {
	dir    source.Dir
	part   source.Part
	layout *layout.Layout
}

// Seek answers a key query on one MapFile through its own index, with no scan. It visits what by-key/key holds at or
// below a directory, or in the file of one name there: the path of each record's file, and its line. It reports false,
// having visited nothing, if only an index can tell. That includes a miss, and so a query on several MapFiles: the
// writer may have had an order of its own, so every such query would have to read all the keys.
func (d *Dir) Seek(
	ctx context.Context, key, name string, visit func(path string, line []byte) error,
) (answered bool, err error) {
	if name == "" {
		d, name = d.onlyPart(ctx)
	}
	if name == "" || d.index.salvages() {
		return false, nil
	}
	found, err := d.seekables(ctx)
	if err != nil || len(found) == 0 {
		return false, nil //nolint:nilerr // a scan will meet the same error, and say more
	}
	if i := slices.IndexFunc(found, func(s seekable) bool { return s.part.Name == name }); i >= 0 {
		return d.index.seek(found[i], key, visit)
	}
	return true, nil
}

// onlyPart names the one part at or below a directory. The name is empty if there are more or none, or on any error.
func (d *Dir) onlyPart(ctx context.Context) (holder *Dir, name string) {
	for {
		l, err := d.list(ctx)
		if err != nil || len(l.skipped) > 0 || d.Name != d.PackedName() {
			return d, ""
		}
		switch parts := d.unscannedParts(l); {
		case len(parts) == 1 && len(l.children) == 0:
			return d, parts[0].Name
		case l.hasParts() || len(l.children) != 1:
			return d, ""
		}
		d = l.children[0]
	}
}

func (d *Dir) seekables(ctx context.Context) (found []seekable, err error) {
	l, err := d.list(ctx)
	if err != nil {
		return nil, err
	}
	parts, taken := d.unscannedParts(l), d.takenNames(l)
	needsIndex := func(p source.Part) bool {
		return !p.IsMap || d.index.nameOfFile(&p) != p.Name || slices.Contains(taken, p.Name)
	}
	isIndexed := l.hasParts() && parts == nil
	if isIndexed || len(l.skipped) > 0 || d.Name != d.PackedName() || slices.ContainsFunc(parts, needsIndex) {
		return nil, errNeedsIndex
	}
	u := &update{Index: d.index, dir: d, listing: l, prior: d.emptySnapshot()}
	u.matchParts(parts)
	if err := errors.Join(u.openParts(), u.settleGroups()); err != nil {
		return nil, err
	}
	for _, p := range u.parts {
		if !p.isShown() || !u.layouts[p.group].CanSerializeKeys() {
			return nil, errNeedsIndex
		}
		found = append(found, seekable{l.source, *p.Part, u.layouts[p.group]})
	}
	return found, nil
}

func (x *Index) seek(s seekable, key string, visit func(path string, line []byte) error) (answered bool, err error) {
	serialized, ok := s.layout.SerializeKey(key)
	if !ok {
		return true, nil
	}
	data, err := x.Source.Open(s.dir, s.part)
	if err != nil {
		return true, err
	}
	mapIndex, _ := x.Source.OpenMapIndex(s.dir, s.part) // one that cannot be read leads nowhere
	if leads, err := mapfile.Leads(data, mapIndex, serialized); err != nil || !leads {
		return err != nil, err
	}
	var line []byte
	for record, err := range mapfile.Find(data, mapIndex, serialized) {
		if err != nil {
			return true, err
		}
		if line, err = s.layout.ValueType.AppendRaw(line[:0], record.Value); err != nil {
			return true, fmt.Errorf("%s: a record at offset %d: value: %w", data.Name, record.Offset, err)
		}
		if err := visit(path.Join(s.dir.Path, s.part.Name), append(line, '\n')); err != nil {
			return true, err
		}
	}
	return true, nil
}
