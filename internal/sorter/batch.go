package sorter

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// Below this many entries, comparing beats counting.
const radixMinimum = 64

// A batch holds pairs as they arrived.
type batch struct {
	pairs   []byte
	entries []entry
	spare   []entry
}

type entry struct {
	digest uint64
	offset int // in pairs
}

func (b *batch) add(key, value []byte) {
	b.entries = append(b.entries, entry{digest(key), len(b.pairs)})
	pairs := binary.AppendUvarint(b.pairs, uint64(len(key)))
	pairs = binary.AppendUvarint(pairs, uint64(len(value)))
	b.pairs = append(append(pairs, key...), value...)
}

// drain returns the pairs as a run, and empties the batch.
func (b *batch) drain() []byte {
	b.spare = slices.Grow(b.spare[:0], len(b.entries))
	b.sort(b.entries, 0)
	run := make([]byte, 0, len(b.pairs))
	for _, e := range b.entries {
		_, _, size := splitPair(b.pairs[e.offset:])
		run = append(run, b.pairs[e.offset:e.offset+size]...)
	}
	b.pairs, b.entries = b.pairs[:0], b.entries[:0]
	return run
}

func (b *batch) key(e entry) []byte {
	key, _, _ := splitPair(b.pairs[e.offset:])
	return key
}

// sort orders entries whose keys agree in their first depth bytes, and whose digests are of the bytes after those.
func (b *batch) sort(entries []entry, depth int) {
	if len(entries) < radixMinimum {
		slices.SortStableFunc(entries, func(x, y entry) int { return bytes.Compare(b.key(x)[depth:], b.key(y)[depth:]) })
		return
	}
	sortByDigest(entries, b.spare[:len(entries)])
	for len(entries) > 0 {
		ties := 1
		for ties < len(entries) && entries[ties].digest == entries[0].digest {
			ties++
		}
		if ties > 1 && partial(entries[0].digest) {
			for i, e := range entries[:ties] {
				entries[i].digest = digest(b.key(e)[depth+digestSize:])
			}
			b.sort(entries[:ties], depth+digestSize)
		}
		entries = entries[ties:]
	}
}

// sortByDigest is a radix sort that skips the bytes in which all digests agree.
func sortByDigest(entries, spare []entry) {
	var differing uint64
	for _, e := range entries {
		differing |= e.digest ^ entries[0].digest
	}
	from, to := entries, spare
	for shift := uint(0); shift < 64; shift += 8 {
		if byte(differing>>shift) == 0 {
			continue
		}
		var next [256]uint32
		for _, e := range from {
			next[byte(e.digest>>shift)]++
		}
		var start uint32
		for value, count := range next {
			next[value], start = start, start+count
		}
		for _, e := range from {
			slot := &next[byte(e.digest>>shift)]
			to[*slot] = e
			*slot++
		}
		from, to = to, from
	}
	copy(entries, from)
}
