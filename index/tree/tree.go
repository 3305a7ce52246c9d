// Package tree names the files that one source directory's parts hold, and says where their bytes are.
//
// A tree is nodes and a list of spans. A span is a range of one block's page (see package layout). Nodes are numbered
// in preorder and the list is sorted by node, so all that lies below a directory is one stretch of it. A filter's
// list has the same form, so the tree and every filter are read by the same code.
//
// # Format
//
// A tree is six sections of a blob. Below, uv and sv are unsigned and signed varints.
//
//	nodes    for each: u32 parent | u32 first node after its subtree | u32 its last part, or a link's place in targets
//	         | u32 mode, as fs.FileMode | u64 end of its name in names | i64 seconds | u64 end of its bytes in the list
//	         | u32 nanoseconds | u16 withheld permissions | u16 1 if mode and time are packed
//	names    end to end
//	byName   u32 nodes, sorted by parent and name
//	files    for each file of each block, as package segment numbers them: u32 its node
//	list     spans | skips | u64 count of spans
//	targets  for each link: u32 size | its target
//
//	span     sv step in node | sv step in block | uv start | uv 2 × size, plus 1 if extra follows | uv extra
//	skip     for every 32nd span, which steps from zero: u32 node | u64 offset | u64 bytes in all earlier spans
//
// For the example in package segment, the nodes are the root, b.log, d and d/a.log, and:
//
//	names    "b.log" "d" "a.log"
//	byName   1 2 3
//	files    1 3
//	spans    +1 0 0 12     0 0 13 16     +2 0 6 14
package tree

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"io/fs"
	"math"
	"sort"
	"time"

	"seqfs/index/blob"
	"seqfs/index/layout"
)

// Sections is how many sections of a blob a tree takes.
const Sections = 6

const (
	nodeRowSize = 48

	// maxCount bounds the nodes of a tree, and the files of all its blocks.
	maxCount = math.MaxInt32
)

var le = binary.LittleEndian

func tooMany(what string) error {
	return fmt.Errorf("one directory has more than %d %s", maxCount, what)
}

// A Node is the number of a file or directory. The nodes below a directory follow it, in storage order.
type Node uint32

// Root is the source directory itself.
const Root Node = 0

// A Tree answers questions. It is safe for concurrent use, and its methods may fault as package blob says. The zero
// value has nothing but its root.
type Tree struct {
	nodes, names, byName, files, list, targets blob.Section
}

// Open returns the tree in some sections.
func Open(sections []blob.Section) Tree {
	return Tree{sections[0], sections[1], sections[2], sections[3], sections[4], sections[5]}
}

// Nodes returns the number of files and directories.
func (t *Tree) Nodes() Node { return Node(max(t.nodes.Rows(nodeRowSize), 1)) }

func (t *Tree) row(n Node) []byte { return t.nodes.Row(int(n), nodeRowSize) }

// Parent returns the directory that holds n, which is not the root.
func (t *Tree) Parent(n Node) Node {
	parent := Node(le.Uint32(t.row(n)))
	blob.Check(parent < n)
	return parent
}

// End returns the first node after n that is not below it.
func (t *Tree) End(n Node) Node {
	if n == Root {
		return t.Nodes()
	}
	end := Node(le.Uint32(t.row(n)[4:]))
	blob.Check(end > n)
	return end
}

// Info describes a node.
type Info struct {
	Mode    fs.FileMode
	ModTime time.Time // unless it is packed, that of the newest file or part at or below the node
	Packed  bool      // the mode and the time are those that pack kept
	// Withheld is the permissions that any of those parts lacks, but for those that its attributes account for.
	Withheld    fs.FileMode
	LastPart    int   // the part in which a file ends
	Start, Size int64 // of a file, among the bytes of the list; a link has the size of its target
}

// Info describes n. The zero Tree cannot describe its root.
func (t *Tree) Info(n Node) Info {
	row := t.row(n)
	info := Info{
		Mode:    fs.FileMode(le.Uint32(row[12:])),
		ModTime: time.Unix(int64(le.Uint64(row[24:])), int64(le.Uint32(row[40:]))),
		Packed:  le.Uint16(row[46:]) != 0, Withheld: fs.FileMode(le.Uint16(row[44:])),
	}
	switch kind := info.Mode.Type(); {
	case n == Root:
		blob.Check(kind == fs.ModeDir)
	case kind == fs.ModeSymlink:
		info.Size = t.target(n).Size()
	default:
		info.LastPart, info.Start = int(le.Uint32(row[8:])), int64(le.Uint64(t.row(n - 1)[32:]))
		info.Size = int64(le.Uint64(row[32:])) - info.Start
		blob.Check(info.Start >= 0 && info.Size >= 0 && kind&^fs.ModeDir == 0)
	}
	return info
}

// Target returns what n, which is a link, points to.
func (t *Tree) Target(n Node) string {
	stored := t.target(n)
	target := stored.Bytes(0, int(stored.Size()))
	blob.Check(len(target) > 0 && bytes.IndexByte(target, 0) < 0)
	return string(target)
}

func (t *Tree) target(n Node) blob.Section {
	place := int64(le.Uint32(t.row(n)[8:]))
	return t.targets.Slice(place+4, int64(le.Uint32(t.targets.Bytes(place, 4))))
}

// IsDir reports whether n is a directory.
func (t *Tree) IsDir(n Node) bool { return n == Root || fs.FileMode(le.Uint32(t.row(n)[12:])).IsDir() }

// Name returns the name of n, which is not the root. The caller must not change it.
func (t *Tree) Name(n Node) []byte {
	name := t.uncheckedName(n)
	blob.Check(len(name) > 0 && string(name) != "." && string(name) != ".." && !bytes.ContainsAny(name, "/\x00"))
	return name
}

func (t *Tree) uncheckedName(n Node) []byte {
	start, end := le.Uint64(t.row(n - 1)[16:]), le.Uint64(t.row(n)[16:])
	blob.Check(end-start <= layout.MaxNameSize)
	return t.names.Bytes(int64(start), int(end-start))
}

// AppendPath appends the path of n from a directory at or above it.
func (t *Tree) AppendPath(dst []byte, dir, n Node) []byte {
	if n <= dir {
		return dst
	}
	if parent := t.Parent(n); parent > dir {
		dst = append(t.AppendPath(dst, dir, parent), '/')
	}
	return append(dst, t.Name(n)...)
}

// Lookup finds a name in a directory.
func (t *Tree) Lookup(dir Node, name []byte) (Node, bool) {
	i, found := sort.Find(t.byName.Rows(4), func(i int) int {
		n := Node(t.byName.Uint32(i))
		if order := cmp.Compare(dir, t.Parent(n)); order != 0 {
			return order
		}
		return bytes.Compare(name, t.uncheckedName(n))
	})
	if !found {
		return 0, false
	}
	return Node(t.byName.Uint32(i)), true
}

// NodeOfFile returns the node of a file of a block, counting through the files of all blocks.
func (t *Tree) NodeOfFile(file int) Node { return Node(t.files.Uint32(file)) }

// List returns the spans of all files.
func (t *Tree) List() List { return OpenList(t.list) }
