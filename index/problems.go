package index

import (
	"errors"
	"fmt"
	"time"

	"seqfs/index/blob"
	"seqfs/index/source"
	"seqfs/seqfile"
)

// A LossError is the notice of records that were passed over.
type LossError struct{ seqfile.Loss }

func (e *LossError) Error() string { return e.String() }

// eachProblem visits the parts that were skipped or have losses.
func (s *Snapshot) eachProblem(visit func(*part)) {
	for i, left := 0, s.Skipped+s.Damaged; left > 0; i++ {
		if p := s.part(i); p.isSkipped() || len(p.losses()) > 0 {
			visit(p)
			left--
		}
	}
}

func (s *Snapshot) troubledParts() (troubled []*part, err error) {
	defer blob.Catch(&err)
	s.eachProblem(func(p *part) { troubled = append(troubled, p) })
	return troubled, nil
}

// mayOweLossToSidecar reports whether a loss may have ended with no trace in a listing, which says of a sidecar only
// that there is one.
func (p *part) mayOweLossToSidecar() bool { return p.HasSidecar && len(p.losses()) > 0 }

// A sighting is when a troubled part came to have its size. HDFS does not move the time of a file while it is written.
type sighting struct {
	size int64
	at   time.Time // zero if that was before the directory's first snapshot
}

// noteSizes keeps a sighting of each troubled part.
func (d *Dir) noteSizes(troubled []*part) {
	before, now := d.memory.sightings.Load(), make(map[uint64]sighting, len(troubled))
	for _, p := range troubled {
		switch {
		case before == nil:
			now[p.lineage] = sighting{size: p.Size}
		case (*before)[p.lineage].size == p.Size:
			now[p.lineage] = (*before)[p.lineage]
		default:
			now[p.lineage] = sighting{p.Size, time.Now()}
		}
	}
	d.memory.sightings.Store(&now)
}

// lastWrite returns a troubled part's time, or when it was seen to grow if that is later.
func (d *Dir) lastWrite(p *part) time.Time {
	modTime := time.Unix(0, p.ModTime)
	if sightings := d.memory.sightings.Load(); sightings != nil && (*sightings)[p.lineage].at.After(modTime) {
		return (*sightings)[p.lineage].at
	}
	return modTime
}

// tell gives notice of what was lost or could not be read, unless the last snapshot had the same problem.
func (d *Dir) tell(troubled []*part) {
	x, toldBefore := d.index, d.memory.told
	d.memory.told = map[string]bool{}
	say := func(key string, problem error) {
		d.memory.told[key] = true
		switch {
		case toldBefore[key]:
		case x.Follows() && errors.Is(problem, seqfile.ErrDamaged):
			x.fail(problem)
		default:
			x.notice(problem)
		}
	}
	for _, p := range troubled {
		name, skip := x.Source.NameOf(*d.source.Load(), *p.Part), p.notes.skip
		if skip.Reason == source.UnknownCodec || skip.Reason == source.Vanished && !x.Follows() {
			say(name, fmt.Errorf("passed over %s: %s", name, skip.Why()))
		}
		for _, loss := range p.losses() {
			mayBeGrowing := x.Follows() && loss.Cause == seqfile.CutShort
			if !mayBeGrowing {
				say(fmt.Sprint(p.lineage, loss.Offset), &LossError{loss})
			}
		}
	}
}
