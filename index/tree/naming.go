package tree

import (
	"bytes"
	"io/fs"
	"math"

	"seqfs/index/layout"
	"seqfs/internal/scratch"
)

// Copies has the n of each file that is shown as name~n.
type Copies map[identity]uint32

// An identity tells a file from the others, in any tree of the same directory.
type identity struct {
	group, path string // under the lines layout
	lineage     uint64
	firstRecord int64
}

// A naming gives every file a name of its own, and then numbers the nodes. Until then a node goes by the number of its
// name, whose scope is the parent's; the root is 0, and a parent comes before its children.
type naming struct {
	*Builder
	earlier, copies Copies
	numbered        int64

	names   nameSet
	drafts  scratch.Slice[draft]  // by number in names
	ofFile  scratch.Slice[uint32] // by file: its directory, then itself, and in the end its Node
	order   scratch.Slice[uint32] // by Node
	renamed map[uint32]uint32     // nodes that go by another number's name
}

type draft struct {
	status
	size     uint32 // of the subtree, in nodes; 0 for a name that no node has
	node     Node
	next     Node   // for the next child
	lastCopy uint32 // the highest n for which name~n is known to be taken
	source   uint32
}

func (n *naming) release() {
	n.names.release()
	n.drafts.Release()
	n.ofFile.Release()
	n.order.Release()
}

// run works in order of precedence: a directory gets its name before a file does, a file that has been shown before a
// new one, and every file that can have its own name gets it before any other takes a numbered one.
func (n *naming) run(taken []string) error {
	if _, _, err := n.add(math.MaxUint32, nil, dirMode); err != nil {
		return err
	}
	if err := n.addDirectories(); err != nil {
		return err
	}
	var losers scratch.Slice[uint32]
	defer losers.Release()
	for _, wasShown := range []bool{true, false} {
		for file := range n.paths.count() {
			if f := &n.files.Items[file]; f.wasShown != wasShown || f.mode.IsDir() {
				continue
			}
			if err := n.claimName(file, &losers); err != nil {
				return err
			}
		}
	}
	if err := n.yield(taken); err != nil {
		return err
	}
	for _, file := range losers.Items {
		id, number, err := n.addCopy(n.ofFile.Items[file], fileMode)
		if err != nil {
			return err
		}
		n.ofFile.Items[file] = id
		n.noteCopy(file, number)
	}
	return n.number()
}

func (n *naming) add(parent uint32, name []byte, mode fs.FileMode) (id uint32, added bool, err error) {
	id, added, err = n.names.intern(parent, name)
	if added && err == nil {
		err = n.drafts.Add(draft{status: plainStatus(mode), size: 1, lastCopy: 1})
	}
	return id, added, err
}

// addDirectories leaves the directory of each file in ofFile.
func (n *naming) addDirectories() (err error) {
	if err := n.ofFile.Reset(int(n.paths.count())); err != nil {
		return err
	}
	var last []byte
	var id uint32
	for file := range n.paths.count() {
		dir := directoryOf(n.paths.name(file))[len(n.Groups[n.paths.scope(file)].shared):]
		if !bytes.Equal(dir, last) {
			if id, err = n.addDirectory(dir); err != nil {
				return err
			}
		}
		n.ofFile.Items[file], last = id, dir
	}
	return nil
}

func (n *naming) addDirectory(path []byte) (id uint32, err error) {
	for name := range bytes.SplitSeq(path, []byte("/")) {
		if len(name) > 0 && err == nil {
			id, _, err = n.add(id, layout.FileName(name), dirMode)
		}
	}
	return id, err
}

// claimName gives a file the name that it had, or else its own. If that is taken, ofFile says by whom.
func (n *naming) claimName(file uint32, losers *scratch.Slice[uint32]) error {
	dir, path := n.ofFile.Items[file], n.paths.name(file)
	name := layout.FileName(path[len(directoryOf(path)):])
	if number := n.earlierCopy(file); number > 0 {
		id, added, err := n.add(dir, layout.NumberedName(name, number), fileMode)
		if added || err != nil {
			n.ofFile.Items[file] = id
			n.noteCopy(file, number)
			return err
		}
	}
	id, added, err := n.add(dir, name, fileMode)
	n.ofFile.Items[file] = id
	if err != nil || added {
		return err
	}
	return losers.Add(file)
}

func (n *naming) identify(number uint32) identity {
	if group := &n.Groups[n.paths.scope(number)]; group.Kind == layout.Lines && n.files.Items[number].mode.IsRegular() {
		return identity{group: group.ID, path: string(n.paths.name(number)[len(group.shared):])}
	}
	return identity{lineage: n.files.Items[number].lineage, firstRecord: n.files.Items[number].firstRecord}
}

func (n *naming) earlierCopy(file uint32) uint32 {
	if len(n.earlier) == 0 {
		return 0
	}
	return n.earlier[n.identify(file)]
}

func (n *naming) noteCopy(file, number uint32) {
	n.numbered++
	if n.earlier != nil {
		n.copies[n.identify(file)] = number
	}
}

// addCopy adds the lowest free numbered form of a name beside it.
func (n *naming) addCopy(of uint32, mode fs.FileMode) (id, number uint32, err error) {
	for added := false; !added && err == nil; {
		n.drafts.Items[of].lastCopy++
		number = n.drafts.Items[of].lastCopy
		id, added, err = n.add(n.names.scope(of), layout.NumberedName(n.names.name(of), number), mode)
	}
	return id, number, err
}

// yield takes some names in the root from the nodes that have them, and keeps them from all others.
func (n *naming) yield(taken []string) error {
	var holders []uint32
	for _, name := range taken {
		id, added, err := n.add(0, []byte(name), 0)
		if err != nil {
			return err
		}
		if added {
			n.drafts.Items[id].size = 0
		} else {
			holders = append(holders, id)
		}
	}
	n.renamed = map[uint32]uint32{}
	for _, id := range holders {
		other, _, err := n.addCopy(id, 0)
		if err != nil {
			return err
		}
		n.renamed[id], n.drafts.Items[other].size = other, 0
	}
	return nil
}

func (n *naming) yielded() map[Node]string {
	names := map[Node]string{}
	for id := range n.renamed {
		names[n.drafts.Items[id].node] = string(n.names.name(id))
	}
	return names
}

// number puts the nodes in preorder, with the children of a directory in the order of their first files.
func (n *naming) number() error {
	drafts := n.drafts.Items
	for number, id := range n.ofFile.Items {
		d, f := &drafts[id], &n.files.Items[number]
		if d.packed { // a directory that was packed more than once
			d.merge(f.status)
		} else {
			d.status, d.source = f.status, f.source
		}
	}
	for id := n.names.count() - 1; id > 0; id-- {
		d, parent := &drafts[id], &drafts[n.names.scope(id)]
		parent.size += d.size
		parent.cover(d.status)
	}
	if err := n.order.Reset(int(drafts[0].size)); err != nil {
		return err
	}
	drafts[0].next = Root + 1
	for file, id := range n.ofFile.Items {
		if drafts[id].next == 0 { // a directory has its place once anything in it has
			n.place(id)
		}
		n.ofFile.Items[file] = uint32(drafts[id].node)
	}
	return nil
}

func (n *naming) place(id uint32) {
	d, parent := &n.drafts.Items[id], &n.drafts.Items[n.names.scope(id)]
	if parent.next == 0 {
		n.place(n.names.scope(id))
	}
	d.node, d.next = parent.next, parent.next+1
	parent.next += Node(d.size)
	n.order.Items[d.node] = id
}

func (n *naming) name(id uint32) []byte {
	if other, ok := n.renamed[id]; ok {
		id = other
	}
	return n.names.name(id)
}

func (n *naming) parent(id uint32) Node {
	if id == 0 {
		return Root
	}
	return n.drafts.Items[n.names.scope(id)].node
}
