package index

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"seqfs/index/blob"
	"seqfs/index/layout"
	"seqfs/index/segment"
	"seqfs/index/tree"
	"seqfs/internal/scratch"
	"seqfs/seqfile"
)

// A manifestWriter lays out the tree of an update, from the segments alone.
type manifestWriter struct {
	*update
	head   head
	tree   tree.Builder
	blocks scratch.Buffer
	owners [][]uint32 // by segment and block

	headersInUse []seqfile.Header
}

func (u *update) write() (*Snapshot, error) {
	w := &manifestWriter{update: u}
	w.head = head{Times: segment.NoTimes, Groups: u.groups, written: time.Now().UnixNano()}
	defer w.tree.Release()
	defer w.blocks.Release()
	if err := w.layOut(); err != nil {
		return nil, err
	}
	id := blob.NewID()
	stored, err := u.shelf.keep(u.dir.folder+manifestName, func(dst io.Writer) error { return w.writeTo(dst, id) })
	if err != nil {
		return nil, err
	}
	s, err := u.dir.openSnapshot(stored, append([]*segment.Segment{}, u.segments...))
	if err != nil {
		return nil, err
	}
	s.digest = u.listing.digest
	u.shelf.sweep(u.dir, s, u.unmerged)
	return s, nil
}

func (w *manifestWriter) layOut() error {
	for _, g := range w.groups {
		w.tree.Groups = append(w.tree.Groups, w.treeGroup(&g))
	}
	for _, s := range w.segments {
		w.owners = append(w.owners, slices.Repeat([]uint32{noOwner}, s.Blocks))
	}
	renumbered := make([]uint32, len(w.headers.rows)+1)
	for i := range w.parts {
		p := &w.parts[i]
		if err := w.addPart(i, p); err != nil {
			return err
		}
		if p.header != 0 && renumbered[p.header] == 0 {
			w.headersInUse = append(w.headersInUse, w.headers.rows[p.header-1].Header)
			renumbered[p.header] = uint32(len(w.headersInUse))
		}
		p.header = renumbered[p.header]
	}

	memory := &w.dir.memory
	if w.Follows() && memory.copies == nil {
		memory.copies = tree.Copies{}
	}
	result, err := w.tree.Finish(w.dir.takenNames(w.listing), memory.copies)
	if err != nil {
		return err
	}
	if w.Follows() {
		memory.copies = result.Copies
	}
	w.sumUp(result)
	return nil
}

// treeGroup applies the rule for prefixes. Only the parts directly in the source lose the one that they share: in a
// subdirectory, a day on which one host logged would lose that host's name.
func (w *manifestWriter) treeGroup(g *Group) tree.Group {
	group := tree.Group{ID: fmt.Sprint(g.Declared), Kind: g.Kind}
	shown, wasShown := w.dir.memory.prefixes[g.Declared]
	switch {
	case w.options.StripPrefix != nil:
		group.Prefix = *w.options.StripPrefix
	case g.Declared.Packed || g.Kind == layout.Records:
	case w.dir.Parent != nil:
		group.TrimURLs = true
	case wasShown:
		group.Prefix = shown
	default:
		group.FindPrefix = true
	}
	return group
}

func (w *manifestWriter) addPart(i int, p *part) error {
	attributes, err := w.attributesOf(p)
	if err != nil {
		return err
	}
	h := &w.head
	h.withheld |= p.Withheld
	h.lenient = h.lenient || p.needsLeniency()
	switch {
	case p.isSkipped():
		h.Skipped++
	case len(p.losses()) > 0:
		h.Damaged++
	}
	if !p.isShown() {
		return nil
	}
	h.Parts++
	h.newest = max(h.newest, p.ModTime)
	h.Records += p.records
	h.StoredSize += p.Size
	h.Groups[p.group].Parts++
	h.Groups[p.group].Records += p.records

	err = w.tree.StartPart(tree.Part{
		Number: i, Group: int(p.group), Name: w.nameOfFile(p.Part), ModTime: p.ModTime, Withheld: p.Withheld,
		Lineage: p.lineage, Shown: w.states[i].shown,
		Attributes: attributes, HasLosses: len(p.losses()) > 0, IsWhole: !w.Source.IsDir(),
	})
	records := int64(0)
	for _, r := range p.blocks {
		for number := r.first; number < r.first+r.count && err == nil; number++ {
			s := w.segments[r.segment]
			block := s.Block(int(number))
			w.owners[r.segment][number] = uint32(h.Blocks)
			if err = w.addBlock(i, &block, records); err == nil {
				err = s.Outline(int(number), &w.tree)
			}
			records += int64(block.Records)
		}
	}
	if err != nil {
		return err
	}
	return w.tree.EndPart()
}

func (w *manifestWriter) addBlock(part int, b *segment.Block, firstRecord int64) error {
	h := &w.head
	firstFile := w.tree.StartBlock(uint32(h.Blocks), firstRecord)
	h.Blocks++
	h.Timed += int64(b.Timed)
	h.Untimed += int64(b.Untimed)
	h.Times.Join(b.Times)

	var buffer [blockRowSize]byte
	block := Block{Lineage: w.parts[part].lineage, Extent: b.Extent, PageSize: b.PageSize}
	row := blockRow{Block: block, part: uint32(part), firstFile: firstFile}
	return w.blocks.Append(row.appendTo(buffer[:0])...)
}

func (w *manifestWriter) sumUp(result tree.Result) {
	h := &w.head
	h.Files, h.Size, h.TextSize, h.numbered = result.Files, result.Size, result.TextSize, result.Numbered
	h.private = result.Private
	h.mapFiles = w.listing.mapFiles
	if w.dir.memory.kinds == nil {
		h.listing = w.listing.digest
	}
	if w.usedZone {
		h.zone = w.Rules.ZoneID
	}
	for i := range h.Groups {
		h.Groups[i].Prefix = w.tree.Groups[i].Prefix
	}
	for _, node := range slices.Sorted(maps.Keys(result.Yielded)) {
		h.yielded = append(h.yielded, yieldedName{node, result.Yielded[node]})
	}
	for i, s := range w.segments {
		use := segmentUse{Summary: s.Summary, whole: !slices.Contains(w.owners[i], noOwner)}
		if at := slices.Index(w.prior.opened, s); at >= 0 && !use.whole {
			use.withheld = w.prior.withheld | w.prior.segments[at].withheld
		}
		h.segments = append(h.segments, use)
		for _, lookup := range s.Lookups {
			h.TextSize += lookup.TextSize
		}
	}
}

func (w *manifestWriter) writeTo(dst io.Writer, id blob.ID) error {
	if err := writePrefix(dst, id); err != nil {
		return err
	}
	out := blob.NewWriter(id, dst)
	var record []byte
	ends := make([]byte, 0, 8*len(w.parts))
	for i := range w.parts {
		record = blob.AppendFields(record[:0], w.parts[i].fields)
		out.Add(record)
		ends = le.AppendUint64(ends, uint64(out.Offset()))
	}
	out.EndSection(nil)
	out.EndSection(ends)
	out.EndSection(blob.AppendFields(nil, func(f *blob.Fields) { blob.List(f, &w.headersInUse, headerFields) }))
	out.EndSection(w.blocks.Items)
	for _, owner := range slices.Concat(w.owners...) {
		out.Add(le.AppendUint32(record[:0], owner))
	}
	out.EndSection(nil)
	if err := w.tree.Write(out); err != nil {
		return err
	}
	out.EndSection(blob.AppendFields(nil, w.head.fields))
	_, err := out.Close()
	return err
}
