package index

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"

	"seqfs/index/blob"
	"seqfs/index/layout"
	"seqfs/index/segment"
	"seqfs/index/source"
	"seqfs/index/tree"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

const (
	magic        = "seqfs index\n"
	manifestName = "manifest"
	prefixSize   = len(magic) + 8

	blockRowSize = 36
	noOwner      = ^uint32(0)
)

// The sections of a manifest, in order.
const (
	partSection = iota
	partEndSection
	headerSection
	blockSection
	ownerSection
	treeSection
	headSection  = treeSection + tree.Sections
	sectionCount = headSection + 1
)

var le = binary.LittleEndian

func folderName(dir string) string {
	sum := sha256.Sum256([]byte(dir))
	return fmt.Sprintf("%x", sum[:10])
}

func segmentName(id blob.ID) string { return fmt.Sprintf("%016x%s", uint64(id), segmentSuffix) }

const segmentSuffix = ".segment"

// A digest stands for all in a listing that a manifest depends on. It leaves out where the source is and how it is
// reached, so that one index serves many hosts.
type digest string

func (d *Dir) digestOf(l *listing) digest {
	if len(l.parts) == 0 {
		return ""
	}
	hash := sha256.New()
	fmt.Fprintf(hash, "%s %q %d\n", d.index.describePrefix(), d.takenNames(l), l.mapFiles)
	var record []byte
	for i := range l.parts {
		p := &l.parts[i]
		record = blob.AppendFields(record[:0], func(f *blob.Fields) {
			listedFields(p, f)
			blob.String(f, new(d.index.nameOfFile(p)))
		})
		hash.Write(record)
	}
	return digest(hash.Sum(nil))
}

// nameOfFile returns the name of a part's file under the records layout.
func (x *Index) nameOfFile(p *source.Part) string {
	if x.Follows() {
		return layout.PartFileName(p.FinalName())
	}
	return layout.PartFileName(p.Name)
}

// Totals are those of a directory's own parts, or of many directories.
type Totals struct {
	Parts, Records, Blocks, Files int64
	StoredSize                    int64 // of the parts
	Size                          int64 // of the files
	TextSize                      int64 // of all names and distinct values, which an index holds whatever its design
	IndexSize                     int64
	Timed, Untimed                int64 // events
	Skipped, Damaged              int64 // parts
}

func (t *Totals) numbers() []*int64 {
	return []*int64{&t.Parts, &t.Records, &t.Blocks, &t.Files, &t.StoredSize, &t.Size, &t.TextSize, &t.IndexSize,
		&t.Timed, &t.Untimed, &t.Skipped, &t.Damaged}
}

// A Group is the parts of a directory that share their classes and seqfs.* metadata. Their files merge.
type Group struct {
	Declared layout.Spec // what their headers and the options say
	Kind     layout.Kind // as declared, or else as guessed
	Prefix   string      // what the tree leaves out of the stored paths
	Parts    int64
	Records  int64
}

// Spec returns what the group's layout is made from.
func (g *Group) Spec() layout.Spec {
	spec := g.Declared
	spec.Kind = g.Kind
	return spec
}

func (g *Group) fields(f *blob.Fields) {
	blob.String(f, &g.Declared.Kind, &g.Kind)
	blob.Flags(f, &g.Declared.Packed)
	for _, spec := range []*writable.Spec{&g.Declared.Key, &g.Declared.Value} {
		stored := spec.Strings()
		count := len(stored)
		blob.Strings(f, &stored)
		blob.Check(len(stored) == count)
		if f.Reading() {
			*spec = writable.SpecOf(stored)
		}
	}
	blob.String(f, &g.Prefix)
	blob.Number(f, &g.Parts, &g.Records)
}

// A head is the part of a manifest that is read when it is opened.
type head struct {
	Totals
	Times  segment.Times
	Groups []Group

	listing  digest // empty if the tree also depends on what was shown before
	zone     string // of the times that name none, if there are any
	written  int64
	newest   int64       // the latest time of any part
	withheld fs.FileMode // the permissions that any part lacks
	private  fs.FileMode // the permissions to read that any packed file or directory lacks
	// lenient says that something was passed over, which only some options allow.
	lenient  bool
	numbered int64 // files that are shown as name~n
	yielded  []yieldedName
	mapFiles []source.MapStamp
	segments []segmentUse
}

type yieldedName struct {
	node tree.Node
	name string
}

type segmentUse struct {
	segment.Summary
	whole    bool        // all its blocks belong to parts
	withheld fs.FileMode // unless whole: the permissions that the parts lacked which had the others
}

func (h *head) fields(f *blob.Fields) {
	blob.String(f, &h.listing)
	blob.String(f, &h.zone)
	blob.Number(f, append(h.numbers(), &h.Times.First, &h.Times.Last, &h.written, &h.newest, &h.numbered)...)
	blob.Number(f, &h.withheld, &h.private)
	blob.Flags(f, &h.lenient)
	blob.List(f, &h.Groups, (*Group).fields)
	blob.List(f, &h.yielded, func(y *yieldedName, f *blob.Fields) {
		blob.Number(f, &y.node)
		blob.String(f, &y.name)
	})
	blob.List(f, &h.mapFiles, func(stamp *source.MapStamp, f *blob.Fields) { blob.Number(f, stamp) })
	blob.List(f, &h.segments, func(s *segmentUse, f *blob.Fields) {
		s.Fields(f)
		blob.Flags(f, &s.whole)
		blob.Number(f, &s.withheld)
	})
}

// A blockRow is an entry of a manifest's blocks.
type blockRow struct {
	Block
	part      uint32
	firstFile uint32 // in the tree's files
}

func (r *blockRow) appendTo(dst []byte) []byte {
	dst = le.AppendUint64(dst, uint64(r.Extent.Offset))
	for _, field := range [...]uint32{uint32(r.Extent.Size), r.Extent.Checksum, r.PageSize, r.part} {
		dst = le.AppendUint32(dst, field)
	}
	return le.AppendUint32(le.AppendUint64(dst, r.Lineage), r.firstFile)
}

func (s *Snapshot) blockRow(i uint32) blockRow {
	row := (*[blockRowSize]byte)(s.sections[blockSection].Row(int(i), blockRowSize))
	extent := seqfile.Extent{
		Offset: int64(le.Uint64(row[0:])), Size: int64(le.Uint32(row[8:])), Checksum: le.Uint32(row[12:]),
	}
	block := Block{Extent: extent, PageSize: le.Uint32(row[16:]), Lineage: le.Uint64(row[24:])}
	return blockRow{Block: block, part: le.Uint32(row[20:]), firstFile: le.Uint32(row[32:])}
}

// A part is what a manifest keeps of a file that was listed as one. There may be a million, so it is kept small.
type part struct {
	*source.Part
	// lineage stays the same for as long as the part only grows or is renamed.
	lineage uint64
	marker  [16]byte
	header  uint32 // its number, from 1; 0 if it could not be read
	group   uint32
	records int64
	end     int64 // of the last block that was scanned
	blocks  []blockRange
	notes   *notes // nil for most
}

// A blockRange is neighbouring blocks of a segment.
type blockRange struct{ segment, first, count uint32 }

type notes struct {
	skip   source.Skip // if it has a Reason
	losses []seqfile.Loss
	sample *layout.Sample
}

func (p *part) note() *notes {
	if p.notes == nil {
		p.notes = new(notes)
	}
	return p.notes
}

func (p *part) isSkipped() bool { return p.notes != nil && p.notes.skip.Reason != 0 }

// isShown reports whether the part belongs to a group.
func (p *part) isShown() bool { return p.header != 0 && !p.isSkipped() }

func (p *part) losses() []seqfile.Loss {
	if p.notes == nil {
		return nil
	}
	return p.notes.losses
}

func listedFields(p *source.Part, f *blob.Fields) {
	blob.String(f, &p.Name, &p.File, &p.Version)
	blob.Number(f, &p.Size, &p.ModTime, &p.Changed)
	blob.Number(f, &p.Withheld)
	blob.Flags(f, &p.IsMap, &p.HasSidecar, &p.Unfinished)
}

func (p *part) fields(f *blob.Fields) {
	listedFields(p.Part, f)
	blob.Number(f, &p.lineage)
	blob.Array(f, p.marker[:])
	blob.Number(f, &p.header, &p.group)
	blob.Number(f, &p.records, &p.end)
	blob.List(f, &p.blocks, func(r *blockRange, f *blob.Fields) { blob.Number(f, &r.segment, &r.first, &r.count) })
	hasNotes := p.notes != nil
	blob.Flags(f, &hasNotes)
	if hasNotes {
		p.note().fields(f)
	}
}

func (n *notes) fields(f *blob.Fields) {
	blob.Number(f, &n.skip.Reason)
	blob.String(f, &n.skip.Detail)
	blob.List(f, &n.losses, func(l *seqfile.Loss, f *blob.Fields) {
		blob.Number(f, &l.Offset, &l.End)
		blob.String(f, &l.Cause)
		blob.String(f, &l.Detail)
	})
	hasSample := n.sample != nil
	blob.Flags(f, &hasSample)
	if hasSample {
		n.sample = cmp.Or(n.sample, new(layout.Sample))
		blob.String(f, &n.sample.Records)
		blob.Number(f, &n.sample.Bytes)
	}
}

// headerFields leaves out the marker, so that most parts of a directory share a header.
func headerFields(h *seqfile.Header, f *blob.Fields) {
	blob.Number(f, &h.Version)
	blob.Number(f, &h.Compression)
	blob.String(f, &h.KeyClass, &h.ValueClass, &h.Codec)
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(h.Metadata)) {
		pairs = append(pairs, name, h.Metadata[name])
	}
	blob.Strings(f, &pairs)
	if f.Reading() {
		blob.Check(len(pairs)%2 == 0 && h.Compression <= seqfile.PerBlock)
		h.Metadata = map[string]string{}
		for pair := range slices.Chunk(pairs, 2) {
			h.Metadata[pair[0]] = pair[1]
		}
	}
}

func writePrefix(dst io.Writer, id blob.ID) error {
	_, err := dst.Write(le.AppendUint64([]byte(magic), uint64(id)))
	return err
}

// openPrefixed returns the ID that a file starts with, and the rest of the file.
func openPrefixed(stored *io.SectionReader) (blob.ID, *io.SectionReader, error) {
	var prefix [prefixSize]byte
	if n, _ := stored.ReadAt(prefix[:], 0); n < prefixSize || string(prefix[:len(magic)]) != magic {
		return 0, nil, ErrInvalid
	}
	rest := io.NewSectionReader(stored, int64(prefixSize), stored.Size()-int64(prefixSize))
	return blob.ID(le.Uint64(prefix[len(magic):])), rest, nil
}
