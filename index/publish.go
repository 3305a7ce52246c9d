package index

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"seqfs/index/blob"
	"seqfs/index/segment"
	"seqfs/internal/storage"
)

// claimPrefix starts the name of an empty file for each source that has been published in a store.
const claimPrefix = "source-"

// A folder is a listing of one of the store's directories.
type folder struct {
	path    string                   // ends in a slash
	entries map[string]storage.Entry // by name
}

// list takes a missing folder for an empty one.
func (s *store) list(dir string) (folder, error) {
	f := folder{dir, map[string]storage.Entry{}}
	entries, err := s.files.ReadDir(dir)
	for _, entry := range entries {
		f.entries[path.Base(entry.Path)] = entry
	}
	if errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	return f, err
}

// Pending reports whether the store lacks an index of the directory's parts as they are now. It scans nothing.
func (d *Dir) Pending(ctx context.Context) (bool, error) {
	s := d.index.store
	l, err := d.list(ctx)
	if err != nil || l.digest == "" {
		return false, err
	}
	f, err := s.list(s.root + d.folder)
	return err == nil && s.published(d, l.digest, f) == nil, err
}

// published returns the snapshot in a directory's folder, if that is of the listing and has all its segments.
func (s *store) published(d *Dir, listing digest, f folder) *Snapshot {
	file, found := f.entries[manifestName]
	if !found {
		return nil
	}
	snapshot, err := s.readManifest(d, file)
	if err != nil || snapshot.listing != listing {
		return nil // publishing replaces whatever it is
	}
	for _, use := range snapshot.segments {
		if f.entries[segmentName(use.ID)].Size != use.Size() {
			return nil
		}
	}
	return snapshot
}

// publish brings the store's index of a directory's own parts up to date. The manifest goes last and in one piece, so a
// writer that dies or has a rival does no harm.
func (s *store) publish(snapshot *Snapshot) error {
	d := snapshot.Dir
	if _, err := s.isAlone(); err != nil {
		return err
	}
	f, err := s.list(s.root + d.folder)
	if err != nil {
		return err
	}
	if snapshot.manifest == nil {
		return s.sweep(d, f, nil, 0)
	}
	if err := s.files.MakeDirs(f.path, 0); err != nil {
		return err
	}
	withhold, err := s.withheld(snapshot)
	if err != nil {
		return err
	}
	current := s.published(d, snapshot.listing, f)
	isUnfit := func(use segmentUse) bool { return !s.holds(f, use, withhold) }
	if current == nil || isTooOpen(f.entries[manifestName], withhold) || slices.ContainsFunc(current.segments, isUnfit) {
		current = snapshot
		if err := s.write(snapshot, f, withhold); err != nil {
			return err
		}
	}
	return s.sweep(d, f, current, withhold)
}

// holds reports whether a folder has a segment with every byte right, and shows it to nobody who should not see it.
func (s *store) holds(f folder, use segmentUse, withhold fs.FileMode) bool {
	file, found := f.entries[segmentName(use.ID)]
	if !found || file.Size != use.Size() || isTooOpen(file, withhold|use.withheld) {
		return false
	}
	stored, err := s.download(file)
	return err == nil && segment.Open(use.Summary, rangesOf(stored)).CopyTo(io.Discard) == nil
}

func (s *store) write(snapshot *Snapshot, f folder, withhold fs.FileMode) error {
	for i, use := range snapshot.segments {
		if s.holds(f, use, withhold) {
			continue
		}
		if err := s.put(f.path+segmentName(use.ID), withhold|use.withheld, snapshot.opened[i].CopyTo); err != nil {
			return err
		}
	}
	return s.put(f.path+manifestName, withhold, snapshot.compressManifest)
}

// claim makes the folder for our flags, and leaves the source's name there. It reports whether that is the only one.
func (s *store) claim() (isAlone bool, err error) {
	if _, err := s.inputs(); err != nil {
		return false, err
	}
	if err := s.files.MakeDirs(s.root, 0); err != nil {
		return false, err
	}
	root, err := s.list(s.root)
	if err != nil {
		return false, err
	}
	ours := claimPrefix + folderName(s.index.Source.URL())
	for name, text := range map[string]string{flagsName: s.flags(), ours: ""} {
		if _, found := root.entries[name]; !found {
			if err := s.putText(s.root+name, text); err != nil {
				return false, err
			}
		}
	}
	for name := range root.entries {
		if strings.HasPrefix(name, claimPrefix) && name != ours {
			return false, nil
		}
	}
	return true, nil
}

func (s *store) download(file storage.Entry) (*io.SectionReader, error) {
	return blob.Temp(func(dst io.Writer) error { return s.copyRange(dst, file, 0, file.Size) })
}

func (s *store) putText(name, text string) error {
	return s.put(name, 0, func(dst io.Writer) error {
		_, err := io.WriteString(dst, text)
		return err
	})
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
