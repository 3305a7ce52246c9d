package index

import (
	"bytes"
	"iter"
	"net/url"
	"sort"

	"seqfs/index/layout"
)

// A Key is the number of a distinct key, from 1 in the order of the keys' names.
type Key uint32

// AllKeys stands for the whole tree where a Key is expected.
const AllKeys Key = 0

// A KeyEntry describes a key. It is valid until the next entry is asked for.
type KeyEntry struct {
	Key  Key
	name []byte
	list []byte
}

// Name returns the name of the key's entry in by-key.
func (e KeyEntry) Name() []byte {
	name, _, _ := bytes.Cut(e.name, []byte{0})
	return name
}

// Text returns the key itself.
func (e KeyEntry) Text() string {
	name, whole, shortened := bytes.Cut(e.name, []byte{0})
	if shortened {
		return string(whole)
	}
	text, _ := url.PathUnescape(string(name)) // appendKeyName wrote it
	return text
}

// Count returns how many records or lines have the key.
func (e KeyEntry) Count() int { return parseList(e.list).Len() }

// maxKeyNameSize is the room that appendKeyName needs: every byte may be percent-encoded before the name is shortened.
func maxKeyNameSize(key []byte) int { return 3*len(key) + layout.MaxNameSize }

// appendKeyName appends the name under which a key is stored.
func appendKeyName(dst, key []byte) []byte {
	dst, shortened := layout.AppendKeyName(dst, key)
	if shortened {
		dst = append(append(dst, 0), key...)
	}
	return dst
}

// KeysFrom yields the keys in order, starting at first.
func (x *Index) KeysFrom(first Key) iter.Seq[KeyEntry] {
	return func(yield func(KeyEntry) bool) {
		for entry := range x.keysFromStart(func(before Key, _ reader) bool { return before >= first }) {
			if entry.Key >= first && !yield(entry) {
				return
			}
		}
	}
}

// Entry describes one key. It is the zero KeyEntry if there is no such key.
func (x *Index) Entry(key Key) KeyEntry {
	for entry := range x.KeysFrom(key) {
		return entry
	}
	return KeyEntry{}
}

// FindKey finds a key by the name of its entry in by-key.
func (x *Index) FindKey(name []byte) (Key, bool) {
	tooFar := func(_ Key, r reader) bool {
		r.uvarint()
		return bytes.Compare(KeyEntry{name: r.take(r.uvarint())}.Name(), name) > 0
	}
	for entry := range x.keysFromStart(tooFar) {
		if order := bytes.Compare(entry.Name(), name); order >= 0 {
			return entry.Key, order == 0
		}
	}
	return 0, false
}

// keysFromStart yields the keys from the last key start that is not too far, or else from the first.
func (x *Index) keysFromStart(tooFar func(before Key, entries reader) bool) iter.Seq[KeyEntry] {
	starts := x.sections[keyStartSection]
	start := func(i int) (before Key, entries reader) {
		fields := row(starts, i, keyStartSize)
		return Key(le.Uint32(fields[8:])), from(x.sections[keySection], le.Uint64(fields))
	}
	return func(yield func(KeyEntry) bool) {
		before, r := start(sort.Search(len(starts)/keyStartSize, func(i int) bool { return tooFar(start(i)) }) - 1)
		for entry := (KeyEntry{Key: before}); len(r) > 0; {
			shared := min(r.uvarint(), uint64(len(entry.name)))
			entry.Key++
			entry.name = append(entry.name[:shared], r.take(r.uvarint())...)
			entry.list = r.take(r.uvarint())
			if !yield(entry) {
				return
			}
		}
	}
}

// Spans returns the spans of a key. The list is empty if there is no such key.
func (x *Index) Spans(key Key) List {
	if key == AllKeys {
		return parseList(x.sections[spanSection])
	}
	return parseList(x.Entry(key).list)
}
