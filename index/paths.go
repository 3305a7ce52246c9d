package index

import (
	"bytes"

	"seqfs/internal/scratch"
)

// A pathSet numbers the files that a scan meets, by group and clean path, and tracks each group's shared directory.
type pathSet struct {
	nameSet
	parts    scratch.Slice[uint32] // by file: where it was first met
	prefixes [][]byte              // by group: up to and with a slash, or empty; nil before the first path
}

// add returns the number of a file. Unless merge is set, a path that comes again is another file.
func (s *pathSet) add(group uint32, part int, path []byte, merge bool) (file uint32, err error) {
	added := true
	if merge {
		file, added, err = s.intern(group, path)
	} else {
		file, err = s.append(group, path)
	}
	if err != nil || !added {
		return file, err
	}

	prefix := s.prefixes[group]
	if prefix == nil {
		prefix = append([]byte{}, directoryOf(path)...)
	}
	for !bytes.HasPrefix(path, prefix) {
		prefix = directoryOf(prefix[:len(prefix)-1])
	}
	s.prefixes[group] = prefix
	return file, s.parts.Append(uint32(part))
}

// directoryOf returns path up to and with its last slash.
func directoryOf(path []byte) []byte { return path[:bytes.LastIndexByte(path, '/')+1] }

func (s *pathSet) release() {
	s.nameSet.release()
	s.parts.Release()
}
