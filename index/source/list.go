package source

import (
	"cmp"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"
	"syscall"

	"seqfs/internal/parallel"
	"seqfs/internal/storage"
	"seqfs/seqfile/sidecar"
)

// List describes a directory as it is now. It opens no file, except to tell whether a data and an index are a MapFile.
// If the directory is gone, the error matches fs.ErrNotExist.
func (s *Source) List(d Dir) (*Listing, error) { return s.ListKnowing(d, nil) }

// ListKnowing is like List, but opens no MapFile that is as an earlier listing found it. It calls known, from any
// goroutine, for that listing's MapFiles if it needs them.
func (s *Source) ListKnowing(d Dir, known func() []MapStamp) (*Listing, error) {
	if !s.IsDir() {
		return s.listFile()
	}
	entries, err := s.store.ReadDir(s.pathOfDir(d))
	if errors.Is(err, syscall.ENOTDIR) {
		err = &fs.PathError{Op: "list", Path: s.nameOfFile(s.pathOfDir(d)), Err: fs.ErrNotExist}
	}
	if err != nil {
		return nil, err
	}
	l := &lister{Source: s, dir: d, known: known}
	if err := l.addAll(entries); err != nil {
		return nil, err
	}
	return l.finish(), nil
}

// listFile lists a source that is one file, which is taken whatever its name and size.
func (s *Source) listFile() (*Listing, error) {
	file, err := storage.StatFile(s.store, s.top.Path)
	if final := finalPath(s.top.Path); final != "" && errors.Is(err, fs.ErrNotExist) {
		file, err = storage.StatFile(s.store, final)
	}
	if err != nil {
		return nil, err
	}
	name := path.Base(file.Path)
	if !s.filter.takes(".", name) {
		return &Listing{}, nil
	}
	part := newPart(name, name, file)
	sums, err := s.SidecarOf(file.Path)
	if err != nil && !errors.Is(err, fs.ErrPermission) { // S3 says so to a user who may read just one key
		return nil, err
	}
	part.HasSidecar = sums.Size > 0
	return &Listing{Parts: []Part{part}}, nil
}

// A lister makes one Listing.
type lister struct {
	*Source
	dir      Dir
	known    func() []MapStamp // may be nil
	sidecars map[string]bool   // by path
	listing  Listing
}

func (l *lister) addAll(entries []storage.Entry) error {
	whole, err := l.asMapFile(entries)
	if err != nil {
		return err
	}
	if whole != nil { // below the root, a directory that became a MapFile after its parent was listed
		if l.dir.Path == "." {
			whole.Name = path.Base(l.URL())
		}
		l.addMapFile(whole)
		return nil
	}

	l.sidecars = sidecarsAmong(entries)
	var dirs []Dir
	for _, entry := range entries {
		name := path.Base(entry.Path)
		switch {
		case !isVisible(entry):
		case !entry.IsDir:
			l.addFile(name, entry)
		case l.filter.enters(l.dir.Path, name):
			dirs = append(dirs, l.enter(name, entry)...)
		}
	}
	return l.addDirs(dirs)
}

// isVisible reports whether an entry may be, or hold, a part.
func isVisible(entry storage.Entry) bool {
	name := path.Base(entry.Path)
	_, unfinished := finalName(name)
	return !isHidden(name) || unfinished && !entry.IsDir
}

func sidecarsAmong(entries []storage.Entry) map[string]bool {
	sidecars := map[string]bool{}
	for _, entry := range entries {
		if !entry.IsDir && strings.HasSuffix(entry.Path, ".crc") {
			sidecars[entry.Path] = true
		}
	}
	return sidecars
}

func (l *lister) addFile(name string, entry storage.Entry) {
	if !l.filter.takes(l.dir.Path, name) {
		return
	}
	if entry.IsLink && entry.Size == 0 {
		if _, err := l.store.Stat(entry.Path); err != nil {
			l.skip(name, Link, "a link that cannot be followed: "+cmp.Or(errors.Unwrap(err), err).Error())
			return
		}
	}
	file := l.pathFromDir(entry.Path)
	part := newPart(file[len(file)-len(name):], file, entry)
	part.HasSidecar = len(l.sidecars) > 0 && l.sidecars[sidecar.Path(entry.Path)]
	l.addPart(part)
}

// pathFromDir returns a copy, so that a part does not keep the whole path in memory.
func (l *lister) pathFromDir(stored string) string {
	if !l.IsLocal() { // on S3, a//b lies in a
		if below, ok := strings.CutPrefix(stored, join(l.pathOfDir(l.dir), "")); ok {
			return strings.Clone(below)
		}
	}
	return strings.Clone(path.Base(stored))
}

func (l *lister) addPart(p Part) {
	switch {
	case p.Size == 0:
		l.skip(p.Name, Empty, "")
	case p.Unfinished && !l.options.Unfinished:
		l.skip(p.Name, Unfinished, "")
	default:
		l.listing.Parts = append(l.listing.Parts, p)
	}
}

func (l *lister) addMapFile(m *mapFile) {
	if l.filter.takes(l.dir.Path, m.Name) {
		l.addPart(m.Part)
		l.listing.MapFiles = append(l.listing.MapFiles, m.stamp)
	}
}

func (l *lister) skip(name string, reason Reason, detail string) {
	l.listing.Skipped = append(l.listing.Skipped, Skip{name, reason, detail})
}

// enter returns the directory that an entry is or leads to, or nothing if that is skipped.
func (l *lister) enter(name string, entry storage.Entry) []Dir {
	child := Dir{Path: join(l.dir.Path, name), ModTime: entry.ModTime, via: l.dir.via}
	if stored := join(l.pathOfDir(l.dir), l.pathFromDir(entry.Path)); stored != l.pathOfDir(child) {
		child.stored = stored
	}
	if entry.IsLink {
		var refusal string
		if child.via, refusal = l.follow(l.dir, l.pathOfDir(child)); refusal != "" {
			l.skip(name, Link, refusal)
			return nil
		}
	}
	return []Dir{child}
}

// addDirs adds each child as a directory or as a MapFile.
func (l *lister) addDirs(dirs []Dir) error {
	slices.SortFunc(dirs, func(a, b Dir) int {
		return cmp.Or(cmp.Compare(a.Path, b.Path), cmp.Compare(a.stored, b.stored))
	})
	maps, err := collect(l.Source, dirs, l.probe)
	if err != nil {
		return err
	}
	for i, child := range dirs {
		name := path.Base(child.Path)
		switch part := maps[i]; {
		case part != nil:
			part.Name, part.File = strings.Clone(name), join(l.pathFromDir(l.pathOfDir(child)), part.File)
			_, part.Unfinished = finalName(name)
			l.addMapFile(part)
		case i > 0 && child.Path == dirs[i-1].Path:
			l.skip(name, NameTaken, "")
		default:
			l.listing.Dirs = append(l.listing.Dirs, child)
		}
	}
	return nil
}

// collect runs small requests side by side where they wait for a network.
func collect[In, Out any](s *Source, items []In, request func(In) (Out, error)) ([]Out, error) {
	if !s.IsLocal() {
		return parallel.Collect(parallel.Requests, items, request)
	}
	results := make([]Out, len(items))
	for i, item := range items {
		var err error
		if results[i], err = request(item); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (l *lister) finish() *Listing {
	listing := l.listing
	listing.Parts = slices.Clone(listing.Parts) // with no room to spare
	slices.Sort(listing.MapFiles)
	slices.SortFunc(listing.Parts, Part.Compare)
	slices.SortFunc(listing.Skipped, func(a, b Skip) int { return cmp.Compare(a.Name, b.Name) })
	return &listing
}

// Unchanged reports whether a part's file still has the size, the times and the version that it was listed with.
func (s *Source) Unchanged(d Dir, p Part) bool {
	now, err := storage.StatFile(s.store, s.PathOf(d, p))
	return err == nil && now.Size == p.Size && now.ModTime.UnixNano() == p.ModTime && now.Version == p.Version &&
		now.Changed == p.Changed
}
