package layout

import (
	"bytes"
	"encoding/binary"

	"seqfs/index/selector"
	"seqfs/index/timestamp"
	"seqfs/internal/scratch"
	"seqfs/internal/sniff"
	"seqfs/seqfile"
	"seqfs/seqfile/writable/value"
)

// A LongWritable key between these milliseconds, the starts of 2000 and 2100, is a time.
const (
	firstKeyTime = 946_684_800_000
	endKeyTime   = 4_102_444_800_000
)

// A Placement says where the records of one block go. Release it when done.
type Placement struct {
	PageSize uint32
	// Files are those that the block adds to, in the order of their first records. The rest refer to them by number.
	Files scratch.Slice[File]
	Runs  scratch.Slice[Run]
	// Lines leaves out those that no look-up and no time can lead to.
	Lines scratch.Slice[Line]
	Hits  scratch.Slice[Hit]
	// Untimed counts the lines, those left out too, that have no time and continue nothing.
	Untimed  int
	UsedZone bool // some time named no zone of its own
	// MayContinue says that a line, in this block or a later one, may have the flag Continues.
	MayContinue bool
	// StoredKeys says that a hit of the first look-up holds for every line of its record.
	StoredKeys bool

	paths, names scratch.Buffer
}

// A File is one that has records in a block.
type File struct {
	FirstRecord uint32 // in the block
	pathEnd     int
}

// A Run is neighbouring records of one file.
type Run struct {
	File uint32
	Range
}

// A Line is the least that a filter can show: a record, or under Files a line of one. An event is a line and those
// that continue it.
type Line struct {
	Range
	File  uint32
	Label uint32 // the bytes that stand before the value
	Time  int64  // in nanoseconds since 1970
	Flags LineFlags
}

// LineFlags say more about a Line.
type LineFlags uint8

// The flags of a line.
const (
	Timed     LineFlags = 1 << iota // it has a time
	Continues                       // it belongs to the event before it in the same file and part
	MidRecord                       // it is not the first line of its record
	Unended                         // no line feed ends it
)

// A Hit says that a line has a value of a look-up. The same one may come twice.
type Hit struct {
	NameEnd int // in Names, where the value's name starts at the end of the one before
	Line    uint32
	Lookup  uint32
}

// Path returns the stored path of a file. Under Records it is empty.
func (p *Placement) Path(file int) []byte {
	start := 0
	if file > 0 {
		start = p.Files.Items[file-1].pathEnd
	}
	return p.paths.Items[start:p.Files.Items[file].pathEnd]
}

// Names returns the names of the hits' values, as AppendStoredName spells them, end to end.
func (p *Placement) Names() []byte { return p.names.Items }

// Release recycles the placement's memory.
func (p *Placement) Release() {
	p.Files.Release()
	p.Runs.Release()
	p.Lines.Release()
	p.Hits.Release()
	p.paths.Release()
	p.names.Release()
}

// A placer fills a Placement.
type placer struct {
	*Placement
	recordReader

	file     uint32            // of the current record
	lastPath []byte            // that file's
	numbers  map[string]uint32 // of the files, under Lines

	found selector.Values
	line  scratch.Buffer
	json  []byte
}

// Place finds where each record of a block lies in its page, and the values and times in it.
func (l *Layout) Place(b *seqfile.Block) (_ *Placement, err error) {
	p := placer{Placement: new(Placement), recordReader: recordReader{Layout: l, block: b, wantValues: l.NeedsValues()}}
	defer p.line.Release()
	p.MayContinue, p.StoredKeys = l.rules.continues(), l.rules.StoredKeys()
	if p.PageSize, err = p.each(p.addRecord); err != nil {
		p.Release()
		return nil, err
	}
	return p.Placement, nil
}

func (p *placer) addRecord(r *record) error {
	if err := p.addRun(r); err != nil {
		return err
	}
	if err := p.decodeFields(); err != nil {
		return err
	}
	line := Line{Range: r.Range, File: p.file, Label: r.labelSize()}
	if p.keyIsTime {
		if nanos, ok := keyTime(p.block.Key(r.number)); ok {
			line.Time, line.Flags = nanos, Timed
		}
	}
	switch {
	case p.Kind != Files && r.Start == r.End: // it stands for an empty file
		return nil
	case p.Kind != Files || len(r.value) == 0 || !p.rules.selects() && line.Flags&Timed == 0:
		return p.addLine(line, r.value)
	case p.readsFields() || sniff.File(r.value) != "": // what is found then lies in no one line
		return p.addLine(line, r.value)
	}
	for text := range bytes.Lines(r.value) {
		line.End = line.Start + uint32(len(text))
		text, ended := bytes.CutSuffix(text, []byte("\n"))
		if !ended {
			line.Flags |= Unended
		}
		if err := p.addLine(line, text); err != nil {
			return err
		}
		line.Start, line.Flags = line.End, line.Flags|MidRecord
	}
	return nil
}

func keyTime(longWritable []byte) (nanos int64, ok bool) {
	millis := int64(binary.BigEndian.Uint64(longWritable))
	return millis * 1e6, millis >= firstKeyTime && millis < endKeyTime
}

func (p *placer) addRun(r *record) error {
	if runs := p.Runs.Items; len(runs) > 0 && p.Kind != Files && bytes.Equal(r.path, p.lastPath) {
		runs[len(runs)-1].End = r.End
		return nil
	}
	file, known := p.numbers[string(r.path)]
	if !known {
		file = uint32(len(p.Files.Items))
		if err := p.addFile(r); err != nil {
			return err
		}
	}
	p.file, p.lastPath = file, p.Path(int(file))
	return p.Runs.Add(Run{file, r.Range})
}

func (p *placer) addFile(r *record) error {
	const maxRemembered = 1 << 16 // a file that is forgotten gets a second number, which only takes room
	if err := CheckDepth(r.path); err != nil {
		return err
	}
	if p.Kind == Lines {
		if p.numbers == nil || len(p.numbers) == maxRemembered {
			p.numbers = map[string]uint32{}
		}
		p.numbers[string(r.path)] = uint32(len(p.Files.Items))
	}
	if err := p.paths.Append(r.path...); err != nil {
		return err
	}
	return p.Files.Add(File{uint32(r.number), len(p.paths.Items)})
}

// addLine takes a line of the current record, and its value without a line feed.
func (p *placer) addLine(line Line, value []byte) error {
	hasKey, hits := p.StoredKeys && len(p.key) > 0, len(p.Hits.Items)
	if hasKey && line.Flags&MidRecord == 0 {
		if err := p.addHit(0, p.key); err != nil {
			return err
		}
	}
	if p.rules.selects() && (line.Start < line.End || p.readsFields()) {
		if err := p.search(&line, value); err != nil {
			return err
		}
	}
	if line.Flags&(Timed|Continues) == 0 && line.Start < line.End {
		p.Untimed++
	}
	if !hasKey && len(p.Hits.Items) == hits && line.Flags&(Timed|Continues) == 0 {
		return nil
	}
	return p.Lines.Add(line)
}

func (p *placer) addHit(lookup int, value []byte) error {
	if err := p.names.Grow(maxStoredNameSize(value)); err != nil {
		return err
	}
	p.names.Items = AppendStoredName(p.names.Items, value)
	return p.Hits.Add(Hit{len(p.names.Items), uint32(len(p.Lines.Items)), uint32(lookup)})
}

// search adds the hits of a line, and gives it its time.
func (p *placer) search(line *Line, value []byte) error {
	p.line.Items = p.line.Items[:0]
	for lookup, selectors := range p.rules.selectors {
		if err := p.find(value, selectors...); err != nil {
			return err
		}
		for i := range p.found.Len() {
			if err := p.addHit(lookup, p.found.At(i)); err != nil {
				return err
			}
		}
	}
	if p.rules.clock == nil {
		return nil
	}
	time, ok, err := p.findTime(value)
	switch {
	case ok:
		line.Time, line.Flags = time.Nanos, line.Flags|Timed
		p.UsedZone = p.UsedZone || time.UsedZone
	case p.rules.continues():
		line.Flags |= Continues
	}
	return err
}

func (p *placer) findTime(value []byte) (time timestamp.Time, ok bool, err error) {
	clock := p.rules.clock
	if clock.selector == nil {
		if p.Kind == Lines && p.hasLabel { // the line as it was packed starts with its key
			time, ok = clock.reader.ParseStart(p.key)
		}
		if !ok {
			time, ok = clock.reader.ParseStart(value)
		}
		return time, ok, nil
	}
	err = p.find(value, clock.selector)
	for i := 0; i < p.found.Len() && !ok; i++ {
		time, ok = clock.reader.Parse(p.found.At(i))
	}
	return time, ok, err
}

// find leaves the values of some selectors in found.
func (p *placer) find(value []byte, selectors ...*selector.Selector) error {
	p.found.Reset()
	for _, s := range selectors {
		if err := p.findBy(s, value); err != nil {
			return err
		}
	}
	return nil
}

func (p *placer) findBy(s *selector.Selector, value []byte) error {
	if s.Kind() == selector.JSON && p.readsFields() {
		return s.FindInDecoded(p.json, &p.found)
	}
	text, err := p.textFor(s, value)
	if err != nil {
		return err
	}
	return s.Find(text, &p.found)
}

// decodeFields leaves the current record's value in json, if a selector wants that. One string may be JSON itself,
// and is read as it shows.
func (p *placer) decodeFields() error {
	if p.json = p.json[:0]; !p.rules.selectsJSON || !p.ValueType.Structured() {
		return nil
	}
	return p.ValueType.Visit(p.block.Value(p.number), func(v value.Value) error {
		if v.Kind() != value.String && v.Kind() != value.Bytes {
			p.json = v.AppendLooseJSON(p.json)
		}
		return nil
	})
}

func (p *placer) readsFields() bool { return len(p.json) > 0 }

// textFor returns what a selector reads: for JSON the value, and else the whole line.
func (p *placer) textFor(s *selector.Selector, value []byte) (text []byte, err error) {
	switch {
	case s.Kind() == selector.JSON || p.labelSize() == 0:
		return value, nil
	case len(p.line.Items) == 0:
		if err := p.line.Grow(int(p.End - p.Start)); err != nil {
			return nil, err
		}
		p.line.Items = p.appendText(p.line.Items)
	}
	return p.line.Items, nil
}
