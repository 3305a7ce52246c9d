package index

import (
	"cmp"
	"errors"
	"io/fs"
	"strings"
	"time"

	"seqfs/internal/storage"
)

const (
	// A file of the store that is no longer needed gets an empty one with this suffix, whose time says since when.
	// Readers and other writers may still use it for a while.
	unusedSuffix = ".unused"
	unusedTime   = 24 * time.Hour
)

// sweep clears a directory's folder of what current, which may be nil, has not needed for a day.
func (s *store) sweep(d *Dir, f folder, current *Snapshot, withhold fs.FileMode) error {
	// What this source does not show may be another's, or be left out only by this run.
	isAlone, err := s.isAlone()
	filter := s.index.Source.Options()
	seesAll := isAlone && len(filter.Include)+len(filter.Exclude) == 0
	if err != nil || current == nil && !seesAll {
		return err
	}
	if _, err := s.sweepFiles(f, current, withhold); err != nil || !seesAll {
		return err
	}
	wanted := folderSet(d.lastListing().children)
	for name, entry := range f.entries {
		if entry.IsDir && !entry.IsLink && !wanted[d.folder+name+"/"] {
			if _, err := s.retire(f.path + name + "/"); err != nil {
				return err
			}
		}
	}
	return nil
}

// sweepFiles returns how many entries it has removed. An unused file that shows too much goes at once.
func (s *store) sweepFiles(f folder, current *Snapshot, withhold fs.FileMode) (removed int, err error) {
	remove := func(name string) {
		if _, found := f.entries[name]; found && err == nil {
			removed++
			if err = s.files.Remove(f.path + name); errors.Is(err, fs.ErrNotExist) {
				err = nil // a rival was first
			}
		}
	}
	for name, entry := range f.entries {
		marked, isMark := strings.CutSuffix(name, unusedSuffix)
		_, hasMark := f.entries[name+unusedSuffix]
		isOld := time.Since(entry.ModTime) > unusedTime
		switch {
		case isMark && current.uses(marked), storage.IsDraft(name) && isOld:
			remove(name)
		case isMark && isOld && isIndexFile(marked):
			remove(marked)
			remove(name)
		case !isIndexFile(name) || current.uses(name):
		case isTooOpen(entry, withhold):
			remove(name)
		case !hasMark:
			err = cmp.Or(err, s.putText(f.path+name+unusedSuffix, ""))
		}
	}
	return removed, err
}

func isIndexFile(name string) bool {
	return name == manifestName || strings.HasSuffix(name, segmentSuffix)
}

// retire sweeps the folder of a directory that has been deleted, and reports whether that is gone too.
func (s *store) retire(dir string) (isGone bool, err error) {
	f, err := s.list(dir)
	if err != nil {
		return false, err
	}
	removed, err := s.sweepFiles(f, nil, 0)
	for name, entry := range f.entries {
		if err == nil && entry.IsDir && !entry.IsLink {
			if isGone, err = s.retire(dir + name + "/"); isGone {
				removed++
			}
		}
	}
	// A folder that was empty already may be about to get its first index.
	if err != nil || removed == 0 || removed < len(f.entries) {
		return false, err
	}
	return s.files.Remove(dir) == nil, nil
}
