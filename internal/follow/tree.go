package follow

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"time"

	"seqfs/index/source"
	"seqfs/internal/parallel"
)

// Most of an archive's directories never change again. One that holds only finished parts, and nothing newer than
// settledAfter, is listed when its own time changes, and else at every settledPolls-th poll in case a part has grown.
const (
	settledAfter = 24 * time.Hour
	settledPolls = 30
)

// A listing is the parts directly in a directory.
type listing struct {
	dir   source.Dir
	parts []source.Part
}

// A tree lists a source again and again.
type tree struct {
	source *source.Source
	notice func(error)
	polls  int

	// These are as of the last poll, by the directory's path.
	settled map[string]listing
	failed  map[string]bool
	skipped map[string]bool // by the path of what is skipped
}

func newTree(src *source.Source, notice func(error)) *tree { return &tree{source: src, notice: notice} }

// list returns the listings that can be had. Only if strict is it an error that the top has none.
func (t *tree) list(strict bool) (listings []listing, _ error) {
	before := *t
	t.polls++
	t.settled, t.failed, t.skipped = map[string]listing{}, map[string]bool{}, map[string]bool{}
	for level := []source.Dir{t.source.Root()}; len(level) > 0; {
		var below []source.Dir
		i := 0
		for found, err := range parallel.Map(min(parallel.Requests, len(level)), parallel.Each(level), before.listOne, nil) {
			dir := level[i]
			i++
			switch {
			case err != nil && dir.Path == "." && strict:
				return nil, err
			case errors.Is(err, fs.ErrNotExist) && dir.Path != ".":
			case err != nil:
				if t.failed[dir.Path] = true; !before.failed[dir.Path] {
					t.notice(fmt.Errorf("%w; will try again", err))
				}
			default:
				listings, below = append(listings, listing{dir, found.Parts}), append(below, found.Dirs...)
				t.noteSkips(dir, found.Skipped, before.skipped)
				if isSettled(dir, found) {
					t.settled[dir.Path] = listing{dir, found.Parts}
				}
			}
		}
		level = below
	}
	return listings, nil
}

func (t *tree) listOne(dir source.Dir) (*source.Listing, error) {
	if known, ok := t.settled[dir.Path]; ok && known.dir.ModTime.Equal(dir.ModTime) && t.polls%settledPolls != 0 {
		return &source.Listing{Parts: known.parts}, nil
	}
	return t.source.List(dir)
}

// isSettled is false for the top, whose time is not looked at again, and on S3, where directories have none.
func isSettled(dir source.Dir, found *source.Listing) bool {
	longAgo := time.Now().Add(-settledAfter)
	mayGrow := func(p source.Part) bool { return p.Unfinished || p.ModTime > longAgo.UnixNano() }
	return dir.Path != "." && dir.ModTime.Unix() > 0 && dir.ModTime.Before(longAgo) &&
		len(found.Dirs)+len(found.Skipped) == 0 && !slices.ContainsFunc(found.Parts, mayGrow)
}

func (t *tree) noteSkips(dir source.Dir, skips []source.Skip, told map[string]bool) {
	for _, skip := range skips {
		if skip.Reason == source.Empty { // every part starts so
			continue
		}
		name := path.Join(dir.Path, skip.Name)
		if t.skipped[name] = true; !told[name] {
			t.notice(fmt.Errorf("%s: %s; skipped", name, skip.Why()))
		}
	}
}

// hides reports whether the last poll could not tell what a directory holds.
func (t *tree) hides(dir string) bool {
	for ; dir != "."; dir = path.Dir(dir) {
		if t.failed[dir] {
			return true
		}
	}
	return t.failed["."]
}
