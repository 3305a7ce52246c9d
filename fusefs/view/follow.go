package view

import (
	"context"
	"slices"
	"time"

	"seqfs/index"
	"seqfs/index/blob"
	"seqfs/index/layout"
	"seqfs/index/tree"
)

// A cacheMode says whether the kernel may keep a file's pages. If such a file grew, readers could get zeros in place
// of its new bytes, so it then becomes another file. A file that is cached stays so.
type cacheMode uint8

const (
	undecided cacheMode = iota
	cached
	growing
	closing // its own part has got its final name; it is cached once the kernel must know its last size
)

// A part with an ordinary name is taken to be open for this long after its last write, or if it is a directory's latest
// log, for longer: HDFS does not update the time of an open file.
const (
	quietTime       = 2 * time.Minute
	latestQuietTime = 24 * time.Hour
)

// MayGrow reports whether a file has to be read past the kernel's cache. If it says no, the ID keeps its size for good.
func (v *View) MayGrow(ctx context.Context, file ID) (mayGrow bool, err error) {
	sc, _, err := v.locate(file)
	if err != nil || !v.Index.Follows() || sc.isTimeline() {
		return v.Index.Follows(), err
	}
	err = v.at(ctx, file, func(s *site) error {
		p := s.place
		p.mu.Lock()
		defer p.mu.Unlock()
		n := p.numbering.Load() // which cannot be replaced meanwhile
		node, found := n.nodeOf(file.serial())
		if !found || node == tree.Root {
			return ErrStale
		}
		mayGrow = n.decide(node) != cached
		return nil
	})
	return mayGrow, err
}

func (n *numbering) decide(file tree.Node) cacheMode {
	if n.modes == nil {
		n.modes = make([]cacheMode, n.Tree.Nodes())
	}
	if mode := n.modes[file]; mode == cached || mode == growing {
		return mode
	}
	part := n.partOf(file)
	age := time.Since(time.Unix(0, part.ModTime))
	isOpen := part.Unfinished || age < quietTime || part.IsNewest && part.Kind == layout.Records && age < latestQuietTime
	switch {
	case n.modes[file] == closing && age < quietTime:
	case n.modes[file] == undecided && isOpen && part.Kind != layout.Files:
		n.modes[file] = growing
	default:
		n.modes[file] = cached
	}
	return n.modes[file]
}

func (n *numbering) partOf(file tree.Node) index.PartState {
	return n.PartState(n.Tree.Info(file).LastPart)
}

// carryOver gives each node the serial that its name had in an older snapshot, if it is still the same file.
func (n *numbering) carryOver(old *numbering) (err error) {
	defer blob.Catch(&err)
	const none = ^tree.Node(0)
	count := n.Tree.Nodes()
	n.serials, n.modes, n.nodes = make([]serial, count), make([]cacheMode, count), make(map[serial]tree.Node, count)
	was, guess, added := make([]tree.Node, count), tree.Root+1, 0
	for node := tree.Root + 1; node < count; node++ {
		parent, name := was[n.Tree.Parent(node)], n.Tree.Name(node)
		before, found := guess, guess < old.Tree.Nodes() && old.Tree.Parent(guess) == parent &&
			string(old.Tree.Name(guess)) == string(name)
		if !found && parent != none {
			before, found = old.Tree.Lookup(parent, name)
		}
		if found && n.continues(node, old, before) {
			was[node], guess, n.serials[node] = before, before+1, old.serialOf(before)
		} else {
			was[node] = none
			added++
		}
	}
	n.end = n.place.all.reserve(n.place, added)
	for node := tree.Root + 1; node < count; node++ {
		if was[node] == none {
			n.serials[node] = n.end
			n.end++
		}
		n.nodes[n.serials[node]] = node
	}
	return nil
}

// continues reports whether a node may keep the serial of an old one, and if so gives it that one's mode.
func (n *numbering) continues(node tree.Node, old *numbering, before tree.Node) bool {
	now, then := n.Tree.Info(node), old.Tree.Info(before)
	if now.Mode.Type() != then.Mode.Type() || !now.Mode.IsRegular() {
		return now.Mode.Type() == then.Mode.Type() && (now.Mode.IsDir() || n.Tree.Target(node) == old.Tree.Target(before))
	}
	mode := undecided
	if old.modes != nil {
		mode = old.modes[before]
	}
	if now.Size < then.Size || now.Size > then.Size && mode == cached {
		return false
	}
	if !slices.Equal(n.pieces(now.Start, then.Size), old.pieces(then.Start, then.Size)) {
		return false
	}
	if now.Size > then.Size {
		mode = growing
	}
	if mode == growing && old.partOf(before).Unfinished {
		if part := n.partOf(node); !part.Unfinished && part.Kind == layout.Records {
			mode = closing
		}
	}
	n.modes[node] = mode
	return true
}

// A piece is the bytes that one part gives to a file. A part keeps its lineage only while its records stay as they are.
type piece struct {
	lineage uint64
	size    int64
}

func (n *numbering) pieces(start, size int64) (pieces []piece) {
	for c := n.Tree.List().SeekByte(start); c.Valid() && c.Before < start+size; c.Next() {
		if c.Size() == 0 {
			continue
		}
		if lineage := n.Block(c.Block).Lineage; len(pieces) == 0 || pieces[len(pieces)-1].lineage != lineage {
			pieces = append(pieces, piece{lineage: lineage})
		}
		pieces[len(pieces)-1].size += min(c.Size(), start+size-c.Before)
	}
	return pieces
}
