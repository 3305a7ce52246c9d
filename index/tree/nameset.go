package tree

import (
	"bytes"
	"hash/maphash"

	"seqfs/internal/scratch"
)

var hashSeed = maphash.MakeSeed()

// A nameSet numbers (scope, name) pairs and finds them again. Unlike a map, it lives in scratch memory.
type nameSet struct {
	entries scratch.Slice[nameEntry]
	text    scratch.Buffer
	slots   scratch.Slice[slot] // open addressing; a power of two, at most half full
	hashed  int
}

type nameEntry struct {
	end   int // in text
	scope uint32
}

type slot struct {
	hash  uint32
	entry uint32 // plus one; zero in a free slot
}

func (s *nameSet) count() uint32 { return uint32(len(s.entries.Items)) }

func (s *nameSet) scope(id uint32) uint32 { return s.entries.Items[id].scope }

// name is valid until the set grows.
func (s *nameSet) name(id uint32) []byte {
	start := 0
	if id > 0 {
		start = s.entries.Items[id-1].end
	}
	return s.text.Items[start:s.entries.Items[id].end]
}

// append numbers a pair that will never be looked for.
func (s *nameSet) append(scope uint32, name []byte) (uint32, error) {
	id := s.count()
	if id == maxCount {
		return 0, tooMany("files and directories")
	}
	if err := s.text.Append(name...); err != nil {
		return 0, err
	}
	return id, s.entries.Add(nameEntry{len(s.text.Items), scope})
}

// intern returns the number of a pair, and whether it had to add the pair.
func (s *nameSet) intern(scope uint32, name []byte) (id uint32, added bool, err error) {
	if 2*s.hashed >= len(s.slots.Items) {
		if err := s.grow(); err != nil {
			return 0, false, err
		}
	}
	place, hash := s.probe(scope, name)
	if place.entry != 0 {
		return place.entry - 1, false, nil
	}
	if id, err = s.append(scope, name); err == nil {
		*place = slot{hash, id + 1}
		s.hashed++
	}
	return id, true, err
}

// probe returns the slot that has a pair, or the free one where it belongs.
func (s *nameSet) probe(scope uint32, name []byte) (*slot, uint32) {
	hash := uint32(maphash.Bytes(hashSeed, name) + maphash.Comparable(hashSeed, scope))
	for i := hash; ; i++ {
		place := &s.slots.Items[i&uint32(len(s.slots.Items)-1)]
		if place.entry == 0 ||
			place.hash == hash && s.scope(place.entry-1) == scope && bytes.Equal(s.name(place.entry-1), name) {
			return place, hash
		}
	}
}

func (s *nameSet) grow() error {
	var larger scratch.Slice[slot]
	if err := larger.Reset(max(64, 2*len(s.slots.Items))); err != nil {
		return err
	}
	mask := uint32(len(larger.Items) - 1)
	for _, used := range s.slots.Items {
		if used.entry != 0 {
			i := used.hash
			for larger.Items[i&mask].entry != 0 {
				i++
			}
			larger.Items[i&mask] = used
		}
	}
	s.slots.Release()
	s.slots = larger
	return nil
}

func (s *nameSet) release() {
	s.entries.Release()
	s.text.Release()
	s.slots.Release()
}
