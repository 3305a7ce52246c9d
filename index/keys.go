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
		start := int(max(first, 1)-1) / keysPerStart
		r := x.keysAt(start)
		for entry := (KeyEntry{Key: Key(start * keysPerStart)}); len(r) > 0; {
			shared := min(r.uvarint(), uint64(len(entry.name)))
			entry.Key++
			entry.name = append(entry.name[:shared], r.take(r.uvarint())...)
			entry.list = r.take(r.uvarint())
			if entry.Key >= first && !yield(entry) {
				return
			}
		}
	}
}

func (x *Index) keysAt(start int) reader {
	starts := x.sections[keyStartSection]
	if start >= len(starts)/8 {
		return nil
	}
	return from(x.sections[keySection], le.Uint64(row(starts, start, 8)))
}

// FindKey finds a key by the name of its entry in by-key.
func (x *Index) FindKey(name []byte) (Key, bool) {
	after := sort.Search(len(x.sections[keyStartSection])/8, func(start int) bool {
		r := x.keysAt(start)
		r.uvarint()
		return bytes.Compare(KeyEntry{name: r.take(r.uvarint())}.Name(), name) > 0
	})
	for entry := range x.KeysFrom(Key(max(after-1, 0)*keysPerStart + 1)) {
		if order := bytes.Compare(entry.Name(), name); order >= 0 {
			return entry.Key, order == 0
		}
	}
	return 0, false
}

// Spans returns the spans of a key. The list is empty if there is no such key.
func (x *Index) Spans(key Key) List {
	if key == AllKeys {
		return parseList(x.sections[spanSection])
	}
	for entry := range x.KeysFrom(key) {
		return parseList(entry.list)
	}
	return List{}
}
