package sorter

import (
	"bytes"
	"slices"
	"sort"
)

const (
	pairsPerMark = 128
	// Every range has to find its place in every run, so more ranges would cost more than the pairs do.
	maxRanges = 256
)

// A run is pairs in order.
type run struct {
	pairs []byte
	marks []uint32 // the offset of every pairsPerMark-th pair
}

func (r run) markedKey(mark int) []byte {
	key, _, _ := splitPair(r.pairs[r.marks[mark]:])
	return key
}

// seek returns the offset of the first pair whose key is not below key.
func (r run) seek(key []byte) (offset int) {
	after := sort.Search(len(r.marks), func(mark int) bool { return bytes.Compare(r.markedKey(mark), key) >= 0 })
	if after > 0 {
		offset = int(r.marks[after-1])
	}
	for offset < len(r.pairs) {
		found, _, size := splitPair(r.pairs[offset:])
		if bytes.Compare(found, key) >= 0 {
			break
		}
		offset += size
	}
	return offset
}

// A Range is all the pairs whose keys lie between two bounds.
type Range struct {
	runs      []run
	from, end []byte // a nil end is past every key
}

// Ranges divides the pairs into ranges, in order, of about a batch each where the keys allow it.
// They can be read side by side, until Close.
func (s *Sorter) Ranges() ([]Range, error) {
	if err := s.finish(); err != nil {
		return nil, err
	}
	count := min(len(s.runs), maxRanges)
	var samples [][]byte
	for _, r := range s.runs {
		for i := range min(count, len(r.marks)) {
			samples = append(samples, r.markedKey(i*len(r.marks)/min(count, len(r.marks))))
		}
	}
	slices.SortFunc(samples, bytes.Compare)

	ranges := []Range{{runs: s.runs}}
	for i := 1; i < count; i++ {
		if last, bound := &ranges[len(ranges)-1], samples[i*len(samples)/count]; !bytes.Equal(bound, last.from) {
			last.end = bound
			ranges = append(ranges, Range{runs: s.runs, from: bound})
		}
	}
	return ranges, nil
}

// Each calls visit on every pair in order, and stops at its first error.
func (r Range) Each(visit func(key, value []byte) error) error {
	pieces := make([][]byte, len(r.runs))
	for i, run := range r.runs {
		if pieces[i] = run.pairs; r.end != nil {
			pieces[i] = run.pairs[:run.seek(r.end)]
		}
		pieces[i] = pieces[i][run.seek(r.from):]
	}
	return merge(pieces, visit)
}
