package tree

import (
	"cmp"
	"io/fs"
	"math"
	"strings"
	"time"

	"seqfs/index/layout"
	"seqfs/seqfile/attrs"
)

const (
	fileMode = 0o444
	dirMode  = fs.ModeDir | 0o555

	// The permissions of group and others to read a file, and to enter a directory.
	readBits, enterBits = 0o044, 0o011
)

// A status is what a node shows besides its name and its bytes. It holds no pointer, so it can live in scratch memory.
type status struct {
	seconds  int64
	nanos    uint32
	mode     fs.FileMode
	withheld uint16
	packed   bool // the mode and the time are from attributes
}

func plainStatus(mode fs.FileMode) status { return status{seconds: math.MinInt64, mode: mode} }

func (s status) at(t time.Time) status {
	s.seconds, s.nanos = t.Unix(), uint32(t.Nanosecond())
	return s
}

// cover makes s withhold what other does. Unless it has a time of its own, it also becomes as new.
func (s *status) cover(other status) {
	s.withheld |= other.withheld
	if !s.packed {
		s.advance(other)
	}
}

func (s *status) advance(other status) {
	if cmp.Or(cmp.Compare(s.seconds, other.seconds), cmp.Compare(s.nanos, other.nanos)) < 0 {
		s.seconds, s.nanos = other.seconds, other.nanos
	}
}

// merge makes s stand for other too, as attrs.Combine does.
func (s *status) merge(other status) {
	s.advance(other)
	s.mode &= other.mode
	s.withheld |= other.withheld
	if s.packed != other.packed {
		s.packed = false
		s.withheld |= uint16(^s.mode & readBits)
	}
}

// A packing is the attributes of the part that is being added.
type packing struct {
	entries []attrs.Entry
	files   map[string]int32 // by path, the entry for its next record
	later   []int32          // by entry, the next of the same path, or 0

	// withheld is what the part lacks although its entries have it: it was made more private than what it holds.
	withheld fs.FileMode
	// closed is those whom a directory kept out that the tree does not show.
	closed fs.FileMode
}

// startPacking takes in the attributes of b.part.
func (b *Builder) startPacking() {
	part, group := &b.part, &b.Groups[b.part.Group]
	p := packing{entries: part.Attributes, later: make([]int32, len(part.Attributes))}
	p.files = make(map[string]int32, len(p.entries))
	var private fs.FileMode
	for i := len(p.entries) - 1; i >= 0; i-- {
		switch e := &p.entries[i]; e.Mode.Type() {
		case fs.ModeDir:
			shut := ^e.Mode & enterBits << 2
			if private |= ^e.Mode&readBits | shut; b.hides(e.Path) {
				p.closed |= shut
			}
		case 0:
			private |= ^e.Mode & readBits
			next := p.files[e.Path]
			if next > 0 && (group.Kind == layout.Lines || part.HasLosses) { // no record can be told from its namesakes
				*e, next = attrs.Combine(*e, p.entries[next]), 0
			}
			p.files[e.Path], p.later[i] = int32(i), next
		}
	}
	p.withheld = part.Withheld & readBits &^ private
	b.packing, b.private = p, b.private|private
}

// hides reports whether a packed directory has no node of its own.
func (b *Builder) hides(dir string) bool {
	if dir == "" {
		return !b.part.IsWhole
	}
	return strings.HasPrefix(b.Groups[b.part.Group].Prefix+"/", dir+"/")
}

// statusOfRecord returns the status of the file that the part's next record with a path belongs to.
func (b *Builder) statusOfRecord(stored []byte) status {
	p := &b.packing
	i, found := p.files[string(stored)]
	if !found {
		return status{mode: fileMode, withheld: uint16(b.part.Withheld)}.at(time.Unix(0, b.part.ModTime))
	}
	if p.later[i] > 0 {
		p.files[p.entries[i].Path] = p.later[i]
	}
	return p.statusOf(&p.entries[i])
}

func (p *packing) statusOf(e *attrs.Entry) status {
	s := status{mode: e.Mode, withheld: uint16(p.withheld), packed: true}
	if e.Target == "" {
		s.mode &^= p.closed | p.closed>>1 | p.closed>>2
	}
	return s.at(e.ModTime)
}

// EndPart adds the links and directories of the part, which have no records.
func (b *Builder) EndPart() error {
	for i := range b.packing.entries {
		e := &b.packing.entries[i]
		if e.Mode.IsRegular() || e.Mode.IsDir() && b.hides(e.Path) {
			continue
		}
		b.cleanPath = b.Groups[b.part.Group].appendCleanPath(b.cleanPath[:0], []byte(e.Path))
		if e.Mode.IsDir() {
			b.cleanPath = append(b.cleanPath, '/')
		}
		// Negative numbers tell these from the part's records, and from each other.
		if err := b.addRecordless(e, -2-int64(i)); err != nil {
			return err
		}
	}
	return nil
}

// addRecordless adds b.cleanPath. Links with the same path and the same target are one.
func (b *Builder) addRecordless(e *attrs.Entry, identity int64) error {
	f := file{status: b.packing.statusOf(e), lineage: b.part.Lineage, firstRecord: identity, wasShown: b.part.Shown >= 0}
	if e.Target != "" {
		key := link{string(b.cleanPath), e.Target}
		if number, seen := b.links[key]; seen {
			b.files.Items[number].merge(f.status)
			return nil
		}
		if b.links == nil {
			b.links = map[link]uint32{}
		}
		b.links[key] = b.paths.count()
		if f.source = uint32(len(b.targets.Items)); len(b.targets.Items) > maxCount {
			return tooMany("bytes of links")
		}
		if err := b.targets.Append(append(le.AppendUint32(nil, uint32(len(e.Target))), e.Target...)...); err != nil {
			return err
		}
	}
	if _, err := b.paths.append(uint32(b.part.Group), b.cleanPath); err != nil {
		return err
	}
	return b.files.Add(f)
}

type link struct{ path, target string }
