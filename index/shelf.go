package index

import (
	"io"
	"slices"
	"strings"

	"seqfs/index/segment"
)

// A shelf keeps the files of one index, by their paths. What it has returned stays readable whatever becomes of them.
type shelf interface {
	open(name string) (*io.SectionReader, error)
	// keep returns what write writes, which it may call more than once. If the shelf cannot take that, it says so.
	keep(name string, write func(io.Writer) error) (*io.SectionReader, error)
	// sweep removes from a directory's folder the folders of subdirectories that its last listing lacks, and the files
	// that are not current's, which may be nil. Only the segments in ours are sure to be no other process's work.
	sweep(d *Dir, current *Snapshot, ours []*segment.Segment)
	save() error
	location() (path string, failure error)
}

// uses reports whether a file in a snapshot's folder is one of its own, or was fetched for one of them.
func (s *Snapshot) uses(name string) bool {
	return s != nil && (name == manifestName || isOfAny(name, s.opened))
}

func isOfAny(name string, segments []*segment.Segment) bool {
	return slices.ContainsFunc(segments, func(s *segment.Segment) bool {
		return strings.HasPrefix(name, segmentName(s.ID))
	})
}

func folderSet(children []*Dir) map[string]bool {
	folders := make(map[string]bool, len(children))
	for _, child := range children {
		folders[child.folder] = true
	}
	return folders
}
