package source

import (
	"errors"
	"io/fs"
	"iter"
	"path"
	"sort"

	"seqfs/internal/parallel"
)

// A Step is a series of one directory's parts that no subdirectory comes between.
type Step struct {
	Dir     Dir
	Parts   []Part
	Skipped []Skip
	IsFirst bool // of its directory; every directory has such a step, which holds what its listing skipped
}

// Walk yields every part in the tree's order: depth first, with parts and subdirectories together by name. It lists
// ahead in parallel. A directory that cannot be listed gives its first step with the error, and the caller may go on.
func (s *Source) Walk() iter.Seq2[Step, error] {
	return func(yield func(Step, error) bool) {
		if listing, err := s.List(s.Root()); err != nil {
			yield(Step{Dir: s.Root(), IsFirst: true}, err)
		} else {
			s.walk(s.Root(), listing, yield)
		}
	}
}

func (s *Source) walk(d Dir, listing *Listing, yield func(Step, error) bool) (more bool) {
	step, rest := Step{Dir: d, Skipped: listing.Skipped, IsFirst: true}, listing.Parts
	yieldParts := func(count int) bool {
		step.Parts, rest = rest[:count:count], rest[count:]
		more := count == 0 && len(step.Skipped) == 0 && !step.IsFirst || yield(step, nil)
		step = Step{Dir: d}
		return more
	}
	children := listing.Dirs
	for below, err := range s.listAll(children) {
		child, name := children[0], path.Base(children[0].Path)
		children = children[1:]
		if !yieldParts(sort.Search(len(rest), func(i int) bool { return rest[i].FinalName() > name })) {
			return false
		}
		switch more = true; {
		case errors.Is(err, fs.ErrNotExist):
			step.Skipped = []Skip{{Name: name, Reason: Vanished}}
		case err != nil:
			more = yield(Step{Dir: child, IsFirst: true}, err)
		default:
			more = s.walk(child, below, yield)
		}
		if !more {
			return false
		}
	}
	return yieldParts(len(rest))
}

func (s *Source) listAll(dirs []Dir) iter.Seq2[*Listing, error] {
	if len(dirs) == 0 {
		return func(func(*Listing, error) bool) {}
	}
	return parallel.Map(min(s.width(), len(dirs)), parallel.Each(dirs), s.List, nil)
}

// width is how many requests to the store are worth making at a time.
func (s *Source) width() int {
	if s.IsLocal() {
		return parallel.Cores()
	}
	return parallel.Requests
}
