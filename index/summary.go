package index

import (
	"cmp"
	"path"
	"slices"
	"time"

	"seqfs/index/segment"
	"seqfs/index/source"
	"seqfs/internal/parallel"
	"seqfs/seqfile"
)

// A Summary describes the directories at and below one that have been scanned so far.
type Summary struct {
	Totals
	Times     segment.Times
	Snapshots []*Snapshot // in the tree's order
	Complete  bool        // every directory has been scanned
	ListedAt  time.Time   // of the oldest listing

	unlisted []source.Skip // what the listings passed over
}

// eachKnown visits d and the directories below it that listings have shown, with the last listing of each or nil.
func (d *Dir) eachKnown(visit func(*Dir, *listing)) {
	l := d.lastListing()
	visit(d, l)
	if l != nil {
		for _, child := range l.children {
			child.eachKnown(visit)
		}
	}
}

// Summary sums up what is known. It lists and scans nothing.
func (d *Dir) Summary() *Summary { return summarize(d.eachKnown) }

// SummaryOf sums up what is known of some directories, without those below them. It is never Complete.
func SummaryOf(dirs []*Dir) *Summary {
	sum := summarize(func(visit func(*Dir, *listing)) {
		for _, d := range dirs {
			visit(d, d.lastListing())
		}
	})
	sum.Complete = false
	return sum
}

func summarize(each func(visit func(*Dir, *listing))) *Summary {
	sum := &Summary{Times: segment.NoTimes, Complete: true, ListedAt: time.Now()}
	totals := sum.numbers()
	each(func(d *Dir, l *listing) {
		s := d.snapshot.Load()
		if l == nil || s == nil {
			sum.Complete = false
			return
		}
		for i, n := range s.numbers() {
			*totals[i] += *n
		}
		sum.Times.Join(s.Times)
		sum.Snapshots = append(sum.Snapshots, s)
		if l.at.Before(sum.ListedAt) {
			sum.ListedAt = l.at
		}
		for _, skip := range l.skipped {
			skip.Name = path.Join(d.Path(), skip.Name)
			sum.unlisted = append(sum.unlisted, skip)
			sum.Skipped++
		}
	})
	return sum
}

// A Loss is what was passed over of a part.
type Loss struct {
	seqfile.Loss
	ModTime time.Time // of the part, or when it was seen to grow
}

// Problems returns what was passed over. The Name of a skip is its path in the source.
func (sum *Summary) Problems() (skipped []source.Skip, losses []Loss, err error) {
	skipped = slices.Clone(sum.unlisted)
	for _, s := range sum.Snapshots {
		err = cmp.Or(err, s.Ask(func(s *Snapshot) error {
			s.eachProblem(func(p *part) {
				if skip := p.notes.skip; p.isSkipped() {
					skip.Name = path.Join(s.Dir.Path(), skip.Name)
					skipped = append(skipped, skip)
				}
				for _, loss := range p.losses() {
					losses = append(losses, Loss{loss, s.Dir.lastWrite(p)})
				}
			})
			return nil
		}))
	}
	slices.SortFunc(skipped, func(a, b source.Skip) int { return cmp.Compare(a.Name, b.Name) })
	return skipped, losses, err
}

// Hidden returns the SequenceFiles under hidden names, which takes another listing of every directory.
func (sum *Summary) Hidden() (hidden []source.Skip, err error) {
	found, err := parallel.Collect(parallel.Requests, sum.Snapshots, func(s *Snapshot) ([]source.Skip, error) {
		skips, err := s.Dir.index.Source.Hidden(*s.Dir.source.Load())
		for i := range skips {
			skips[i].Name = path.Join(s.Dir.Path(), skips[i].Name)
		}
		return skips, err
	})
	return slices.Concat(found...), err
}
