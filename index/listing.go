package index

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"seqfs/index/segment"
	"seqfs/index/source"
)

// A listing is what a directory held at one time.
type listing struct {
	at         time.Time
	source     source.Dir
	children   []*Dir // by name
	skipped    []source.Skip
	parts      []source.Part // until they have been scanned
	mapFiles   []source.MapStamp
	unfinished map[string]bool // the final names of the parts that are yet to be renamed
	digest     digest          // empty if there are no parts
	scan       flightSlot[*Snapshot]
}

func (l *listing) hasParts() bool { return l.digest != "" }

// list returns the last listing, unless that is stale.
func (d *Dir) list(ctx context.Context) (*listing, error) {
	isFresh := func(_ *listing, err error) bool {
		return err == nil && (!d.index.Follows() || time.Now().Before(d.Expires()))
	}
	return d.listings.share(ctx, d.index, isFresh, d.relist)
}

// forget has the next caller list the directory again, unless that has been done since l.
func (d *Dir) forget(l *listing) {
	if latest := d.listings.Load(); latest != nil && latest.isDone() && latest.result == l {
		d.listings.CompareAndSwap(latest, nil)
	}
}

func (d *Dir) relist() (*listing, error) {
	x, last := d.index, d.lastListing()
	l := &listing{at: time.Now(), source: *d.source.Load()}
	found, err := d.listSteadily(l.source, last)
	switch {
	case errors.Is(err, fs.ErrNotExist) && d.Parent != nil: // as retention leaves it, until its parent is listed again
		if !x.Follows() {
			x.notice(fmt.Errorf("passed over a directory that has been deleted: %w", err))
		}
		found = new(source.Listing)
	case err != nil && last != nil && x.Follows():
		x.fail(fmt.Errorf("the last view stays: %w", err))
		d.setListing(last, l.at)
		return last, nil
	case err != nil:
		x.CountError(err)
		return nil, err
	}

	l.parts, l.skipped, l.mapFiles = found.Parts, found.Skipped, found.MapFiles
	l.unfinished = unfinishedAmong(found.Parts)
	l.children = d.adopt(found.Dirs, last)
	l.digest = d.digestOf(l)
	if last == nil {
		x.counters.listed.Add(1)
	}
	d.setListing(l, l.at)
	d.sweepIfBare(l, last)
	return l, nil
}

// listSteadily tries again if a part that was unfinished seems to be gone, or is there twice. A listing can miss
// both names of a file that is being renamed, which would end the file for its readers, or have both.
func (d *Dir) listSteadily(dir source.Dir, last *listing) (*source.Listing, error) {
	const attempts = 3
	known := sync.OnceValue(func() []source.MapStamp { return d.knownMapFiles(last) })
	for attempt := 1; ; attempt++ {
		found, err := d.index.Source.ListKnowing(dir, known)
		if err != nil {
			return nil, err
		}
		missesNone := last == nil || hasAll(found.Parts, last.unfinished)
		if missesNone && !hasBothNames(found.Parts) || attempt == attempts {
			return found, nil
		}
	}
}

func (d *Dir) knownMapFiles(last *listing) []source.MapStamp {
	if last != nil {
		return last.mapFiles
	}
	if shelved := d.shelvedSnapshot(); shelved != nil {
		return shelved.mapFiles
	}
	return nil
}

func hasAll(parts []source.Part, finalNames map[string]bool) bool {
	missing := maps.Clone(finalNames)
	for i := 0; i < len(parts) && len(missing) > 0; i++ {
		delete(missing, parts[i].FinalName())
	}
	return len(missing) == 0
}

func hasBothNames(parts []source.Part) bool {
	for i := 1; i < len(parts); i++ {
		if before, p := &parts[i-1], &parts[i]; before.Version == p.Version && before.FinalName() == p.FinalName() {
			return true
		}
	}
	return false
}

func unfinishedAmong(parts []source.Part) map[string]bool {
	finalNames := map[string]bool{}
	for i := range parts {
		if parts[i].Unfinished {
			finalNames[parts[i].FinalName()] = true
		}
	}
	return finalNames
}

// sweepIfBare clears the folder of a directory that has no parts. Any other is swept when it gets a new manifest.
func (d *Dir) sweepIfBare(l, last *listing) {
	isAsBefore := last != nil && !last.hasParts() && slices.Equal(last.children, l.children)
	if l.hasParts() || isAsBefore {
		return
	}
	var unused []*segment.Segment
	if s := d.snapshot.Load(); s != nil {
		unused = s.opened
	}
	d.index.shelf.sweep(d, nil, unused)
}

func (d *Dir) lastListing() *listing {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.last
}

func (d *Dir) setListing(l *listing, triedAt time.Time) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.last, d.triedAt = l, triedAt
}

func (d *Dir) unscannedParts(l *listing) []source.Part {
	d.mu.Lock()
	defer d.mu.Unlock()
	return l.parts
}

// markScanned lets go of a listing's parts, which its snapshot now holds outside the heap.
func (d *Dir) markScanned(l *listing) {
	d.mu.Lock()
	defer d.mu.Unlock()
	l.parts = nil
}

// adopt returns the Dirs of some subdirectories, which are those of the last listing where it has them.
func (d *Dir) adopt(dirs []source.Dir, last *listing) (children []*Dir) {
	var known []*Dir
	if last != nil {
		known = last.children
	}
	for _, dir := range dirs {
		name := d.nameOfChild(path.Base(dir.Path), dirs)
		child := findChild(known, name)
		if child == nil {
			child = d.index.newDir(d, name, dir)
		}
		child.source.Store(&dir)
		children = append(children, child)
	}
	slices.SortFunc(children, func(a, b *Dir) int { return strings.Compare(a.Name, b.Name) })
	for _, child := range known {
		if findChild(children, child.Name) == nil {
			child.markGone()
		}
	}
	return children
}
