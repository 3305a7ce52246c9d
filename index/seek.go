package index

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"seqfs/index/layout"
	"seqfs/index/source"
	"seqfs/seqfile/mapfile"
)

// Seek answers a key query on MapFiles through their own indexes, with no scan. It visits what by-key/key holds at or
// below the path under: the path of each record's file, and its line. It reports false, having visited nothing, if
// only an Index can tell: when a part is no MapFile, or paths or keys depend on the records.
func Seek(
	src *source.Tree, options layout.Options, key, under string, visit func(path string, line []byte) error,
) (answered bool, err error) {
	needsIndex := func(p *source.TreePart) bool {
		top, _, _ := strings.Cut(p.Path, "/")
		return !p.IsMap || slices.Contains(reservedNames, top)
	}
	if options.LineKeys.Enabled() || src.Options.Salvage || slices.ContainsFunc(src.Parts, needsIndex) {
		return false, nil
	}
	files, err := src.Files()
	if err != nil {
		return false, err
	}
	groups, partGroups, err := findGroups(src, files, options)
	if err != nil {
		return false, err
	}
	layouts, err := layoutsOf(groups)
	if err != nil || slices.ContainsFunc(layouts, func(l *layout.Layout) bool { return !l.CanSerializeKeys() }) {
		return false, err
	}

	under = path.Clean("/"+under) + "/"
	var line []byte
	for i, part := range src.Parts {
		l := layouts[partGroups[i]]
		serialized, ok := l.SerializeKey(key)
		if !ok || under != "//" && !strings.HasPrefix("/"+part.Path+"/", under) {
			continue
		}
		mapIndex, _ := part.IndexFile() // without it, Find reads the data
		for record, err := range mapfile.Find(files[i], mapIndex, serialized) {
			if err == nil {
				if line, err = l.ValueType.AppendRaw(line[:0], record.Value); err != nil {
					err = fmt.Errorf("%s: a record at offset %d: value: %w", part.Name(), record.Offset, err)
				}
			}
			if err == nil {
				err = visit(part.Path, append(line, '\n'))
			}
			if err != nil {
				return true, err
			}
		}
	}
	return true, nil
}
