package index

import (
	"bytes"
	"cmp"
	"fmt"
	"sort"
	"time"

	"seqfs/index/layout"
	"seqfs/index/source"
	"seqfs/seqfile"
)

// A Node is the number of a file or directory. The nodes below a directory follow it, in storage order.
type Node uint32

// Root is the top directory.
const Root Node = 0

// An Index answers questions about one source. It is safe for concurrent use.
type Index struct {
	Summary
	Source *source.Tree
	// Path is the file that holds the index. If it could not be stored, Path is empty and StoreErr says why.
	Path     string
	StoreErr error

	size       int
	sections   [sectionCount][]byte
	partGroups []uint32
	layouts    []*layout.Layout // by group
	yielded    map[Node]string
	release    func()
}

func newIndex(src *source.Tree, data []byte, fingerprint [32]byte) (*Index, error) {
	m, sections, err := parse(data)
	if err != nil || m.Fingerprint != fingerprint || len(sections[nodeSection]) < nodeSize {
		return nil, ErrInvalid
	}
	layouts, err := layoutsOf(m.Groups)
	if err != nil {
		return nil, err
	}
	if src.Skip(m.Skipped); len(src.Parts) != len(m.PartGroups) {
		return nil, ErrInvalid
	}
	return &Index{
		Summary: m.Summary, Source: src,
		size: len(data), sections: sections, partGroups: m.PartGroups, layouts: layouts, yielded: m.Yielded,
	}, nil
}

// layoutsOf makes the groups' layouts. Thousands of directories tend to share one.
func layoutsOf(groups []Group) (layouts []*layout.Layout, err error) {
	made := map[layout.Spec]*layout.Layout{}
	for _, g := range groups {
		if made[g.Spec] == nil {
			if made[g.Spec], err = layout.New(g.Spec); err != nil {
				return nil, err
			}
		}
		layouts = append(layouts, made[g.Spec])
	}
	return layouts, nil
}

// Close releases the index, and with it every name and list that it has returned. It leaves the source open.
func (x *Index) Close() { x.release() }

// StoredSize returns the size of the index itself.
func (x *Index) StoredSize() int { return x.size }

// GroupOf returns the place in Groups of the group that has a part of the source.
func (x *Index) GroupOf(part int) int { return int(x.partGroups[part]) }

// KeysArePaths reports whether by-key can tell nothing that the tree does not.
func (x *Index) KeysArePaths() bool {
	for _, l := range x.layouts {
		if !l.KeysArePaths() {
			return false
		}
	}
	return true
}

// Nodes returns the number of files and directories.
func (x *Index) Nodes() Node { return Node(len(x.sections[nodeSection]) / nodeSize) }

func (x *Index) node(n Node) []byte { return row(x.sections[nodeSection], int(n), nodeSize) }

// Parent returns the directory that holds n. The root is its own parent.
func (x *Index) Parent(n Node) Node { return min(Node(le.Uint32(x.node(n))), max(n, 1)-1) }

// End returns the first node after n that is not below it.
func (x *Index) End(n Node) Node { return max(min(Node(le.Uint32(x.node(n)[4:])), x.Nodes()), n+1) }

// IsDir reports whether n is a directory. Only the root can be an empty one.
func (x *Index) IsDir(n Node) bool { return n == Root || x.End(n) > n+1 }

// ModTime returns the time of the part that holds the first record at or below n.
func (x *Index) ModTime(n Node) time.Time {
	return x.Source.Parts[x.part(x.node(n)[8:])].Entry.ModTime
}

func (x *Index) part(field []byte) int { return min(int(le.Uint32(field)), len(x.partGroups)-1) }

// Name returns the name of n in its directory. The caller must not change it.
func (x *Index) Name(n Node) []byte {
	start, end := le.Uint64(x.node(n - 1)[12:]), le.Uint64(x.node(n)[12:])
	names := reader(from(x.sections[nameSection], start))
	return names.take(min(end-start, layout.MaxNameSize))
}

// PackedName is like Name, but gives back a name that had to make way for by-key.
func (x *Index) PackedName(n Node) string {
	if name, ok := x.yielded[n]; ok {
		return name
	}
	return string(x.Name(n))
}

// Lookup finds a name in a directory.
func (x *Index) Lookup(dir Node, name []byte) (Node, bool) {
	byName := x.sections[byNameSection]
	at := func(i int) Node { return Node(le.Uint32(row(byName, i, 4))) }
	i, found := sort.Find(len(byName)/4, func(i int) int {
		if order := cmp.Compare(dir, x.Parent(at(i))); order != 0 {
			return order
		}
		return bytes.Compare(name, x.Name(at(i)))
	})
	return at(i), found
}

// Blocks returns the number of blocks.
func (x *Index) Blocks() Block { return Block(len(x.sections[blockSection]) / blockSize) }

// BlockSizes returns the stored size of a block and the size of its page.
func (x *Index) BlockSizes(b Block) (stored, page int) {
	entry := row(x.sections[blockSection], int(b), blockSize)
	return int(le.Uint32(entry[8:])), int(le.Uint32(entry[20:]))
}

// ReadPage reads and decodes a block. The page has exactly the size that the scan found. Release it when done.
func (x *Index) ReadPage(b Block) (layout.Page, error) {
	entry := row(x.sections[blockSection], int(b), blockSize)
	storedSize, pageSize := x.BlockSizes(b)
	extent := seqfile.Extent{Offset: int64(le.Uint64(entry)), Size: int64(storedSize), Checksum: le.Uint32(entry[12:])}
	part := x.part(entry[16:])

	file, err := x.Source.Parts[part].File()
	if err != nil {
		return layout.Page{}, err
	}
	block, err := file.ReadBlock(extent)
	if err != nil {
		return layout.Page{}, err
	}
	page, err := x.layouts[x.partGroups[part]].Render(block)
	if err == nil && len(page.Bytes) != pageSize {
		page.Release()
		detail := fmt.Sprintf("a block shows as %d bytes instead of %d", len(page.Bytes), pageSize)
		return layout.Page{}, &seqfile.DamageError{
			Part: file.Name, Offset: extent.Offset, Cause: seqfile.BadLength, Detail: detail,
		}
	}
	return page, err
}
