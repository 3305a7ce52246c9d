package index

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"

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

	sightings atomic.Pointer[map[uint64]sighting] // by lineage; a Summary reads it with no lock
}

// Current returns what the directory's own parts hold. It lists the directory if that has not been done, or was done
// too long ago, and scans what is new. If ctx ends first, the work goes on for the next caller.
func (d *Dir) Current(ctx context.Context) (*Snapshot, error) {
	const attempts = 2
	for attempt := 1; ; attempt++ {
		l, err := d.list(ctx)
		if err != nil {
			return nil, err
		}
		s, err := l.scan.share(ctx, d.index, wouldRecur, func() (*Snapshot, error) { return d.update(l) })
		needsListing := errors.Is(err, seqfile.ErrChanged) || err == nil && !s.Sound()
		if !needsListing {
			return s, err
		}
		d.forget(l)
		if attempt == attempts {
			if err != nil {
				d.index.CountError(err)
			}
			return s, err
		}
	}
}

// wouldRecur reports whether a scan would end in the same way again. An outage may be over.
func wouldRecur(_ *Snapshot, err error) bool {
	return err == nil || errors.Is(err, seqfile.ErrDamaged) || errors.As(err, new(*layout.RecordError))
}

// Distrust drops a snapshot that has failed with ErrInvalid. The next one does not rest on the same files.
func (d *Dir) Distrust(s *Snapshot, cause error) {
	wasKnown := s.distrusted.Swap(true)
	if !wasKnown {
		d.noticeInvalid(cause)
	}
}

func (d *Dir) noticeInvalid(cause error) {
	d.index.notice(fmt.Errorf("indexing %s again: %w", d.Path(), cause))
}

// update returns the snapshot of a listing, or of a later one.
func (d *Dir) update(l *listing) (*Snapshot, error) {
	d.updating.Lock()
	defer d.updating.Unlock()
	last := d.snapshot.Load()
	canServe, isNewest := last != nil && last.Sound(), l.at.After(d.listedAt)
	if !canServe || isNewest && last.digest != l.digest {
		next, err := d.makeSnapshot(l, last)
		switch {
		case err == nil:
			d.snapshot.Store(next)
		case errors.Is(err, seqfile.ErrChanged): // Current lists again
			return nil, err
		case canServe:
			d.index.fail(fmt.Errorf("the last view stays: %w", err))
			return last, nil
		default:
			d.index.CountError(err)
			return nil, err
		}
	}
	if isNewest {
		d.listedAt = l.at
	}
	d.markScanned(l)
	return d.snapshot.Load(), nil
}

// makeSnapshot returns the snapshot that follows last, which may be nil.
func (d *Dir) makeSnapshot(l *listing, last *Snapshot) (*Snapshot, error) {
	if last == nil || last.Sound() {
		d.memory.failures = 0
	} else {
		d.memory.failures++
	}
	if !l.hasParts() {
		return d.emptySnapshot(), nil
	}

	parts, prior := d.unscannedParts(l), last
	if last == nil || !last.Sound() {
		prior = d.findSnapshot(l, parts, last)
	}
	s, troubled, err := d.reuseOrBuild(l, parts, prior)
	if errors.Is(err, ErrInvalid) && prior != nil {
		d.noticeInvalid(err)
		s, troubled, err = d.reuseOrBuild(l, parts, nil)
	}
	if err != nil {
		return nil, err
	}
	d.remember(s)
	d.noteSizes(troubled)
	d.tell(troubled)
	return s, nil
}

// reuseOrBuild returns prior if it agrees with a listing, and else a snapshot that builds on it. Prior may be nil.
func (d *Dir) reuseOrBuild(l *listing, parts []source.Part, prior *Snapshot) (_ *Snapshot, troubled []*part, _ error) {
	if prior != nil && d.canUse(prior, l) {
		troubled, err := prior.troubledParts()
		if !slices.ContainsFunc(troubled, (*part).mayOweLossToSidecar) {
			return prior, troubled, err
		}
	}
	s, err := d.build(l, parts, prior)
	if err != nil {
		return nil, nil, err
	}
	troubled, err = s.troubledParts()
	return s, troubled, err
}

// canUse reports whether a stored snapshot is the one that a scan of the listing would give.
func (d *Dir) canUse(s *Snapshot, l *listing) bool {
	x := d.index
	// A manifest does not say which of its numbered files are which, and following must know.
	needsNumbers := x.Follows() && s.numbered > 0
	return s.listing == l.digest && (!s.lenient || x.salvages()) && !needsNumbers
}

// shelvedSnapshot returns the one that an earlier run has left, or nil. What is wrong with a cache is no news.
func (d *Dir) shelvedSnapshot() *Snapshot {
	stored, err := d.index.shelf.open(d.folder + manifestName)
	if err != nil {
		return nil
	}
	s, err := d.openSnapshot(stored, nil)
	if err != nil || s.zone != "" && s.zone != d.index.Rules.ZoneID {
		return nil
	}
	return s
}

// findSnapshot returns the stored snapshot that is closest to a listing, or nil.
func (d *Dir) findSnapshot(l *listing, parts []source.Part, distrusted *Snapshot) (own *Snapshot) {
	x := d.index
	if distrusted == nil {
		own = d.shelvedSnapshot()
	}
	if x.store == nil || d.memory.failures > 1 || own != nil && d.canUse(own, l) {
		return own
	}
	shared := x.store.snapshot(d, l, parts)
	switch {
	case shared == nil || distrusted != nil && shared.id == distrusted.id:
		return own
	case d.canUse(shared, l):
		_, _ = x.shelf.keep(d.folder+manifestName, shared.copyManifest) // the shelf tells of a failure
		x.shelf.sweep(d, shared, nil)
		return shared
	case own == nil || shared.written > own.written:
		return shared
	}
	return own
}

// remember keeps the choices that a following mount has shown.
func (d *Dir) remember(s *Snapshot) {
	if !d.index.Follows() {
		return
	}
	m := &d.memory
	if m.kinds == nil {
		m.kinds, m.prefixes = map[layout.Spec]layout.Kind{}, map[layout.Spec]string{}
	}
	for _, g := range s.Groups {
		if g.Records > 0 {
			m.kinds[g.Declared], m.prefixes[g.Declared] = g.Kind, g.Prefix
		}
	}
}
