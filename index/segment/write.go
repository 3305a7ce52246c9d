package segment

import (
	"encoding/binary"
	"io"
	"math/bits"
	"slices"

	"seqfs/index/blob"
	"seqfs/index/layout"
	"seqfs/internal/parallel"
	"seqfs/internal/scratch"
	"seqfs/internal/sorter"
)

// Write writes the segment's file. No block may be added after it, but it can be called again if dst fails.
func (b *Builder) Write(dst io.Writer) (_ Summary, err error) {
	summary := b.summary
	summary.Lookups = slices.Clone(summary.Lookups)
	body := blob.NewWriter(summary.ID, dst)
	body.EndSection(b.blocks.Items)
	body.EndSection(b.outlines.Items)
	body.EndSection(b.lines.stored.Items)
	body.EndSection(b.lines.skips.Items)
	filters := make([]scratch.Buffer, len(b.postings))
	for lookup, postings := range b.postings {
		defer filters[lookup].Release()
		if err := writeValues(body, postings, &summary.Lookups[lookup], &filters[lookup]); err != nil {
			return Summary{}, err
		}
	}
	summary.BodySize, err = body.Close()
	for lookup := 0; lookup < len(filters) && err == nil; lookup++ {
		filter := blob.NewWriter(summary.ID+1+blob.ID(lookup), dst)
		filter.Add(filters[lookup].Items)
		summary.Lookups[lookup].FilterSize, err = filter.Close()
	}
	return summary, err
}

// writeValues merges and encodes ranges of a look-up's values on all cores, and joins them.
func writeValues(body *blob.Writer, postings *sorter.Sorter, summary *LookupSummary, filter *scratch.Buffer) error {
	ranges, err := postings.Ranges()
	if err != nil {
		return err
	}
	var starts scratch.Buffer
	var hashes scratch.Slice[uint32]
	defer starts.Release()
	defer hashes.Release()
	join := func(s *stretch) error {
		defer s.release()
		if err := starts.Grow(8 * len(s.starts.Items)); err != nil {
			return err
		}
		for _, offset := range s.starts.Items {
			starts.Items = le.AppendUint64(starts.Items, uint64(body.Offset()+int64(offset)))
		}
		body.Add(s.values.Items)
		summary.TextSize += s.textSize
		return hashes.Append(s.hashes.Items...)
	}
	width := min(parallel.Cores(), len(ranges))
	for s, err := range parallel.Map(width, parallel.Each(ranges), encodeValues, (*stretch).release) {
		if err != nil {
			return err
		}
		if err := join(s); err != nil {
			return err
		}
	}
	body.EndSection(nil)
	body.EndSection(starts.Items)
	summary.Values = int64(len(hashes.Items))
	return makeFilter(filter, hashes.Items)
}

// A stretch is some of a look-up's values, encoded.
type stretch struct {
	values   scratch.Buffer
	starts   scratch.Slice[int] // the offset in values of every valuesPerStart-th
	hashes   scratch.Slice[uint32]
	textSize int64
	lastName []byte
}

func (s *stretch) release() {
	s.values.Release()
	s.starts.Release()
	s.hashes.Release()
}

func encodeValues(postings sorter.Range) (*stretch, error) {
	s := new(stretch)
	var name []byte
	var lines scratch.Slice[uint64]
	defer lines.Release()
	err := postings.Each(func(key, value []byte) error {
		if string(key) != string(name) {
			if err := s.add(name, lines.Items); err != nil {
				return err
			}
			name, lines.Items = key, lines.Items[:0]
		}
		line, _ := binary.Uvarint(value)
		return lines.Add(line)
	})
	if err == nil {
		err = s.add(name, lines.Items)
	}
	if err != nil {
		s.release()
		return nil, err
	}
	return s, nil
}

func (s *stretch) add(name []byte, lines []uint64) error {
	if len(lines) == 0 {
		return nil
	}
	if len(lines) > 1 {
		slices.Sort(lines) // where files are interleaved, an event can gain a value after a later one has it
		lines = slices.Compact(lines)
	}
	if err := s.addName(name); err != nil {
		return err
	}
	size, last := 0, uint64(0)
	for _, line := range lines {
		size, last = size+uvarintSize(line-last), line
	}
	if err := s.values.Grow(2*binary.MaxVarintLen64 + size); err != nil {
		return err
	}
	out := binary.AppendUvarint(s.values.Items, uint64(len(lines)))
	if len(lines) > 1 {
		out = binary.AppendUvarint(out, uint64(size))
	}
	last = 0
	for _, line := range lines {
		out, last = binary.AppendUvarint(out, line-last), line
	}
	s.values.Items = out
	return nil
}

func (s *stretch) addName(name []byte) error {
	shared := 0
	if len(s.hashes.Items)%valuesPerStart == 0 {
		if err := s.starts.Add(len(s.values.Items)); err != nil {
			return err
		}
	} else {
		for shared < min(len(name), len(s.lastName)) && name[shared] == s.lastName[shared] {
			shared++
		}
	}
	if err := s.values.Grow(2*binary.MaxVarintLen64 + len(name)); err != nil {
		return err
	}
	out := binary.AppendUvarint(s.values.Items, uint64(shared))
	s.values.Items = append(binary.AppendUvarint(out, uint64(len(name)-shared)), name[shared:]...)
	s.lastName, s.textSize = name, s.textSize+int64(len(name))
	return s.hashes.Add(hashEntry(layout.StoredName(name).Entry()))
}

func uvarintSize(n uint64) int { return (bits.Len64(n|1) + 6) / 7 }
