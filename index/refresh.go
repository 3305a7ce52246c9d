package index

import (
	"errors"
	"fmt"
	"io"

	"seqfs/index/layout"
	"seqfs/index/source"
	"seqfs/index/tree"
	"seqfs/seqfile"
)

// memory is what a directory carries from one snapshot to the next.
type memory struct {
	failures int // snapshots in a row that were found to be damaged

	// While following, what has been shown stays, and each problem is told once.
	kinds    map[layout.Spec]layout.Kind
	prefixes map[layout.Spec]string
	copies   tree.Copies
	told     map[string]bool
}

// makeSnapshot returns the snapshot of a listing: a stored one if it agrees, else one that builds on the best there is.
func (d *Dir) makeSnapshot(l *listing, parts []source.Part) (s *Snapshot, err error) {
	last := d.snapshot.Load()
	if last != nil && !last.Sound() {
		d.memory.failures++
	} else {
		d.memory.failures = 0
	}
	if len(parts) == 0 {
		if last != nil {
			d.index.shelf.sweepFiles(d.folder, nil, last.opened)
		}
		return d.emptySnapshot(), nil
	}

	s = last
	if last == nil || !last.Sound() {
		s = d.findSnapshot(l, parts, last)
	}
	if s == nil || s == last || !d.canUse(s, l) {
		prior := s
		s, err = d.build(l, parts, prior)
		if errors.Is(err, ErrInvalid) && prior != nil {
			d.index.notice(fmt.Errorf("indexing %s again: %w", d.Path(), err))
			s, err = d.build(l, parts, nil)
		}
		if err != nil {
			return nil, err
		}
	}
	d.remember(s)
	return s, s.Ask(d.tell)
}

// canUse reports whether a stored snapshot is the one that a scan of the listing would give.
func (d *Dir) canUse(s *Snapshot, l *listing) bool {
	x := d.index
	// A manifest does not say which of its numbered files are which, and following must know.
	return s.listing == l.digest && (!s.lenient || x.salvages()) && !(x.Follows() && s.numbered > 0)
}

// findSnapshot returns the stored snapshot that is closest to a listing, or nil.
func (d *Dir) findSnapshot(l *listing, parts []source.Part, distrusted *Snapshot) (best *Snapshot) {
	x := d.index
	if distrusted == nil {
		if stored, err := x.shelf.open(d.folder + manifestName); err == nil {
			best, _ = d.openSnapshot(stored, nil) // what is wrong with a cache is no news
		}
	}
	if best != nil && best.zone != "" && best.zone != x.Rules.ZoneID {
		best = nil
	}
	if x.store == nil || d.memory.failures > 1 || best != nil && d.canUse(best, l) {
		return best
	}
	shared := x.store.snapshot(d, l, parts)
	switch {
	case shared == nil || distrusted != nil && shared.id == distrusted.id:
		return best
	case d.canUse(shared, l):
		_, _ = x.shelf.keep(d.folder+manifestName, shared.copyManifest) // the shelf tells of a failure
		return shared
	case best == nil || shared.written > best.written:
		return shared
	}
	return best
}

func (s *Snapshot) copyManifest(dst io.Writer) error {
	if err := writePrefix(dst, s.id); err != nil {
		return err
	}
	return s.manifest.CopyTo(dst)
}

// remember keeps the choices that a following mount has shown.
func (d *Dir) remember(s *Snapshot) {
	m := &d.memory
	if !d.index.Follows() {
		return
	}
	if m.kinds == nil {
		m.kinds, m.prefixes = map[layout.Spec]layout.Kind{}, map[layout.Spec]string{}
	}
	for _, g := range s.Groups {
		if g.Records > 0 {
			m.kinds[g.Declared], m.prefixes[g.Declared] = g.Kind, g.Prefix
		}
	}
}

// tell gives notice of what was lost or could not be read, unless the last snapshot had the same problem.
func (d *Dir) tell(s *Snapshot) error {
	x, told := d.index, d.memory.told
	d.memory.told = nil
	say := func(key string, problem error) {
		if d.memory.told == nil {
			d.memory.told = map[string]bool{}
		}
		d.memory.told[key] = true
		switch {
		case told[key]:
		case x.Follows() && errors.Is(problem, seqfile.ErrDamaged):
			x.fail(problem)
		default:
			x.notice(problem)
		}
	}
	s.eachProblem(func(p *part) {
		name := x.Source.NameOf(*d.source.Load(), *p.Part)
		if skip := p.notes.skip; skip.Reason == source.UnknownCodec || skip.Reason == source.Vanished && !x.Follows() {
			say(name, fmt.Errorf("passed over %s: %s", name, skip.Why()))
		}
		for _, loss := range p.losses() {
			if !x.Follows() || loss.Cause != seqfile.CutShort { // which is how a part looks while it is written
				say(fmt.Sprint(p.lineage, loss.Offset), &LossError{loss})
			}
		}
	})
	return nil
}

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
