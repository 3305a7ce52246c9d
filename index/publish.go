package index

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
	"time"

	"seqfs/index/blob"
	"seqfs/index/segment"
	"seqfs/internal/output"
	"seqfs/internal/storage"
)

const (
	// A segment that no manifest names gets an empty file with this suffix, whose time says since when. Readers and
	// other writers may still need it for a while.
	unusedSuffix = ".unused"
	unusedTime   = 24 * time.Hour
)

// Pending reports whether the store lacks an index of the directory's parts as they are now. It scans nothing.
func (d *Dir) Pending(ctx context.Context) (bool, error) {
	l, err := d.list(ctx)
	if err != nil || l.digest == "" {
		return false, err
	}
	_, current, err := d.index.store.state(d, l.digest)
	return !current, err
}

// state lists a directory's folder, and reports whether that has a whole index of a listing.
func (s *store) state(d *Dir, listing digest) (published *Snapshot, current bool, err error) {
	entries, err := s.files.ReadDir(s.root + d.folder)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, false, nil
	} else if err != nil {
		return nil, false, err
	}
	published, err = s.manifest(d)
	if err != nil || published.listing != listing {
		return nil, false, nil // publishing replaces whatever it is
	}
	for _, use := range published.segments {
		if !has(entries, segmentName(use.ID), use.Size()) {
			return nil, false, nil
		}
	}
	return published, true, nil
}

func has(entries []storage.Entry, name string, size int64) bool {
	return slices.ContainsFunc(entries, func(e storage.Entry) bool { return path.Base(e.Path) == name && e.Size == size })
}

// publish brings the store's index of a directory's own parts up to date. The manifest goes last and in one piece, so a
// writer that dies or has a rival does no harm.
func (s *store) publish(snapshot *Snapshot) error {
	published, current, err := s.state(snapshot.Dir, snapshot.listing)
	if err != nil {
		return err
	}
	isDamaged := func(use segmentUse) bool { return s.verify(snapshot.Dir, use) != nil }
	if !current || slices.ContainsFunc(published.segments, isDamaged) {
		published = snapshot
		if err := s.write(snapshot); err != nil {
			return err
		}
	}
	return s.sweep(published)
}

// verify checks the store's own copy of a segment.
func (s *store) verify(d *Dir, use segmentUse) error {
	file, err := storage.StatFile(s.files, s.root+d.folder+segmentName(use.ID))
	if err != nil {
		return err
	}
	stored, err := blob.Temp(func(dst io.Writer) error { return s.copyRange(dst, file, 0, file.Size) })
	if err != nil {
		return err
	}
	return segment.Open(use.Summary, rangesOf(stored)).CopyTo(io.Discard)
}

func (s *store) checkPlace() (*output.Inputs, error) {
	inputs := new(output.Inputs)
	if err := inputs.AddSource(s.index.place()); err != nil {
		return nil, err
	}
	return inputs, inputs.Check(output.Place{Store: s.files, Path: s.root + flagsName})
}

func (s *store) write(snapshot *Snapshot) error {
	inputs, err := s.inputs()
	if err != nil {
		return err
	}
	// An index holds names and keys, so only those may read it who may read every part.
	folder := s.root + snapshot.Dir.folder
	withhold := snapshot.withheld | inputs.Withheld(output.Place{Store: s.files, Path: folder + manifestName})
	if err := s.files.MakeDirs(folder, 0); err != nil {
		return err
	}
	if _, err := storage.StatFile(s.files, s.root+flagsName); err != nil {
		write := func(dst io.Writer) error { _, err := io.WriteString(dst, s.flags()); return err }
		if err := s.put(s.root+flagsName, withhold, write); err != nil {
			return err
		}
	}
	for i, use := range snapshot.segments {
		if s.verify(snapshot.Dir, use) == nil {
			continue
		}
		if err := s.put(folder+segmentName(use.ID), withhold, snapshot.opened[i].CopyTo); err != nil {
			return err
		}
	}
	return s.put(folder+manifestName, withhold, snapshot.copyManifest)
}

func (s *store) put(name string, withhold fs.FileMode, write func(io.Writer) error) error {
	out, err := storage.Create(s.files, name, storage.CreateOptions{Replace: true, Withhold: withhold, Cache: true})
	if err != nil {
		return err
	}
	defer out.Discard()
	if err := write(out); err != nil {
		return err
	}
	return out.Commit()
}

// sweep removes the segments of a folder that have gone unnamed for a day, and drafts as old.
func (s *store) sweep(current *Snapshot) error {
	folder := s.root + current.Dir.folder
	entries, err := s.files.ReadDir(folder)
	for i := 0; i < len(entries) && err == nil; i++ {
		name, old := path.Base(entries[i].Path), time.Since(entries[i].ModTime) > unusedTime
		marked, isMark := strings.CutSuffix(name, unusedSuffix)
		switch {
		case isMark && current.uses(marked), storage.IsDraft(name) && old:
			err = s.remove(folder + name)
		case isMark && old:
			err = cmp.Or(s.remove(folder+marked), s.remove(folder+name))
		case strings.HasSuffix(name, segmentSuffix) && !current.uses(name) && !has(entries, name+unusedSuffix, 0):
			err = s.put(folder+name+unusedSuffix, 0, func(io.Writer) error { return nil })
		}
	}
	return err
}

func (s *store) remove(name string) error {
	if err := s.files.Remove(name); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
