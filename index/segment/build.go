package segment

import (
	"cmp"
	"encoding/binary"

	"seqfs/index/blob"
	"seqfs/index/layout"
	"seqfs/internal/scratch"
	"seqfs/internal/sorter"
	"seqfs/seqfile"
)

// A Builder gathers blocks, from a scan or from other segments, and writes them as one segment.
type Builder struct {
	summary  Summary
	blocks   scratch.Buffer
	outlines scratch.Buffer
	lines    lineWriter
	postings []*sorter.Sorter // by look-up: the name of a value → uv the first line of an event

	events map[string]*event // by stored path: the last of each file in the current part
}

// An event is one that later lines may continue.
type event struct {
	begun       bool
	first, last int64 // lines
	lastOffset  int
	time        int64
	timed       layout.LineFlags
}

// NewBuilder returns a Builder for a number of look-ups. Release it when done.
func NewBuilder(lookups int) *Builder {
	b := &Builder{summary: Summary{ID: blob.NewID(), Times: NoTimes, Lookups: make([]LookupSummary, lookups)}}
	for range lookups {
		b.postings = append(b.postings, sorter.Within(sorter.DefaultBudget/lookups))
	}
	return b
}

// ID returns the ID that the segment will have.
func (b *Builder) ID() blob.ID { return b.summary.ID }

// Blocks returns the number of blocks so far.
func (b *Builder) Blocks() int { return b.summary.Blocks }

// Release frees the builder's memory and temporary files.
func (b *Builder) Release() {
	b.blocks.Release()
	b.outlines.Release()
	b.lines.release()
	for _, s := range b.postings {
		s.Close()
	}
}

// EndEvents keeps later lines from continuing any event so far. Call it between parts.
func (b *Builder) EndEvents() { b.events = nil }

// Add takes the next block of a part. It reports whether a line wanted to continue an event, and found none.
func (b *Builder) Add(extent seqfile.Extent, records int, kind layout.Kind, p *layout.Placement) (bool, error) {
	block := Block{Extent: extent, PageSize: p.PageSize, Records: uint32(records), Times: NoTimes}
	if err := b.addOutline(p); err != nil {
		return false, err
	}
	orphans, err := b.addLines(&block, b.eventsOf(kind, p), p)
	if err != nil {
		return false, err
	}
	block.Untimed = uint32(p.Untimed + orphans)
	return orphans > 0, b.endBlock(block)
}

func (b *Builder) endBlock(block Block) error {
	block.outlineEnd, block.lineEnd = int64(len(b.outlines.Items)), b.lines.count
	b.summary.Blocks++
	b.summary.Lines = b.lines.count
	b.summary.Times.Join(block.Times)
	var row [blockRowSize]byte
	return b.blocks.Append(block.append(row[:0])...)
}

func (b *Builder) addOutline(p *layout.Placement) error {
	const maxRunSize = 5 * binary.MaxVarintLen32
	files := 0
	for _, run := range p.Runs.Items {
		path := p.Path(int(run.File))
		if err := b.outlines.Grow(maxRunSize + len(path)); err != nil {
			return err
		}
		out := binary.AppendUvarint(b.outlines.Items, uint64(run.File))
		if int(run.File) == files {
			out = binary.AppendUvarint(out, uint64(p.Files.Items[files].FirstRecord))
			out = append(binary.AppendUvarint(out, uint64(len(path))), path...)
			files++
		}
		out = binary.AppendUvarint(out, uint64(run.Start))
		b.outlines.Items = binary.AppendUvarint(out, uint64(run.End-run.Start))
	}
	return nil
}

// eventsOf returns the last event of each file of a block, or nil if no line can continue one.
func (b *Builder) eventsOf(kind layout.Kind, p *layout.Placement) []*event {
	if !p.MayContinue {
		return nil
	}
	if b.events == nil {
		b.events = map[string]*event{}
	}
	events := make([]*event, len(p.Files.Items))
	for file := range events {
		events[file] = cmp.Or(b.events[string(p.Path(file))], new(event))
		if kind != layout.Files { // where a path that comes again is another file
			b.events[string(p.Path(file))] = events[file]
		}
	}
	return events
}

func (b *Builder) addLines(block *Block, events []*event, p *layout.Placement) (orphans int, err error) {
	hits, names, nameStart := p.Hits.Items, p.Names(), 0
	var posting [binary.MaxVarintLen64]byte
	for i := range p.Lines.Items {
		line, first := Line{Line: p.Lines.Items[i], Block: uint32(b.summary.Blocks)}, b.lines.count
		if line.Flags&layout.Timed != 0 {
			block.Timed++
		}
		if events != nil {
			e := events[line.File]
			if line.Flags&layout.Continues != 0 && !e.begun {
				line.Flags &^= layout.Continues
				orphans++
			}
			first = b.join(e, &line)
		}
		if line.Flags&layout.Timed != 0 {
			block.Times.Join(Times{line.Time, line.Time})
		}
		if line.Flags&layout.MidRecord != 0 {
			b.summary.SplitRecords = p.StoredKeys
		}
		if err := b.lines.add(&line); err != nil {
			return 0, err
		}

		for ; len(hits) > 0 && int(hits[0].Line) == i; nameStart, hits = hits[0].NameEnd, hits[1:] {
			name, lookup := names[nameStart:hits[0].NameEnd], hits[0].Lookup
			if err := b.postings[lookup].Add(name, binary.AppendUvarint(posting[:0], uint64(first))); err != nil {
				return 0, err
			}
			if summary := &b.summary.Lookups[lookup]; summary.First == "" {
				summary.First = string(layout.StoredName(name).Entry())
			}
		}
	}
	return orphans, nil
}

// join makes the line that is about to be added the last of a file's event, and returns the first line of that event.
func (b *Builder) join(e *event, line *Line) (first int64) {
	if line.Flags&layout.Continues == 0 {
		*e = event{begun: true, first: b.lines.count, time: line.Time, timed: line.Flags & layout.Timed}
	} else {
		line.Time, line.Flags, line.back = e.time, line.Flags|e.timed, b.lines.count-e.last
		b.lines.stored.Items[e.lastOffset] |= byte(continued)
	}
	e.last, e.lastOffset = b.lines.count, len(b.lines.stored.Items)
	return e.first
}

// Copy takes the blocks of a segment that keep accepts, in their order. It reads nothing of the source.
func (b *Builder) Copy(s *Segment, keep func(block int) bool) (err error) {
	defer blob.Catch(&err)
	b.summary.SplitRecords = b.summary.SplitRecords || s.SplitRecords
	base, lines := b.lines.count, s.lineCursor()
	for block := range s.Blocks {
		if !keep(block) {
			continue
		}
		if err := b.copyBlock(s, block, &lines); err != nil {
			return err
		}
	}

	kept := s.Keep(keep)
	var posting [binary.MaxVarintLen64]byte
	for lookup, postings := range b.postings {
		for c := s.Values(lookup); err == nil && c.Next(); {
			c.eachKept(kept, func(line int64) {
				err = cmp.Or(err, postings.Add(c.Name, binary.AppendUvarint(posting[:0], uint64(base+line))))
			})
		}
	}
	return err
}

func (b *Builder) copyBlock(s *Segment, i int, lines *lineCursor) error {
	block, outline := s.Block(i), s.outline(i)
	if err := b.outlines.Append(outline.Bytes(0, int(outline.Size()))...); err != nil {
		return err
	}
	for number := s.before(i).lineEnd; number < block.lineEnd; number++ {
		lines.seek(number)
		line := lines.Line
		line.Block = uint32(b.summary.Blocks)
		if err := b.lines.add(&line); err != nil {
			return err
		}
	}
	return b.endBlock(block)
}
