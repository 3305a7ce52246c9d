package sorter

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"sync"
)

const (
	radixMinimum = 64 // below this many entries, comparing beats counting
	maxDigitBits = 15 // two characters
)

// A batch holds pairs as they arrived.
type batch struct {
	pairs   []byte
	entries []entry

	sorted run // what drain left
	spare  []entry
	counts []uint32
}

type entry struct {
	digest     uint64
	start, end uint32 // in pairs
}

// batches spares the sorts of many small directories from growing their own.
var batches = sync.Pool{New: func() any { return new(batch) }}

func newBatch() *batch { return batches.Get().(*batch) }

// recycle does nothing on nil.
func (b *batch) recycle() {
	if b != nil {
		b.pairs, b.entries = b.pairs[:0], b.entries[:0]
		batches.Put(b)
	}
}

func (b *batch) add(key, value []byte) {
	start := len(b.pairs)
	pairs := binary.AppendUvarint(b.pairs, uint64(len(key)))
	pairs = binary.AppendUvarint(pairs, uint64(len(value)))
	b.pairs = append(append(pairs, key...), value...)
	b.entries = append(b.entries, entry{digest(key), uint32(start), uint32(len(b.pairs))})
}

// drain moves the pairs into sorted.
func (b *batch) drain() {
	b.spare = slices.Grow(b.spare[:0], len(b.entries))
	b.sort(b.entries, 0)
	pairs := slices.Grow(b.sorted.pairs[:0], len(b.pairs))
	marks := make([]uint32, 0, len(b.entries)/pairsPerMark+1)
	for i, e := range b.entries {
		if i%pairsPerMark == 0 {
			marks = append(marks, uint32(len(pairs)))
		}
		pairs = append(pairs, b.pairs[e.start:e.end]...)
	}
	b.sorted, b.pairs, b.entries = run{pairs, marks}, b.pairs[:0], b.entries[:0]
}

func (b *batch) key(e entry) []byte {
	key, _, _ := splitPair(b.pairs[e.start:])
	return key
}

// sort orders entries whose keys agree in their first depth bytes, and whose digests are of the bytes after those.
func (b *batch) sort(entries []entry, depth int) {
	if len(entries) < radixMinimum {
		slices.SortStableFunc(entries, func(x, y entry) int { return bytes.Compare(b.key(x)[depth:], b.key(y)[depth:]) })
		return
	}
	b.sortByDigest(entries)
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

// sortByDigest is a radix sort that skips the bits in which all digests agree.
func (b *batch) sortByDigest(entries []entry) {
	var differing uint64
	for _, e := range entries {
		differing |= e.digest ^ entries[0].digest
	}
	width := min(bits.Len(uint(len(entries))), maxDigitBits) // about as many counts as entries
	mask := uint64(1)<<width - 1
	b.counts = slices.Grow(b.counts[:0], 1<<width)
	next := b.counts[:mask+1]

	from, to := entries, b.spare[:len(entries)]
	for differing != 0 {
		shift := bits.TrailingZeros64(differing) & 63
		differing &^= mask << shift
		clear(next)
		for _, e := range from {
			next[e.digest>>shift&mask]++
		}
		var start uint32
		for digit, count := range next {
			next[digit], start = start, start+count
		}
		for _, e := range from {
			slot := &next[e.digest>>shift&mask]
			to[*slot] = e
			*slot++
		}
		from, to = to, from
	}
	copy(entries, from)
}
