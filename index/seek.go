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

// Seek answers a key query on MapFiles through their own indexes, with no scan. It visits what by-key/key holds at or
// below a directory, or in the file of one name there: the path of each record's file, and its line. It reports false,
// having visited nothing, if only an index can tell: when a part is no MapFile, or paths or keys depend on the records.
func (d *Dir) Seek(
	ctx context.Context, key, name string, visit func(path string, line []byte) error,
) (answered bool, err error) {
	x := d.index
	if x.salvages() {
		return false, nil
	}
	var found []seekable
	if name == "" {
		var findings []Finding[[]seekable]
		findings, err = Gather(ctx, d, true, func(d *Dir) ([]seekable, error) { return d.seekables(ctx) })
		for _, finding := range findings {
			found = append(found, finding.Value...)
		}
	} else {
		found, err = d.seekables(ctx)
	}
	if err != nil || len(found) == 0 {
		return false, nil // a scan will meet the same error, and say more
	}
	for _, s := range found {
		if name != "" && s.part.Name != name {
			continue
		}
		if err := x.seek(s, key, visit); err != nil {
			return true, err
		}
	}
	return true, nil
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
	if l.digest != "" && parts == nil || len(l.skipped) > 0 || d.Name != d.PackedName() ||
		slices.ContainsFunc(parts, needsIndex) {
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

func (x *Index) seek(s seekable, key string, visit func(path string, line []byte) error) error {
	serialized, ok := s.layout.SerializeKey(key)
	if !ok {
		return nil
	}
	data, err := x.Source.Open(s.dir, s.part)
	if err != nil {
		return err
	}
	mapIndex, _ := x.Source.OpenMapIndex(s.dir, s.part) // without it, Find reads the data
	var line []byte
	for record, err := range mapfile.Find(data, mapIndex, serialized) {
		if err != nil {
			return err
		}
		if line, err = s.layout.ValueType.AppendRaw(line[:0], record.Value); err != nil {
			return fmt.Errorf("%s: a record at offset %d: value: %w", data.Name, record.Offset, err)
		}
		if err := visit(path.Join(s.dir.Path, s.part.Name), append(line, '\n')); err != nil {
			return err
		}
	}
	return nil
}
