package index

import (
	"errors"
	"fmt"
	"math"
	"path"

	"seqfs/index/layout"
	"seqfs/index/source"
	"seqfs/internal/scratch"
	"seqfs/internal/sorter"
	"seqfs/seqfile"
)

// maxCount bounds each of blocks, keys and nodes, so that a key and a node fit in one inode number.
const maxCount = math.MaxInt32

func tooMany(what string) error { return fmt.Errorf("the source has more than %d %s", maxCount, what) }

// A builder gathers what a scan finds. Files get numbers as they are first met, and keep them until the tree is known;
// until then the Node of a Span holds such a number.
type builder struct {
	manifest
	parts       []*source.TreePart
	layouts     []*layout.Layout // by group
	partNumbers map[*seqfile.File]int

	blocks      scratch.Buffer
	paths       *pathSet
	samplePaths [][]byte            // by group: one path as it is stored
	spans       scratch.Slice[Span] // of the whole tree
	postings    *sorter.Sorter      // key name → Span
	tree        tree

	nextPart    int   // the first that the scan has not reached
	partRecords int64 // in the part before that
}

func (b *builder) release() {
	b.blocks.Release()
	b.paths.release()
	b.spans.Release()
	b.postings.Close()
	b.tree.release()
}

func (b *builder) layoutOf(f *seqfile.File) *layout.Layout {
	return b.layouts[b.PartGroups[b.partNumbers[f]]]
}

func (b *builder) scan(files []*seqfile.File, salvage bool, progress func(int64)) error {
	options := seqfile.ScanOptions{Progress: progress}
	if salvage { // decodes the values too, so that all it keeps can be read
		options.Salvage = func(loss seqfile.Loss) { b.Losses = append(b.Losses, loss) }
	} else {
		options.SkipValues = func(f *seqfile.File) bool { return !b.layoutOf(f).NeedsValues() }
	}
	work := func(block *seqfile.Block) (*placement, error) { return place(b.layoutOf(block.File), block) }
	for p, err := range seqfile.Scan(files, options, work, (*placement).Release) {
		if record, ok := errors.AsType[*layout.RecordError](err); ok && b.partNumbers[record.File] < b.nextPart {
			record.Record += b.partRecords
		}
		if err != nil {
			return err
		}
		err = b.add(p)
		p.Release()
		if err != nil {
			return err
		}
	}
	return b.reach(len(files) - 1)
}

// reach moves on to a part. Under the records layout each part is a file, even if it has no records.
func (b *builder) reach(part int) error {
	for ; b.nextPart <= part; b.nextPart++ {
		b.partRecords = 0
		if group := b.PartGroups[b.nextPart]; b.Groups[group].Spec.Kind == layout.Records {
			name := path.Base(b.parts[b.nextPart].Path)
			if _, err := b.paths.add(group, b.nextPart, []byte(name), false); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *builder) add(p *placement) error {
	part := b.partNumbers[p.block.File]
	if err := b.reach(part); err != nil {
		return err
	}
	block, err := b.addBlock(p, part)
	if err != nil {
		return err
	}

	b.samplePaths[b.PartGroups[part]] = p.lastPath
	first := len(b.spans.Items)
	if err := b.addRuns(p, part, block); err != nil {
		return err
	}
	runs := b.spans.Items[first:]
	var encoded [spanSize]byte
	start := 0
	for _, hit := range p.hits.Items {
		putSpan(&encoded, Span{runs[hit.run].Node, block, hit.Range})
		if err := b.postings.Add(p.keys.Items[start:hit.keyEnd], encoded[:]); err != nil {
			return err
		}
		start = hit.keyEnd
	}
	if b.FirstKey == "" && len(p.hits.Items) > 0 {
		b.FirstKey = string(KeyEntry{name: p.keys.Items[:p.hits.Items[0].keyEnd]}.Name())
	}
	return nil
}

func (b *builder) addBlock(p *placement, part int) (Block, error) {
	number := len(b.blocks.Items) / blockSize
	if number == maxCount {
		return 0, tooMany("blocks")
	}
	records := int64(p.block.Len())
	b.Records += records
	b.Groups[b.PartGroups[part]].Records += records
	b.partRecords += records

	entry := le.AppendUint64(make([]byte, 0, blockSize), uint64(p.block.Extent.Offset))
	for _, field := range []uint32{uint32(p.block.Extent.Size), p.block.Extent.Checksum, uint32(part), p.pageSize} {
		entry = le.AppendUint32(entry, field)
	}
	return Block(number), b.blocks.Append(entry...)
}

func (b *builder) addRuns(p *placement, part int, block Block) (err error) {
	start := 0
	for _, run := range p.runs.Items {
		file := b.paths.count() - 1 // the part's own, under the records layout
		if kind := p.layout.Kind; kind != layout.Records {
			name := p.paths.Items[start:run.pathEnd]
			if file, err = b.paths.add(b.PartGroups[part], part, name, kind == layout.Lines); err != nil {
				return err
			}
		}
		if err := b.spans.Add(Span{Node(file), block, run.Range}); err != nil {
			return err
		}
		b.Size += int64(run.End - run.Start)
		start = run.pathEnd
	}
	return nil
}

// spanSize is the size of a Span in the sorter.
const spanSize = 16

func putSpan(b *[spanSize]byte, s Span) {
	le.PutUint64(b[:], uint64(s.Node)|uint64(s.Block)<<32)
	le.PutUint64(b[8:], uint64(s.Start)|uint64(s.End)<<32)
}

func getSpan(b []byte) Span {
	return Span{Node(le.Uint32(b)), Block(le.Uint32(b[4:])), layout.Range{Start: le.Uint32(b[8:]), End: le.Uint32(b[12:])}}
}
