package index

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"seqfs/index/layout"
	"seqfs/index/segment"
	"seqfs/internal/parallel"
	"seqfs/seqfile"
)

// partsPerBatch bounds the headers that a scan holds.
const partsPerBatch = 2048

// scan reads what is new in the parts, and adds it as one segment.
func (u *update) scan() error {
	for {
		var wanted []int
		for i := range u.parts {
			if work := u.states[i].work; work == scanWhole || work == scanRest && u.parts[i].end < u.parts[i].Size {
				wanted = append(wanted, i)
			}
		}
		if len(wanted) == 0 {
			return nil
		}
		if err := u.scanParts(wanted); err != nil {
			return err
		}
	}
}

// A scanner makes one segment.
type scanner struct {
	*update
	builder *segment.Builder
	number  uint32 // of that segment

	byFile  map[*seqfile.File]int // the parts of the current batch
	current int                   // the part of the last block
	again   []int                 // parts that have to be scanned from their start after all
}

func (u *update) scanParts(wanted []int) error {
	s := &scanner{update: u, builder: segment.NewBuilder(len(u.Rules.Lookups)), number: uint32(len(u.segments))}
	s.current = -1
	defer s.builder.Release()
	for batch := range slices.Chunk(wanted, partsPerBatch) {
		if err := s.scanBatch(batch); err != nil {
			return err
		}
	}
	for _, i := range wanted {
		u.states[i].work = nothing
	}
	for _, i := range s.again {
		p := &u.parts[i]
		p.records, p.end, p.blocks, p.notes, u.states[i].work = 0, 0, nil, nil, scanWhole
	}
	return u.addSegment(s.builder)
}

func (u *update) addSegment(b *segment.Builder) error {
	if b.Blocks() == 0 {
		return nil
	}
	var summary segment.Summary
	stored, err := u.shelf.keep(u.dir.folder+segmentName(b.ID()), func(dst io.Writer) (err error) {
		summary, err = b.Write(dst)
		return err
	})
	if err == nil {
		u.segments = append(u.segments, segment.Open(summary, rangesOf(stored)))
	}
	return err
}

func (s *scanner) scanBatch(batch []int) error {
	type opened struct {
		file *seqfile.File
		err  error
	}
	results, err := parallel.Collect(s.width(), batch, func(i int) (o opened, _ error) {
		o.file, o.err = s.files.open(s.dir, s.parts[i].Part)
		return o, nil
	})
	if err != nil {
		return err
	}
	var files []*seqfile.File
	s.byFile = map[*seqfile.File]int{}
	for n, i := range batch {
		file, p := results[n].file, &s.parts[i]
		if file == nil {
			if err := s.passOver(i, results[n].err); err != nil {
				return err
			}
			continue
		}
		p.end = max(p.end, file.Header.Size)
		file = file.From(p.end)
		files, s.byFile[file] = append(files, file), i
	}
	for len(files) > 0 {
		failed, err := s.scanFiles(files)
		if err != nil || failed == nil {
			return err
		}
		files = files[slices.Index(files, failed)+1:]
	}
	return nil
}

type placedBlock struct {
	*layout.Placement
	block *seqfile.Block
}

func (s *scanner) layoutOf(f *seqfile.File) *layout.Layout {
	return s.layouts[s.parts[s.byFile[f]].group]
}

// scanFiles goes on until a file fails. If that need not fail the directory, it returns the file.
func (s *scanner) scanFiles(files []*seqfile.File) (failed *seqfile.File, err error) {
	byName, layouts := map[string]*part{}, map[*seqfile.File]*layout.Layout{}
	for _, f := range files {
		byName[f.Name], layouts[f] = &s.parts[s.byFile[f]], s.layoutOf(f)
	}
	options := seqfile.ScanOptions{Progress: func(bytes int64) { s.counters.done.Add(bytes) }}
	if s.goesOnAfterDamage() {
		options.Salvage = func(loss seqfile.Loss) { s.lose(byName[loss.Part], loss) }
	}
	if !s.salvages() { // which decodes the values too, so that all it keeps can be read
		options.SkipValues = func(f *seqfile.File) bool { return !layouts[f].NeedsValues() }
	}
	place := func(block *seqfile.Block) (placedBlock, error) {
		placement, err := layouts[block.File].Place(block)
		return placedBlock{placement, block}, err
	}
	for placed, err := range seqfile.Scan(files, options, place, placedBlock.Release) {
		if err != nil {
			return s.recover(err)
		}
		err = s.add(placed)
		placed.Release()
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// lose notes damage. Unless it is salvaged, nothing after it counts.
func (s *scanner) lose(p *part, loss seqfile.Loss) {
	if !s.salvages() {
		loss.End = p.Size
	}
	if s.salvages() || len(p.losses()) == 0 {
		p.note().losses = append(p.losses(), loss)
	}
}

func (s *scanner) recover(cause error) (failed *seqfile.File, err error) {
	if read, ok := errors.AsType[*seqfile.ReadError](cause); ok {
		return read.File, s.passOver(s.byFile[read.File], cause)
	}
	misfit, ok := errors.AsType[*layout.RecordError](cause)
	if !ok {
		return nil, cause
	}
	p := &s.parts[s.byFile[misfit.File]]
	misfit.Record += p.records
	if !s.Follows() {
		return nil, cause
	}
	detail := fmt.Sprintf("record %d: %v", misfit.Record, misfit.Err)
	s.lose(p, seqfile.Loss{DamageError: seqfile.DamageError{Offset: p.end, Cause: unshowable, Detail: detail}, End: p.Size})
	return misfit.File, nil
}

// unshowable is why a followed part ends at a record that does not fit its layout or schema.
const unshowable seqfile.Cause = "a record cannot be shown"

func (s *scanner) add(placed placedBlock) error {
	if err := s.life.Err(); err != nil {
		return err
	}
	i, extent := s.byFile[placed.block.File], placed.block.Extent
	p := &s.parts[i]
	if len(p.losses()) > 0 && !s.salvages() {
		return nil
	}
	if i != s.current {
		s.current = i
		s.builder.EndEvents()
		p.blocks = append(p.blocks, blockRange{segment: s.number, first: uint32(s.builder.Blocks())})
	}
	orphans, err := s.builder.Add(extent, placed.block.Len(), s.groups[p.group].Kind, placed.Placement)
	// An event lies in one segment, so a line that may continue one from an earlier scan needs that scanned with it.
	resumed := len(p.blocks) > 1 && s.groups[p.group].Kind != layout.Files
	if orphans && resumed && !slices.Contains(s.again, i) {
		s.again = append(s.again, i)
	}
	p.blocks[len(p.blocks)-1].count++
	p.records += int64(placed.block.Len())
	p.end = extent.Offset + extent.Size
	s.usedZone = s.usedZone || placed.UsedZone
	return err
}
