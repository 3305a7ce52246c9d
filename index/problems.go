package index

import (
	"errors"
	"fmt"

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
