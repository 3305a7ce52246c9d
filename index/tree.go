package index

import (
	"bytes"
	"cmp"
	"slices"

	"seqfs/index/layout"
	"seqfs/internal/scratch"
)

// ByKey is the name of the directory of keys. No node in the root has it.
const ByKey = "by-key"

// reservedNames are kept out of the root: ours, and one that the FUSE library answers itself.
var reservedNames = []string{ByKey, ".go-fuse-epoll-hack"}

// A tree gives every file a name of its own, and then numbers the nodes. While it grows, nodes go by their number in
// names, whose scope is the parent; the root is 0, and a parent comes before its children.
type tree struct {
	names   nameSet
	drafts  scratch.Slice[draft]  // by number in names
	ofFile  scratch.Slice[uint32] // by file: its directory, then itself, and in the end its Node
	order   scratch.Slice[uint32] // by Node
	renamed map[uint32]uint32     // nodes that go by another number's name
}

type draft struct {
	size     uint32 // of the subtree, in nodes
	node     Node
	next     Node // for the next child
	part     uint32
	lastCopy uint32 // the highest n for which name~n is known to be taken
}

func (t *tree) release() {
	t.names.release()
	t.drafts.Release()
	t.ofFile.Release()
	t.order.Release()
}

// build works in order of precedence: a directory gets its name before a file does, and every file that can have its
// own name gets it before any other takes a numbered one.
func (t *tree) build(paths *pathSet, groups []Group) error {
	if _, _, err := t.add(^uint32(0), nil); err != nil {
		return err
	}
	if err := t.addDirectories(paths, groups); err != nil {
		return err
	}
	var losers scratch.Slice[uint32]
	defer losers.Release()
	for file, dir := range t.ofFile.Items {
		id, added, err := t.add(dir, baseName(paths.name(uint32(file))))
		if err == nil && !added {
			err = losers.Append(uint32(file))
		}
		if err != nil {
			return err
		}
		t.ofFile.Items[file] = id
	}
	if err := t.yieldReservedNames(); err != nil {
		return err
	}
	for _, file := range losers.Items {
		var err error
		if t.ofFile.Items[file], err = t.addCopy(t.ofFile.Items[file]); err != nil {
			return err
		}
	}
	return t.number(paths.parts.Items)
}

func baseName(path []byte) []byte { return layout.FileName(path[len(directoryOf(path)):]) }

func (t *tree) add(parent uint32, name []byte) (id uint32, added bool, err error) {
	if id, added, err = t.names.intern(parent, name); added && err == nil {
		err = t.drafts.Add(draft{size: 1, lastCopy: 1})
	}
	return id, added, err
}

func (t *tree) addDirectories(paths *pathSet, groups []Group) error {
	if err := t.ofFile.Reset(int(paths.count())); err != nil {
		return err
	}
	for file := range paths.count() {
		dir := directoryOf(paths.name(file))
		if last := file - 1; file > 0 && paths.scope(file) == paths.scope(last) &&
			bytes.Equal(dir, directoryOf(paths.name(last))) {
			t.ofFile.Items[file] = t.ofFile.Items[last]
			continue
		}
		group, id := paths.scope(file), uint32(0)
		dir = slices.Concat([]byte(groups[group].Dir+"/"), dir[len(paths.prefixes[group]):])
		for name := range bytes.SplitSeq(dir, []byte("/")) {
			if len(name) > 0 && string(name) != "." {
				var err error
				if id, _, err = t.add(id, layout.FileName(name)); err != nil {
					return err
				}
			}
		}
		t.ofFile.Items[file] = id
	}
	return nil
}

// addCopy adds the lowest free numbered form of a node's name beside it.
func (t *tree) addCopy(of uint32) (id uint32, err error) {
	for added := false; !added && err == nil; {
		t.drafts.Items[of].lastCopy++
		id, added, err = t.add(t.names.scope(of), layout.NumberedName(t.names.name(of), t.drafts.Items[of].lastCopy))
	}
	return id, err
}

func (t *tree) yieldReservedNames() error {
	t.renamed = map[uint32]uint32{}
	for _, name := range reservedNames {
		if id, found := t.names.find(0, []byte(name)); found {
			other, err := t.addCopy(id)
			if err != nil {
				return err
			}
			t.renamed[id], t.drafts.Items[other].size = other, 0
		}
	}
	return nil
}

// number puts the nodes in preorder, with the children of a directory in the order of their first files.
func (t *tree) number(fileParts []uint32) error {
	drafts := t.drafts.Items
	for id := t.names.count() - 1; id > 0; id-- {
		drafts[t.names.scope(id)].size += drafts[id].size
	}
	if err := t.order.Reset(int(drafts[0].size)); err != nil {
		return err
	}
	drafts[0].next = Root + 1
	for file, id := range t.ofFile.Items {
		t.place(id, fileParts[file])
		t.ofFile.Items[file] = uint32(drafts[id].node)
	}
	return nil
}

func (t *tree) place(id, part uint32) {
	d, parent := &t.drafts.Items[id], &t.drafts.Items[t.names.scope(id)]
	if parent.next == 0 {
		t.place(t.names.scope(id), part)
	}
	d.node, d.next, d.part = parent.next, parent.next+1, part
	parent.next += Node(d.size)
	t.order.Items[d.node] = id
}

func (t *tree) name(id uint32) []byte {
	if other, ok := t.renamed[id]; ok {
		id = other
	}
	return t.names.name(id)
}

func (t *tree) parent(id uint32) Node {
	if id == 0 {
		return Root
	}
	return t.drafts.Items[t.names.scope(id)].node
}

// arrange replaces the file numbers in spans with nodes, and sorts by them. Most archives are in that order already.
func (t *tree) arrange(spans []Span) {
	sorted := true
	for i := range spans {
		spans[i].Node = Node(t.ofFile.Items[spans[i].Node])
		sorted = sorted && (i == 0 || spans[i-1].Node <= spans[i].Node)
	}
	if !sorted {
		slices.SortFunc(spans, func(a, b Span) int {
			if a.Node != b.Node {
				return cmp.Compare(a.Node, b.Node)
			}
			return cmp.Compare(uint64(a.Block)<<32|uint64(a.Start), uint64(b.Block)<<32|uint64(b.Start))
		})
	}
}
