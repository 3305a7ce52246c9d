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

// scan reads what is new in the parts, and adds it as one segment.
func (u *update) scan() error {
	for {
		var wanted []int
		for i := range u.parts {
			if u.needsScan(i) {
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

func (u *update) needsScan(i int) bool {
	work, p := u.states[i].work, &u.parts[i]
	return work == scanWhole || work == scanRest && p.end < p.Size
}

// firstBatch returns as many of some parts as may be open at a time.
func (u *update) firstBatch(parts []int) []int {
	var memory int64
	for n, i := range parts {
		if n == maxOpenParts || memory > openPartsBudget {
			return parts[:n]
		}
		p := &u.parts[i]
		memory += memoryOfOpen(p.Part, u.headers.sizeOf(p.header))
	}
	return parts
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
	s := &scanner{
		update: u, builder: segment.NewBuilder(len(u.Rules.Lookups)), number: uint32(len(u.segments)), current: -1,
	}
	defer s.builder.Release()
	for rest := wanted; len(rest) > 0; {
		batch := u.firstBatch(rest)
		if err := s.scanBatch(batch); err != nil {
			return err
		}
		rest = rest[len(batch):]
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
	files, err := s.openBatch(batch)
	if err != nil {
		return err
	}
	for len(files) > 0 {
		cause := s.scanFiles(files)
		if cause == nil {
			return nil
		}
		failed, err := s.excuse(cause)
		if err != nil {
			return err
		}
		files = files[slices.Index(files, failed)+1:]
	}
	return nil
}

// openBatch returns what is left to scan of each of some parts.
func (s *scanner) openBatch(batch []int) (files []*seqfile.File, err error) {
	opened, err := parallel.Collect(s.width(), batch, func(i int) (openedPart, error) {
		file, err := s.files.open(s.dir, s.parts[i].Part)
		return openedPart{number: i, file: file, err: err}, nil
	})
	if err != nil {
		return nil, err
	}
	s.byFile = map[*seqfile.File]int{}
	for _, o := range opened {
		if o.err != nil {
			if err := s.passOver(o.number, o.err); err != nil {
				return nil, err
			}
			continue
		}
		p := &s.parts[o.number]
		p.end = max(p.end, o.file.Header.Size)
		rest := o.file.From(p.end)
		files, s.byFile[rest] = append(files, rest), o.number
	}
	return files, nil
}

type placedBlock struct {
	*layout.Placement
	block *seqfile.Block
}

// scanFiles goes on until a file fails.
func (s *scanner) scanFiles(files []*seqfile.File) error {
	byName, layouts := map[string]*part{}, map[*seqfile.File]*layout.Layout{}
	for _, f := range files {
		p := &s.parts[s.byFile[f]]
		byName[f.Name], layouts[f] = p, s.layouts[p.group]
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
			return err
		}
		err = s.add(placed)
		placed.Release()
		if err != nil {
			return err
		}
	}
	return nil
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

// excuse notes why a scan has stopped and returns the file at fault, unless that must fail the directory.
func (s *scanner) excuse(cause error) (failed *seqfile.File, err error) {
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
	damage := seqfile.DamageError{
		Offset: p.end, Cause: unshowable, Detail: fmt.Sprintf("record %d: %v", misfit.Record, misfit.Err),
	}
	s.lose(p, seqfile.Loss{DamageError: damage, End: p.Size})
	return misfit.File, nil
}

// Besides damage, a followed part ends for these reasons, where they would otherwise fail its directory.
const (
	unshowable seqfile.Cause = "a record cannot be shown" // it does not fit its layout or schema
	unreadable seqfile.Cause = "it may not be read"
)

func (s *scanner) add(placed placedBlock) error {
	if err := s.life.Err(); err != nil {
		return err
	}
	s.gate.sawPage(int64(placed.PageSize))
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
