package index

import (
	"slices"

	"seqfs/index/blob"
	"seqfs/index/segment"
)

// minMerge is the fewest segments that are merged just to make them fewer.
const minMerge = 4

// ownedBlocks returns, for each block of each segment, whether a part has it.
func (u *update) ownedBlocks() [][]bool {
	owned := make([][]bool, len(u.segments))
	for i, s := range u.segments {
		owned[i] = make([]bool, s.Blocks)
	}
	for i := range u.parts {
		for _, r := range u.parts[i].blocks {
			blob.Check(int(r.segment) < len(owned) && int(r.first)+int(r.count) <= len(owned[r.segment]))
			for block := range r.count {
				owned[r.segment][r.first+block] = true
			}
		}
	}
	return owned
}

// compact keeps the segments few, and drops the blocks that no part has. It merges any segment that is mostly unused,
// and any that the newer ones outweigh, together with those. So there are about log n segments, and each line is copied
// about log n times.
func (u *update) compact() error {
	owned := u.ownedBlocks()
	var kept, merged []int // newest first
	var newer float64
	outweighed := 0
	for i, s := range slices.Backward(u.segments) {
		live := countTrue(owned[i])
		if live == 0 {
			continue
		}
		if 2*live < s.Blocks {
			merged = append(merged, i)
			continue
		}
		kept = append(kept, i)
		weight := float64(s.Lines+int64(s.Blocks)) * float64(live) / float64(s.Blocks)
		if weight <= newer && len(kept) >= minMerge {
			outweighed = len(kept)
		}
		newer += weight
	}
	kept, merged = kept[outweighed:], append(merged, kept[:outweighed]...)
	slices.Sort(kept)
	slices.Sort(merged)
	return u.rearrange(kept, merged, owned)
}

func countTrue(flags []bool) (count int) {
	for _, flag := range flags {
		if flag {
			count++
		}
	}
	return count
}

// rearrange leaves the kept segments, and after them one with the owned blocks of those that are to be merged.
func (u *update) rearrange(kept, merged []int, owned [][]bool) error {
	old := u.segments
	u.segments, u.unmerged = nil, old
	numbers, firsts := make([]uint32, len(old)), make([][]uint32, len(old))
	for _, i := range kept {
		numbers[i], u.segments = uint32(len(u.segments)), append(u.segments, old[i])
	}
	b := segment.NewBuilder(len(u.Rules.Lookups))
	defer b.Release()
	for _, i := range merged {
		numbers[i] = uint32(len(kept))
		next := uint32(b.Blocks())
		for _, isOwned := range owned[i] {
			firsts[i] = append(firsts[i], next)
			if isOwned {
				next++
			}
		}
		if err := b.Copy(old[i], func(block int) bool { return owned[i][block] }); err != nil {
			return err
		}
	}
	for i := range u.parts {
		for j, r := range u.parts[i].blocks {
			if firsts[r.segment] != nil {
				r.first = firsts[r.segment][r.first]
			}
			u.parts[i].blocks[j] = blockRange{numbers[r.segment], r.first, r.count}
		}
	}
	return u.addSegment(b)
}
