package follow

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"seqfs/index/source"
	"seqfs/internal/storage"
	"seqfs/seqfile"
)

// keptFor is for how many generations a part is remembered after it was last listed: a listing can miss a file that is
// being renamed. A generation is a poll that finds a new name. So memory is bounded by the source's own size, and a
// source that seems empty for a while, as an unmounted one does, is not read again when it is back.
const keptFor = 8

// An entry is a file that was listed.
type entry struct {
	dir    source.Dir
	part   source.Part
	cursor *cursor
	isDue  bool // part is yet to be read to its end

	// version is the one that the file had when cursor was placed.
	version    string
	generation int // in which it was last listed
}

func (e *entry) isBegun() bool { return e.cursor.offset > 0 || e.cursor.oldSize > 0 }

// A ledger holds the entries.
type ledger struct {
	source     *source.Source
	byName     map[string][]*entry // by the path that a file has once it is finished
	byVersion  map[string]*entry
	generation int
}

func newLedger(src *source.Source) *ledger {
	return &ledger{source: src, byName: map[string][]*entry{}, byVersion: map[string]*entry{}}
}

func finalPath(dir source.Dir, part source.Part) string { return path.Join(dir.Path, part.FinalName()) }

// changes takes in listings, and returns the entries to read: the rest of known parts before new ones, so that a roll
// keeps the order of records, and else in the order of their names.
func (l *ledger) changes(listings []listing) []*entry {
	var listed, known, fresh []*entry
	hasNewName := false
	for _, listing := range listings {
		for _, part := range listing.parts {
			name := finalPath(listing.dir, part)
			namesakes := l.byName[name]
			i := slices.IndexFunc(namesakes, func(e *entry) bool { return e.part.File == part.File })
			if i < 0 {
				i, hasNewName = len(namesakes), true
				l.byName[name] = append(namesakes, &entry{cursor: &cursor{}})
			}
			e := l.byName[name][i]
			e.isDue = e.isDue || e.part != part
			e.dir, e.part = listing.dir, part
			listed = append(listed, e)
			if e.isDue && slices.ContainsFunc(namesakes, (*entry).isBegun) {
				known = append(known, e)
			} else if e.isDue {
				fresh = append(fresh, e)
			}
		}
	}
	if hasNewName {
		l.generation++
	}
	for _, e := range listed {
		e.generation = l.generation
	}
	return append(inTreeOrder(known), inTreeOrder(fresh)...)
}

func inTreeOrder(entries []*entry) []*entry {
	keys := make(map[*entry]string, len(entries))
	for _, e := range entries {
		keys[e] = strings.ReplaceAll(finalPath(e.dir, e.part), "/", "\x00")
	}
	slices.SortStableFunc(entries, func(a, b *entry) int {
		return cmp.Or(cmp.Compare(keys[a], keys[b]), cmp.Compare(b.part.Size, a.part.Size))
	})
	return entries
}

// place gives an entry the cursor of the part that its file is, or else one at the file's start.
func (l *ledger) place(e *entry, file *seqfile.File, notice func(error)) error {
	candidates := append([]*entry{e}, l.byName[finalPath(e.dir, e.part)]...)
	for _, namesake := range candidates {
		if namesake.cursor.offset == 0 { // its header had yet to be written
			namesake.cursor.trouble = nil
		}
	}
	if other := l.byVersion[e.part.Version]; other != nil && other != e && l.hasLeft(other) {
		candidates = append(candidates, other)
	}
	for i, other := range candidates {
		if i > 0 && other == e {
			continue
		}
		fits, err := other.fits(e.part, file)
		if err != nil {
			return err
		}
		if fits {
			l.assign(e, other.cursor, file)
			return nil
		}
	}
	if e.isBegun() {
		notice(fmt.Errorf("%s was replaced, and is read from its start", file.Name))
	}
	l.assign(e, &cursor{}, file)
	return nil
}

func (e *entry) fits(part source.Part, file *seqfile.File) (bool, error) {
	if e.cursor.offset == 0 { // never opened, so only its version can tell
		return e.cursor.oldSize > 0 && e.version == part.Version && file.Size >= e.cursor.oldSize, nil
	}
	return e.cursor.fits(file, part.Unfinished)
}

func (l *ledger) assign(e *entry, c *cursor, file *seqfile.File) {
	if e.cursor = c; c.offset == 0 {
		c.start(file)
	}
	l.noteVersion(e)
}

func (l *ledger) noteVersion(e *entry) {
	l.forgetVersion(e)
	if e.version = e.part.Version; e.version != "" {
		l.byVersion[e.version] = e
	}
}

func (l *ledger) forgetVersion(e *entry) {
	if l.byVersion[e.version] == e {
		delete(l.byVersion, e.version)
	}
}

// hasLeft tells a file that was moved from one that was copied or linked.
func (l *ledger) hasLeft(e *entry) bool {
	now, err := storage.StatFile(l.source.Store(), l.source.PathOf(e.dir, e.part))
	return errors.Is(err, fs.ErrNotExist) || err == nil && now.Version != e.version
}

// refusal returns the error of any entry that is no readable SequenceFile.
func (l *ledger) refusal() error {
	for _, entries := range l.byName {
		for _, e := range entries {
			if t := e.cursor.trouble; t != nil && t.kind == foreign {
				return t.err
			}
		}
	}
	return nil
}

// review tells of trouble that has lasted, and forgets parts that are long gone, unless their directory is hidden.
func (l *ledger) review(isHidden func(dir string) bool, notice func(error)) {
	now := time.Now()
	for name, entries := range l.byName {
		entries = slices.DeleteFunc(entries, func(e *entry) bool {
			if e.generation < l.generation && isHidden(e.dir.Path) {
				e.generation = l.generation
			}
			isGone := l.generation-e.generation > keptFor
			isLastHolder := isGone && len(entries) == 1
			if t := e.cursor.trouble; t != nil && (isLastHolder || !now.Before(t.tellAt)) {
				t.tell(notice)
			}
			if isGone {
				l.forgetVersion(e)
			}
			return isGone
		})
		if l.byName[name] = entries; len(entries) == 0 {
			delete(l.byName, name)
		}
	}
}
