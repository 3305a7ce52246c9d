package index

import (
	"errors"
	"io/fs"
	"path"
	"slices"

	"seqfs/index/source"
	"seqfs/internal/output"
	"seqfs/internal/storage"
)

const (
	groupRead  fs.FileMode = 0o040
	othersRead fs.FileMode = 0o004
)

// checkPlace refuses a store that lies in the source.
func (s *store) checkPlace() (*output.Inputs, error) {
	inputs := new(output.Inputs)
	if err := inputs.AddSource(s.index.place()); err != nil {
		return nil, err
	}
	return inputs, inputs.Check(output.Place{Store: s.files, Path: s.root + flagsName})
}

// withheld returns the permissions that a snapshot's files must lack in their folder, which exists. They hold names and
// keys, so only those may read them who can reach and read every part.
func (s *store) withheld(snapshot *Snapshot) (fs.FileMode, error) {
	src, dir := s.index.Source, *snapshot.Dir.source.Load()
	target := output.Place{Store: s.files, Path: s.root + snapshot.Dir.folder + manifestName}
	inputs, err := s.inputs()
	if err != nil {
		return 0, err
	}
	withhold := snapshot.withheld | inputs.Withheld(target)
	if withhold == 0 || src.IsLocal() && s.files == storage.Local {
		return withhold, nil // a source with no modes, or one whose groups the local store minds itself
	}
	parts := output.Place{Store: src.Store(), Path: path.Clean(src.PathOf(dir, source.Part{}))}
	if !src.IsLocal() && src.IsDir() { // inputs knows a remote source's directories only from its top upwards
		var way output.Inputs
		if err := way.AddSource(parts); err != nil {
			return 0, err
		}
		withhold |= way.Withheld(target)
	}
	if read := withhold & (groupRead | othersRead); read != groupRead && read != othersRead {
		return withhold, nil
	}
	isSame, err := sameGroup(parts, output.Place{Store: s.files, Path: path.Dir(target.Path)})
	if !isSame {
		withhold |= groupRead | othersRead
	}
	return withhold, err
}

// sameGroup reports whether folder, and so each new file in it, has the group of whatever tells its group from others
// among the files in dir and the directories that lead there.
func sameGroup(dir, folder output.Place) (bool, error) {
	target, err := folder.Store.Stat(folder.Path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && target.Group == "" {
		return false, nil // S3 has no empty folder, and only HDFS names its groups
	} else if err != nil {
		return false, err
	}
	guards, err := dir.Store.ReadDir(dir.Path)
	guards = slices.DeleteFunc(guards, func(e storage.Entry) bool { return e.IsDir })
	for above := dir.Path; err == nil && above != path.Dir(above); above = path.Dir(above) {
		var entry storage.Entry
		entry, err = dir.Store.Stat(above)
		guards = append(guards, entry)
	}
	const access = 0o005
	return !slices.ContainsFunc(guards, func(e storage.Entry) bool {
		return e.Group != target.Group && e.Withheld>>3&access != e.Withheld&access
	}), err
}

// isTooOpen reports whether someone can read a file who should not. It cannot tell on a store that has no modes.
func isTooOpen(file storage.Entry, withhold fs.FileMode) bool {
	return file.Withheld != 0 && withhold&^file.Withheld&(groupRead|othersRead) != 0
}
