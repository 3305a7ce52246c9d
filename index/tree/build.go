package tree

import (
	"bytes"
	"io/fs"

	"seqfs/index/layout"
	"seqfs/internal/scratch"
	"seqfs/seqfile/attrs"
)

// A Group says how the stored paths of some parts become names. The files of a group merge.
type Group struct {
	ID   string // the same in every tree of the directory
	Kind layout.Kind

	// Prefix is dropped from the stored paths that have it.
	Prefix string
	// FindPrefix has the builder set Prefix to the directories that all paths start with.
	FindPrefix bool
	// TrimURLs drops the scheme and host of a path that is a URL.
	TrimURLs bool

	shared     []byte // clean, up to and with a slash, or empty; nil before the first path
	storedPath []byte // any one
}

// A Part is one whose blocks are about to be added.
type Part struct {
	Number   int
	Group    int
	Name     string // of its file under the records layout
	ModTime  int64
	Withheld fs.FileMode

	// Lineage and Shown keep names as they were in an earlier tree: which part this was there, and how many of its
	// records that had. Shown is negative for a new part.
	Lineage uint64
	Shown   int64

	// Attributes are those of its header, which the builder may change.
	Attributes []attrs.Entry
	HasLosses  bool
	IsWhole    bool // it is the whole source, so that its top directory is the root
}

// A file is numbered when it is first met, and keeps that number until the tree is known. A packed link counts as one,
// and so does a packed directory, whose path ends in a slash.
type file struct {
	status
	lineage     uint64
	firstRecord int64
	source      uint32 // its last part, or a link's place in targets
	wasShown    bool
}

// A Builder gathers the parts of a directory in order, and then the blocks of each. It is a segment.Outliner.
type Builder struct {
	Groups []Group

	paths      nameSet // by file: its group and clean path
	files      scratch.Slice[file]
	blockFiles scratch.Slice[uint32] // files, and in the end their nodes
	spans      scratch.Slice[Span]   // whose Node likewise
	targets    scratch.Buffer
	links      map[link]uint32 // files
	private    fs.FileMode
	regular    int64 // files that are neither links nor directories
	naming     naming

	part        Part
	packing     packing
	block       uint32
	firstRecord int64 // of the block, in its part
	firstFile   int   // of the block, in blockFiles
	cleanPath   []byte
}

// Release frees the builder's memory and temporary files.
func (b *Builder) Release() {
	b.paths.release()
	b.files.Release()
	b.blockFiles.Release()
	b.spans.Release()
	b.targets.Release()
	b.naming.release()
}

// StartPart moves on to a part. Under the records layout each part is a file, even if it has no records.
func (b *Builder) StartPart(part Part) error {
	b.part, b.packing = part, packing{}
	if len(part.Attributes) > 0 {
		b.startPacking()
	}
	if b.Groups[part.Group].Kind != layout.Records {
		return nil
	}
	_, err := b.addFile([]byte(part.Name), -1, b.statusOfRecord(nil))
	return err
}

// StartBlock moves on to a block, and returns what to add to the numbers of its files for Tree.NodeOfFile.
func (b *Builder) StartBlock(block uint32, firstRecord int64) (firstFile uint32) {
	b.block, b.firstRecord, b.firstFile = block, firstRecord, len(b.blockFiles.Items)
	return uint32(b.firstFile)
}

// File takes the next file of the block.
func (b *Builder) File(stored []byte, firstRecord uint32) (err error) {
	if len(b.blockFiles.Items) == maxCount {
		return tooMany("pieces of files")
	}
	number := b.paths.count() - 1 // the part's own, under the records layout
	if group := &b.Groups[b.part.Group]; group.Kind != layout.Records {
		b.cleanPath = group.appendCleanPath(b.cleanPath[:0], stored)
		if number, err = b.addFile(b.cleanPath, b.firstRecord+int64(firstRecord), b.statusOfRecord(stored)); err != nil {
			return err
		}
	}
	return b.blockFiles.Add(number)
}

// Run takes the next run of the block.
func (b *Builder) Run(file uint32, r layout.Range) error {
	return b.spans.Add(Span{Node: Node(b.blockFiles.Items[b.firstFile+int(file)]), Block: b.block, Range: r})
}

// addFile returns the number of a file. Only under the lines layout is a path that comes again the same file.
func (b *Builder) addFile(path []byte, firstRecord int64, s status) (number uint32, err error) {
	added := true
	if group := uint32(b.part.Group); b.Groups[group].Kind == layout.Lines {
		number, added, err = b.paths.intern(group, path)
	} else {
		number, err = b.paths.append(group, path)
	}
	if err == nil && added {
		b.regular++
		err = b.files.Add(file{status: s, lineage: b.part.Lineage, firstRecord: firstRecord})
	}
	if err != nil {
		return 0, err
	}
	f := &b.files.Items[number]
	f.merge(s)
	f.source = uint32(b.part.Number)
	f.wasShown = f.wasShown || firstRecord < b.part.Shown
	return number, nil
}

func (g *Group) appendCleanPath(dst, stored []byte) []byte {
	if g.TrimURLs {
		stored = layout.TrimURL(stored)
	}
	path := layout.AppendCleanPath(dst, bytes.TrimPrefix(stored, []byte(g.Prefix)))
	if !g.FindPrefix {
		return path
	}
	if g.shared == nil {
		g.shared, g.storedPath = append([]byte{}, directoryOf(path)...), bytes.Clone(stored)
	}
	for !bytes.HasPrefix(path, g.shared) {
		g.shared = directoryOf(g.shared[:len(g.shared)-1])
	}
	return path
}

// directoryOf returns path up to and with its last slash.
func directoryOf(path []byte) []byte { return path[:bytes.LastIndexByte(path, '/')+1] }

// A Result is what a builder has settled, besides the tree itself.
type Result struct {
	Files    int64
	Size     int64 // of all files
	TextSize int64 // of all names
	// Yielded has the name that each node of the root gave up because it was taken.
	Yielded map[Node]string
	// Numbered counts the files that could not have their own names, and Copies has their numbers.
	Numbered int64
	Copies   Copies
	// Private is the permissions to read that any packed file or directory lacks.
	Private fs.FileMode
}

// Finish gives every file a name, none of which is taken in the root. Files that have a number in earlier keep it.
// If earlier is nil, nobody will ask again, and the result's Copies stay empty.
func (b *Builder) Finish(taken []string, earlier Copies) (Result, error) {
	for i := range b.Groups {
		if g := &b.Groups[i]; g.FindPrefix {
			g.Prefix = string(layout.StoredPrefix(g.storedPath, g.shared))
		}
	}
	b.naming = naming{Builder: b, earlier: earlier, copies: Copies{}}
	if err := b.naming.run(taken); err != nil {
		return Result{}, err
	}

	result := Result{
		Files: b.regular, Yielded: b.naming.yielded(), Numbered: b.naming.numbered, Copies: b.naming.copies,
		Private: b.private,
	}
	nodes := b.naming.ofFile.Items
	for i, file := range b.blockFiles.Items {
		b.blockFiles.Items[i] = nodes[file]
	}
	for i := range b.spans.Items {
		span := &b.spans.Items[i]
		span.Node = Node(nodes[span.Node])
		result.Size += span.Size()
	}
	Sort(b.spans.Items)
	result.TextSize = int64(len(b.naming.names.text.Items) + len(b.targets.Items))
	return result, nil
}
