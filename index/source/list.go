package source

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"seqfs/internal/storage"
)

// List finds the files at root that may be parts, without opening any. ReadHeaders tells which are.
func List(store storage.Store, root string, options Options) (*Source, error) {
	for _, pattern := range options.Include {
		if _, err := path.Match(pattern, ""); err != nil {
			return nil, fmt.Errorf("%q: %w", pattern, err)
		}
	}
	top, err := store.Stat(root)
	if err != nil {
		return nil, err
	}
	s := &Source{URL: store.URL(root), Root: root, Options: options, isDir: top.IsDir, files: newFilePool(store)}
	s.name = s.nameOf(top)
	if !top.IsDir {
		s.add(&Part{Path: path.Base(root), Entry: top})
		return s, s.needParts()
	}

	entries, err := store.List(root, isHidden)
	if err != nil {
		return nil, err
	}
	byDir := map[string][]storage.Entry{}
	for _, entry := range entries {
		dir := path.Dir(below(root, entry.Path))
		byDir[dir] = append(byDir[dir], entry)
	}
	for dir, entries := range byDir {
		s.addDirectory(dir, entries)
	}
	slices.SortFunc(s.Parts, func(a, b *Part) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.Entry.Path, b.Entry.Path))
	})
	slices.SortFunc(s.Skipped, func(a, b Skip) int { return cmp.Compare(a.Path, b.Path) })
	return s, s.needParts()
}

// isHidden is Hadoop's rule for job input. It covers _SUCCESS, _temporary and the .crc sidecars.
func isHidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }

// below returns the part of a listed path that follows root.
func below(root, listed string) string {
	if root = path.Clean(root); root != "." {
		listed = strings.TrimPrefix(listed, root)
	}
	return strings.TrimPrefix(listed, "/")
}

func (s *Source) addDirectory(dir string, entries []storage.Entry) {
	find := func(name string) int {
		return slices.IndexFunc(entries, func(e storage.Entry) bool { return path.Base(e.Path) == name })
	}
	data, index, bloom := find("data"), find("index"), find("bloom")
	isMap := data >= 0 && (index >= 0 || bloom >= 0 || len(entries) == 1)
	for i, entry := range entries {
		part := &Part{Path: path.Join(dir, path.Base(entry.Path)), Entry: entry}
		if isMap && (i == index || i == bloom) {
			continue
		}
		if isMap && i == data {
			part.Path, part.IsMap = dir, true
			if dir == "." {
				part.Path = path.Base(s.URL)
			}
			if index >= 0 {
				part.Index = &entries[index]
			}
		}
		s.add(part)
	}
}

func (s *Source) add(p *Part) {
	p.source = s
	unfinished := strings.HasSuffix(p.Path, ".tmp") || strings.HasSuffix(p.Path, "._COPYING_")
	switch {
	case !s.includes(p.Path):
	case s.isDir && p.Entry.Size == 0:
		s.Skipped = append(s.Skipped, Skip{p.Path, "empty"})
	case s.isDir && unfinished && !s.Options.Salvage:
		s.Skipped = append(s.Skipped, Skip{p.Path, "still being written"})
	default:
		s.Parts = append(s.Parts, p)
	}
}

func (s *Source) includes(partPath string) bool {
	for _, pattern := range s.Options.Include {
		for name := partPath; name != "." && name != "/"; name = path.Dir(name) {
			// List has checked the patterns.
			whole, _ := path.Match(pattern, name)
			base, _ := path.Match(pattern, path.Base(name))
			if whole || base {
				return true
			}
		}
	}
	return len(s.Options.Include) == 0
}
