// Package segment holds what a scan found in some blocks: where their records go, and which lines have each value and
// time. A segment never changes, and knows nothing of parts or of names in the tree, so it outlives changes to both.
//
// # Format
//
// A segment is a file of blobs (see package blob), end to end: a body, and a filter for each look-up. A filter can be
// fetched alone, and tells whether the body is worth fetching. Below, uv and sv are unsigned and signed varints.
//
//	body      blocks | outlines | lines | skips | for each look-up: values | starts
//
//	blocks    for each: u64 offset | u32 size | u32 checksum | u32 page size | u32 records | u32 timed events
//	          | u32 other events | u64 end of its outline | u64 end of its lines | i64 first time | i64 last time
//	outline   for each run of records: uv file | if the file is new: uv its first record, uv size, stored path
//	          | uv start in the page | uv size
//	lines     for each: flags | if it jumps: uv block, uv file, uv start | uv size | if it differs: uv label size
//	          | if timed: sv step in time | if it continues an event: uv lines back to the event's last
//	skips     for every 32nd line: u64 its offset. Such a line jumps, and steps from zero.
//	values    for each, sorted by name: uv bytes shared with the last name | uv size | rest of name | uv events
//	          | for one: uv its line; for more: uv size, and a uv step to the first line of each
//	starts    for values at most 16 apart, which share no bytes: u64 offset
//
//	filter    buckets of eight u32. A value sets one bit in each u32 of one bucket.
//
// Files are numbered within a block, and lines within the segment. Take one block whose records are
//
//	b.log TAB 7 → one      d/a.log TAB 75 → two      b.log TAB 7 → three
//
// Under the lines layout its page is "7\tone\n" "75\ttwo\n" "7\tthree\n", and:
//
//	outline   0 0 5 "b.log" 0 6     1 1 7 "d/a.log" 6 7     0 13 8
//	lines     jump+label 0 0 0 6 2     jump+label 0 1 6 7 3     jump+label 0 0 13 8 2
//	values    0 1 "7" 2 2 0 2     1 1 "5" 1 1
package segment

import (
	"encoding/binary"
	"io"
	"math"
	"sort"
	"sync"
	"sync/atomic"

	"seqfs/index/blob"
	"seqfs/index/layout"
	"seqfs/index/timestamp"
	"seqfs/seqfile"
)

// The sections of a body. Each look-up adds two.
const (
	blockSection = iota
	outlineSection
	lineSection
	skipSection
	fixedSections
)

const blockRowSize = 64

var le = binary.LittleEndian

// Times are the first and last of some times, in nanoseconds since 1970.
type Times struct{ First, Last int64 }

// NoTimes are those of no event.
var NoTimes = Times{math.MaxInt64, math.MinInt64}

// Join widens t to cover other.
func (t *Times) Join(other Times) {
	t.First, t.Last = min(t.First, other.First), max(t.Last, other.Last)
}

// Meet reports whether some of the times may be in a range.
func (t Times) Meet(r timestamp.Range) bool { return t.First < r.To && t.Last >= r.From }

// A Summary is what can be known of a segment without reading it. It also says where its blobs are.
type Summary struct {
	ID           blob.ID // of the body; those of the filters follow
	BodySize     int64
	Blocks       int
	Lines        int64
	Times        Times
	SplitRecords bool // a stored key may stand for several lines
	Lookups      []LookupSummary
}

// A LookupSummary describes the values of one look-up in a segment.
type LookupSummary struct {
	Values     int64
	TextSize   int64  // of their names
	First      string // the entry of the first value that the scan met; empty after a merge
	FilterSize int64
}

// Fields describes the stored form.
func (s *Summary) Fields(f *blob.Fields) {
	blob.Number(f, &s.ID)
	blob.Number(f, &s.Blocks)
	blob.Number(f, &s.BodySize, &s.Lines, &s.Times.First, &s.Times.Last)
	blob.Flags(f, &s.SplitRecords)
	blob.List(f, &s.Lookups, func(l *LookupSummary, f *blob.Fields) {
		blob.Number(f, &l.Values, &l.TextSize, &l.FilterSize)
		blob.String(f, &l.First)
	})
}

// Size returns the size of the segment's file.
func (s *Summary) Size() int64 {
	offset, size := s.place(len(s.Lookups))
	return offset + size
}

// place returns where a blob lies in the file: the body is the 0th.
func (s *Summary) place(nth int) (offset, size int64) {
	size = s.BodySize
	for _, l := range s.Lookups[:nth] {
		offset, size = offset+size, l.FilterSize
	}
	return offset, size
}

// A Fetch returns a range of a segment's file.
type Fetch func(offset, size int64) (*io.SectionReader, error)

// A Segment answers questions. It is safe for concurrent use, and its methods may fault as package blob says.
type Segment struct {
	Summary

	fetch    Fetch
	fetching sync.Mutex
	blobs    []atomic.Pointer[blob.Blob]
	sections atomic.Pointer[[]blob.Section]
}

// Open returns a segment that fetches each of its blobs when it is first needed.
func Open(summary Summary, fetch Fetch) *Segment {
	return &Segment{Summary: summary, fetch: fetch, blobs: make([]atomic.Pointer[blob.Blob], 1+len(summary.Lookups))}
}

func (s *Segment) blob(nth int) *blob.Blob {
	if b := s.blobs[nth].Load(); b != nil {
		return b
	}
	s.fetching.Lock()
	defer s.fetching.Unlock()
	if s.blobs[nth].Load() == nil {
		stored, err := s.fetch(s.place(nth))
		if err != nil {
			blob.Fail(err)
		}
		s.blobs[nth].Store(blob.Open(s.ID+blob.ID(nth), stored))
	}
	return s.blobs[nth].Load()
}

func (s *Segment) section(i int) blob.Section {
	sections := s.sections.Load()
	if sections == nil {
		sections = new(s.blob(0).Sections(fixedSections + 2*len(s.Lookups)))
		s.sections.Store(sections)
	}
	return (*sections)[i]
}

// CopyTo checks the segment's file, and writes it.
func (s *Segment) CopyTo(dst io.Writer) (err error) {
	defer blob.Catch(&err)
	for nth := range s.blobs {
		if err := s.blob(nth).CopyTo(dst); err != nil {
			return err
		}
	}
	return nil
}

// A Block describes one of the source's blocks.
type Block struct {
	Extent            seqfile.Extent
	PageSize, Records uint32
	Timed, Untimed    uint32 // events
	Times             Times

	outlineEnd, lineEnd int64
}

func (b *Block) append(dst []byte) []byte {
	dst = le.AppendUint64(dst, uint64(b.Extent.Offset))
	fields := [...]uint32{uint32(b.Extent.Size), b.Extent.Checksum, b.PageSize, b.Records, b.Timed, b.Untimed}
	for _, field := range fields {
		dst = le.AppendUint32(dst, field)
	}
	for _, field := range [...]int64{b.outlineEnd, b.lineEnd, b.Times.First, b.Times.Last} {
		dst = le.AppendUint64(dst, uint64(field))
	}
	return dst
}

// Block returns block i, counting from 0 in the order in which they were added.
func (s *Segment) Block(i int) Block {
	row := s.section(blockSection).Row(i, blockRowSize)
	u32 := func(at int) uint32 { return le.Uint32(row[at:]) }
	i64 := func(at int) int64 { return int64(le.Uint64(row[at:])) }
	return Block{
		Extent:   seqfile.Extent{Offset: i64(0), Size: int64(u32(8)), Checksum: u32(12)},
		PageSize: u32(16), Records: u32(20), Timed: u32(24), Untimed: u32(28),
		outlineEnd: i64(32), lineEnd: i64(40), Times: Times{i64(48), i64(56)},
	}
}

// before returns the block before i, whose ends are where those of i start.
func (s *Segment) before(i int) Block {
	if i == 0 {
		return Block{}
	}
	return s.Block(i - 1)
}

func (s *Segment) outline(block int) blob.Section {
	start := s.before(block).outlineEnd
	return s.section(outlineSection).Slice(start, s.Block(block).outlineEnd-start)
}

// An Outliner is told where a block's records go.
type Outliner interface {
	// File gives the next number of the block to a file. The path is the stored one.
	File(path []byte, firstRecord uint32) error
	// Run says that the next bytes of a file lie in r.
	Run(file uint32, r layout.Range) error
}

// Outline tells o about a block.
func (s *Segment) Outline(block int, o Outliner) error {
	files := uint64(0)
	for r := s.outline(block).Reader(0); r.Len() > 0; {
		file := r.Uvarint()
		blob.Check(file <= files)
		if file == files {
			files++
			firstRecord := uint32(r.Uvarint())
			if err := o.File(r.Bytes(), firstRecord); err != nil {
				return err
			}
		}
		start := uint32(r.Uvarint())
		if err := o.Run(uint32(file), layout.Range{Start: start, End: start + uint32(r.Uvarint())}); err != nil {
			return err
		}
	}
	return nil
}

// A Kept says which blocks of a segment are still wanted, by the ranges of their lines.
type Kept struct {
	ends  []int64 // of each block's lines
	shift []int64 // by block: the lines of the unwanted blocks before it, or -1 if it is unwanted itself
}

// Keep returns the Kept of the blocks that keep accepts.
func (s *Segment) Keep(keep func(block int) bool) *Kept {
	k := new(Kept)
	var start, dropped int64
	for block := range s.Blocks {
		end, shift := s.Block(block).lineEnd, dropped
		if !keep(block) {
			shift, dropped = -1, dropped+end-start
		}
		k.ends, k.shift, start = append(k.ends, end), append(k.shift, shift), end
	}
	return k
}

// renumber returns the place of a line among those that are kept.
func (k *Kept) renumber(line int64) (int64, bool) {
	block := sort.Search(len(k.ends), func(i int) bool { return k.ends[i] > line })
	blob.Check(block < len(k.ends))
	return line - k.shift[block], k.shift[block] >= 0
}
