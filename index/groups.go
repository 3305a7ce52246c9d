package index

import (
	"fmt"

	"seqfs/index/layout"
	"seqfs/index/source"
	"seqfs/internal/parallel"
	"seqfs/seqfile"
)

// findGroups sorts the parts into groups, and settles each group's layout.
func findGroups(src *source.Tree, files []*seqfile.File, options layout.Options) ([]Group, []uint32, error) {
	type members struct {
		Group
		files []*seqfile.File
	}
	var found []*members
	numbers := map[Group]uint32{}
	partGroups := make([]uint32, len(src.Parts))
	for i, part := range src.Parts {
		group := Group{Dir: part.Dir(), Spec: layout.SpecFor(&files[i].Header, options)}
		number, ok := numbers[group]
		if !ok {
			number = uint32(len(found))
			numbers[group], found = number, append(found, &members{Group: group})
		}
		partGroups[i], found[number].files = number, append(found[number].files, files[i])
	}

	groups, err := parallel.Collect(parallel.Requests, found, func(m *members) (_ Group, err error) {
		if m.Spec.Kind == "" {
			m.Spec.Kind, err = layout.Guess(m.Spec, m.files, src.Options.Salvage)
		} else if err = m.Spec.Check(); err != nil {
			err = fmt.Errorf("%s: header: %w", m.files[0].Name, err)
		}
		return m.Group, err
	})
	return groups, partGroups, err
}
