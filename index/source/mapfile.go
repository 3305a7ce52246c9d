package source

import (
	"errors"
	"io/fs"
	"path"

	"seqfs/internal/storage"
	"seqfs/seqfile"
	"seqfs/seqfile/codec"
	"seqfs/seqfile/mapfile"
	"seqfs/seqfile/sidecar"
)

// The files of a MapFile.
const (
	mapData  = "data"
	mapIndex = "index"
	mapBloom = "bloom"
)

// probe returns the part that a directory is, or nil if it is no MapFile. A directory that cannot be read is none, and
// fails when it is listed itself.
func (s *Source) probe(d Dir) (*Part, error) {
	dir := s.pathOfDir(d)
	if _, err := storage.StatFile(s.store, join(dir, mapData)); err != nil {
		return nil, nil //nolint:nilerr // see above
	}
	entries, err := s.store.ReadDir(dir)
	if err != nil {
		return nil, nil //nolint:nilerr // see above
	}
	if part, isMap, _ := s.asMapFile(entries); isMap {
		return &part, nil
	}
	return nil, nil
}

// asMapFile returns the part that the entries of a directory make, if showing only data loses no record.
func (s *Source) asMapFile(entries []storage.Entry) (_ Part, isMap bool, err error) {
	members := map[string]storage.Entry{}
	for _, entry := range entries {
		if !isVisible(entry) {
			continue
		}
		name := path.Base(entry.Path)
		_, twice := members[name]
		if twice || entry.IsDir || name != mapData && name != mapIndex && name != mapBloom {
			return Part{}, false, nil
		}
		members[name] = entry
	}
	data, found := members[mapData]
	if !found {
		return Part{}, false, nil
	}
	if bloom, err := s.openMember(members[mapBloom]); bloom != nil || err != nil {
		return Part{}, false, err
	}
	if isIndex, err := s.mayBeIndex(members[mapIndex], data); !isIndex {
		return Part{}, false, err
	}
	part := newPart(mapData, mapData, data)
	part.IsMap, part.HasSidecar = true, sidecarsAmong(entries)[sidecar.Path(data.Path)]
	return part, true, nil
}

// mayBeIndex is false only for a file with records of its own. One that is missing or damaged has none to lose.
func (s *Source) mayBeIndex(index, data storage.Entry) (bool, error) {
	indexFile, err := s.openMember(index)
	if indexFile == nil {
		return err == nil, err
	}
	dataFile, err := s.openMember(data)
	if err != nil {
		return false, err
	}
	return mapfile.MayBeIndex(dataFile, indexFile)
}

// openMember returns nil for a file of which no record can be read.
func (s *Source) openMember(file storage.Entry) (*seqfile.File, error) {
	if file.Size == 0 {
		return nil, nil
	}
	f, err := s.open(file, true)
	for _, unreadable := range []error{seqfile.ErrFormat, seqfile.ErrDamaged, codec.ErrUnsupported, fs.ErrNotExist} {
		if errors.Is(err, unreadable) {
			return nil, nil
		}
	}
	return f, err
}

// OpenMapIndex opens the index of a MapFile. It returns nil if there is none.
func (s *Source) OpenMapIndex(d Dir, p Part) (*seqfile.File, error) {
	if !p.IsMap {
		return nil, nil
	}
	index, err := storage.StatFile(s.store, sibling(s.PathOf(d, p), mapIndex))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return s.open(index, true)
}
