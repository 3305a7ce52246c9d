package index

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"

	"seqfs/index/blob"
	"seqfs/index/layout"
	"seqfs/index/segment"
	"seqfs/index/source"
	"seqfs/index/tree"
	"seqfs/seqfile"
)

// A Snapshot is what a directory's own parts held at one time. It never changes, and holds nothing that has to be
// closed. Call its methods and those of its Tree through [Dir.Ask] or [Snapshot.Ask].
type Snapshot struct {
	head
	Dir  *Dir
	Tree tree.Tree

	id         blob.ID
	digest     digest // of the listing that it agrees with
	manifest   *blob.Blob
	sections   []blob.Section
	opened     []*segment.Segment
	top        tree.Info
	distrusted atomic.Bool
}

func (d *Dir) emptySnapshot() *Snapshot {
	return &Snapshot{head: head{Times: segment.NoTimes}, Dir: d, sections: make([]blob.Section, sectionCount)}
}

// openSnapshot reads the head of a manifest. Its segments are those in known, or else are looked for.
func (d *Dir) openSnapshot(stored *io.SectionReader, known []*segment.Segment) (_ *Snapshot, err error) {
	defer blob.Catch(&err)
	id, content, err := openPrefixed(stored)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{Dir: d, id: id, manifest: blob.Open(id, content), opened: known}
	s.sections = s.manifest.Sections(sectionCount)
	s.Tree = tree.Open(s.sections[treeSection:])
	blob.ReadFields(s.sections[headSection].Reader(0), s.fields)
	if !d.index.Source.IsDir() {
		s.top = s.Tree.Info(tree.Root)
	}
	s.digest, s.IndexSize = s.listing, stored.Size()
	for _, use := range s.segments {
		blob.Check(len(use.Lookups) == len(d.index.Rules.Lookups))
		blob.Check(use.Blocks >= 0 && use.Blocks <= s.sections[ownerSection].Rows(4))
		s.IndexSize += use.Size()
		if known == nil {
			fetch, err := d.findSegment(use.ID)
			if err != nil {
				return nil, err
			}
			s.opened = append(s.opened, segment.Open(use.Summary, fetch))
		}
	}
	return s, nil
}

// findSegment holds on to a segment that is in the cache, and leaves one that is only in the store until it is needed.
func (d *Dir) findSegment(id blob.ID) (segment.Fetch, error) {
	name := d.folder + segmentName(id)
	stored, err := d.index.shelf.open(name)
	switch {
	case err == nil:
		return rangesOf(stored), nil
	case d.index.store == nil:
		return nil, err
	}
	return func(offset, size int64) (*io.SectionReader, error) { return d.index.store.fetch(name, offset, size) }, nil
}

func rangesOf(stored *io.SectionReader) segment.Fetch {
	return func(offset, size int64) (*io.SectionReader, error) {
		if offset < 0 || size < 0 || size > stored.Size()-offset {
			return nil, fmt.Errorf("%w: a segment is cut short", ErrInvalid)
		}
		return io.NewSectionReader(stored, offset, size), nil
	}
}

func (s *Snapshot) copyManifest(dst io.Writer) error {
	if err := writePrefix(dst, s.id); err != nil {
		return err
	}
	return s.manifest.CopyTo(dst)
}

// SameTree reports whether two snapshots of a directory are sure to have the same nodes with the same bytes.
func (s *Snapshot) SameTree(other *Snapshot) bool {
	return s.listing != "" && s.listing == other.listing
}

// Sound reports whether s has not been found to be damaged.
func (s *Snapshot) Sound() bool { return !s.distrusted.Load() }

// Verify checks every byte of the snapshot's files.
func (s *Snapshot) Verify() error {
	for _, opened := range s.opened {
		if err := opened.CopyTo(io.Discard); err != nil {
			return err
		}
	}
	return s.VerifyManifest()
}

// VerifyManifest checks all that reading the tree depends on.
func (s *Snapshot) VerifyManifest() error {
	if s.manifest == nil {
		return nil
	}
	return s.manifest.CopyTo(io.Discard)
}

// PackedName is like Tree.Name, but gives back a name that had to make way for a reserved one.
func (s *Snapshot) PackedName(n tree.Node) string {
	for _, y := range s.yielded {
		if y.node == n && s.Dir.Parent == nil && slices.Contains(reservedNames, y.name) {
			return y.name
		}
	}
	return string(s.Tree.Name(n))
}

func (s *Snapshot) partCount() int { return s.sections[partEndSection].Rows(8) }

func (s *Snapshot) part(i int) *part {
	start := uint64(0)
	if i > 0 {
		start = s.sections[partEndSection].Uint64(i - 1)
	}
	p := &part{Part: new(source.Part)}
	blob.ReadFields(s.sections[partSection].Reader(int64(start)), p.fields)
	blob.Check(p.Size >= 0 && !slices.Contains(strings.Split(p.File, "/"), ".."))
	blob.Check(!p.isShown() || int(p.group) < len(s.Groups))
	if p.notes != nil {
		p.notes.skip.Name = p.Name
		for i := range p.notes.losses {
			p.notes.losses[i].Part = s.Dir.index.Source.NameOf(*s.Dir.source.Load(), *p.Part)
		}
	}
	return p
}

func (s *Snapshot) headers() (headers []seqfile.Header) {
	if s.manifest != nil {
		blob.ReadFields(s.sections[headerSection].Reader(0), func(f *blob.Fields) { blob.List(f, &headers, headerFields) })
	}
	return headers
}

// EachHeader calls visit for each part that is shown, with its place in Groups.
func (s *Snapshot) EachHeader(visit func(group int, header *seqfile.Header)) {
	headers := s.headers()
	for i := range s.partCount() {
		if p := s.part(i); p.isShown() {
			blob.Check(int(p.header) <= len(headers))
			visit(int(p.group), &headers[p.header-1])
		}
	}
}

// A PartState tells how likely a part is to grow.
type PartState struct {
	source.Part
	Kind     layout.Kind
	IsNewest bool // of the directory's parts
}

// PartState describes one of the parts, as the Tree numbers them.
func (s *Snapshot) PartState(i int) PartState {
	p := s.part(i)
	blob.Check(p.isShown())
	return PartState{*p.Part, s.Groups[p.group].Kind, p.ModTime == s.newest}
}

// A Block describes one of the directory's blocks. Two that are equal have the same page, in any of its snapshots.
type Block struct {
	Lineage  uint64 // of its part
	Extent   seqfile.Extent
	PageSize uint32
}

// Block describes block i, counting in the order of the parts.
func (s *Snapshot) Block(i uint32) Block { return s.blockRow(i).Block }

// ReadPage reads and decodes a block. The page has exactly the size that the scan found. Release it when done.
func (s *Snapshot) ReadPage(i uint32) (_ layout.Page, err error) {
	defer blob.Catch(&err)
	x, dir, row := s.Dir.index, *s.Dir.source.Load(), s.blockRow(i)
	block, p := row.Block, s.part(int(row.part))
	blob.Check(p.isShown())
	l, err := x.Rules.Layout(s.Groups[p.group].Spec())
	if err != nil {
		return layout.Page{}, err
	}
	file, err := x.files.open(s.Dir, p.Part)
	if err != nil {
		return layout.Page{}, err
	}
	if file.Header.Marker != p.marker {
		err = fmt.Errorf("%s: %w", file.Name, seqfile.ErrChanged)
	}
	var page layout.Page
	if err == nil {
		x.counters.read.Add(block.Extent.Size)
		page, err = l.ReadPage(file, block.Extent)
	}
	if errors.Is(err, seqfile.ErrChanged) && x.Source.Unchanged(dir, *p.Part) {
		return layout.Page{}, rot(file, block, seqfile.BadChecksum, "its bytes differ from those that were indexed")
	} else if err != nil {
		return layout.Page{}, err
	}
	if page.Size != int64(block.PageSize) {
		defer page.Release()
		detail := fmt.Sprintf("a block shows as %d bytes instead of %d", page.Size, block.PageSize)
		return layout.Page{}, rot(file, block, seqfile.BadLength, detail)
	}
	return page, nil
}

// rot reports a block that has changed although its file shows no sign of having been written.
func rot(file *seqfile.File, block Block, cause seqfile.Cause, detail string) error {
	return &seqfile.DamageError{Part: file.Name, Offset: block.Extent.Offset, Cause: cause, Detail: detail}
}

// Select calls visit with each line of each event that a query asks for, in no order but that of an event's lines.
func (s *Snapshot) Select(q segment.Query, visit func(node tree.Node, block uint32, line *layout.Line) error) error {
	if q.Timed && !s.Times.Meet(q.Range) {
		return nil
	}
	first := 0 // of the segment's blocks, in owners
	for _, opened := range s.opened {
		err := opened.Select(q, func(line *segment.Line) error {
			blob.Check(int(line.Block) < opened.Blocks && line.Start <= line.End && line.Label <= line.End-line.Start)
			block := s.sections[ownerSection].Uint32(first + int(line.Block))
			if block == noOwner {
				return nil
			}
			firstFile := s.blockRow(block).firstFile
			return visit(s.Tree.NodeOfFile(int(firstFile)+int(line.File)), block, &line.Line)
		})
		if err != nil {
			return err
		}
		first += opened.Blocks
	}
	return nil
}

// kept returns the blocks of a segment that parts still have, or nil if that is all of them.
func (s *Snapshot) kept(i int) *segment.Kept {
	if s.segments[i].whole {
		return nil
	}
	first := 0
	for _, earlier := range s.opened[:i] {
		first += earlier.Blocks
	}
	return s.opened[i].Keep(func(block int) bool { return s.sections[ownerSection].Uint32(first+block) != noOwner })
}

// ModTime returns the latest time of any part, in nanoseconds since 1970.
func (s *Snapshot) ModTime() int64 { return s.newest }

// Withheld returns the permissions that any of the parts lacks.
func (s *Snapshot) Withheld() fs.FileMode { return s.withheld }

// Private returns the permissions to read that any packed file or directory lacks.
func (s *Snapshot) Private() fs.FileMode { return s.private }
