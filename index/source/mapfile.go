package source

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io/fs"
	"path"
	"slices"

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

// A MapStamp is a digest of what a listing says of the files of a MapFile.
type MapStamp uint64

type mapFile struct {
	Part
	stamp MapStamp
}

// probe returns the MapFile that a directory is, or nil. A directory that cannot be read is none, and fails when it is
// listed itself.
func (l *lister) probe(d Dir) (*mapFile, error) {
	dir := l.pathOfDir(d)
	if _, err := storage.StatFile(l.store, join(dir, mapData)); err != nil {
		return nil, nil //nolint:nilerr // see above
	}
	entries, err := l.store.ReadDir(dir)
	if err != nil {
		return nil, nil //nolint:nilerr // see above
	}
	m, _ := l.asMapFile(entries)
	return m, nil
}

// asMapFile returns the MapFile that the entries of a directory make, or nil if showing only data would lose a record.
func (l *lister) asMapFile(entries []storage.Entry) (*mapFile, error) {
	members := map[string]storage.Entry{}
	for _, entry := range entries {
		if !isVisible(entry) {
			continue
		}
		name := path.Base(entry.Path)
		_, twice := members[name]
		if twice || entry.IsDir || name != mapData && name != mapIndex && name != mapBloom {
			return nil, nil
		}
		members[name] = entry
	}
	data, found := members[mapData]
	if !found {
		return nil, nil
	}
	m := &mapFile{newPart(mapData, mapData, data), stampOf(members)}
	m.IsMap, m.HasSidecar = true, sidecarsAmong(entries)[sidecar.Path(data.Path)]
	if l.isKnown(m.stamp) {
		return m, nil
	}
	bloom, err := l.openMember(members[mapBloom])
	if bloom != nil || err != nil {
		return nil, err
	}
	isIndex, err := l.mayBeIndex(members[mapIndex], data)
	if !isIndex || err != nil {
		return nil, err
	}
	return m, nil
}

func (l *lister) isKnown(stamp MapStamp) (found bool) {
	if l.known != nil {
		_, found = slices.BinarySearch(l.known(), stamp)
	}
	return found
}

func stampOf(members map[string]storage.Entry) MapStamp {
	hash := fnv.New64a()
	for _, name := range []string{mapData, mapIndex, mapBloom} {
		file := members[name]
		fmt.Fprintln(hash, file.Size, file.ModTime.UnixNano(), file.Changed, file.Version)
	}
	return MapStamp(hash.Sum64())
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
