package index

import (
	"cmp"
	"errors"
	"slices"

	"seqfs/index/blob"
	"seqfs/index/source"
	"seqfs/internal/parallel"
	"seqfs/seqfile"
)

// matchParts finds each listed part among those of the prior snapshot: by its version, as when a log is rotated, or
// else by its name. No earlier part is given to two, since a block has one owner.
func (u *update) matchParts(listed []source.Part) {
	u.parts, u.states = make([]part, len(listed)), make([]partState, len(listed))
	u.headers.load(u.prior, u.Rules)
	displaced := map[string]*part{} // by version: their names are gone, or lead to other files
	for number := range u.prior.partCount() {
		old := u.prior.part(number)
		i, found := slices.BinarySearchFunc(listed, *old.Part, source.Part.Compare)
		switch {
		case old.Version != "" && (!found || listed[i].Version != old.Version):
			displaced[old.Version] = cmp.Or(displaced[old.Version], old)
		case found:
			u.carryOver(i, &listed[i], old)
		}
	}
	for i := range listed {
		if old := displaced[listed[i].Version]; old != nil && u.parts[i].Part == nil {
			delete(displaced, old.Version)
			u.carryOver(i, &listed[i], old)
		}
	}
	for _, old := range displaced {
		i, found := slices.BinarySearchFunc(listed, *old.Part, source.Part.Compare)
		if found && u.parts[i].Part == nil {
			u.carryOver(i, &listed[i], old)
		}
	}
	for i := range listed {
		if u.parts[i].Part == nil {
			u.parts[i].Part = &listed[i]
			u.startOver(i)
		}
	}
}

// carryOver starts a part from what is known of an earlier version of its file, if that may still hold.
func (u *update) carryOver(i int, listed *source.Part, old *part) {
	blob.Check(int(old.header) <= len(u.headers.rows))
	state := partState{work: u.workFor(listed, old), shown: -1}
	if state.work == scanWhole {
		return
	}
	if old.isShown() {
		state.kind = u.prior.Groups[old.group].Kind
	}
	if u.hasShownPrior() {
		state.shown = old.records
	}
	u.parts[i], u.states[i] = *old, state
	u.parts[i].Part = listed
}

// hasShownPrior reports whether the prior snapshot is this run's own, and not one that was found in a file.
func (u *update) hasShownPrior() bool { return u.prior == u.dir.snapshot.Load() }

// workFor says what it takes to bring an earlier version of a part up to date.
func (u *update) workFor(listed *source.Part, old *part) work {
	var (
		isAllowed  = !old.needsLeniency() || u.goesOnAfterDamage()
		hasHoles   = len(old.losses()) > 0 && old.losses()[0].Offset < old.end
		isSameFile = listed.Version == old.Version && listed.HasSidecar == old.HasSidecar
		isDoubted  = old.mayOweLossToSidecar() && !u.hasShownPrior()
	)
	switch {
	case *listed == *old.Part && isAllowed && !isDoubted:
		return nothing
	case !old.isShown() || listed.Size < old.Size || hasHoles:
		return scanWhole
	case isSameFile && (listed.File != old.File || u.seemsAppended(listed, old)):
		return checkEnd
	}
	return checkAll
}

// seemsAppended trusts a longer part to have kept its start. A local one may instead have been restored in place, so it
// is compared whole, except while following, where that would be done at each interval.
func (u *update) seemsAppended(listed *source.Part, old *part) bool {
	isLocal := listed.Changed != 0
	return listed.Size > old.Size && (!isLocal || u.hasShownPrior())
}

// needsLeniency reports whether something was passed over that only some options allow.
func (p *part) needsLeniency() bool {
	if !p.isSkipped() {
		return len(p.losses()) > 0
	}
	return p.notes.skip.Reason != source.OtherFormat && p.notes.skip.Reason != source.Ruined
}

// startOver forgets all that was known of a part's records.
func (u *update) startOver(i int) {
	p := &u.parts[i]
	*p = part{Part: p.Part, lineage: uint64(blob.NewID()), header: p.header, marker: p.marker, group: p.group}
	u.states[i] = partState{work: scanWhole, shown: -1}
}

// An openedPart is the outcome of opening one of an update's parts.
type openedPart struct {
	number int
	file   *seqfile.File
	intact bool // it still has the blocks that were scanned
	err    error
}

// openParts reads the header of each part that is not as it was, and checks those that may still have their records.
func (u *update) openParts() error {
	changed := func(yield func(int, error) bool) {
		for i := range u.parts {
			if u.states[i].work != nothing && !yield(i, u.life.Err()) {
				return
			}
		}
	}
	for opened, err := range parallel.Map(u.width(), changed, u.openPart, nil) {
		if err == nil {
			err = u.takeHeader(opened)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (u *update) openPart(i int) (o openedPart, fault error) {
	defer blob.Catch(&fault)
	p, work := &u.parts[i], u.states[i].work
	o.number = i
	o.file, o.err = u.files.open(u.dir, p.Part)
	if o.err == nil && work != scanWhole && o.file.Header.Marker == p.marker {
		o.intact, o.err = u.isIntact(p, o.file, work)
	}
	return o, nil
}

func (u *update) takeHeader(o openedPart) error {
	if o.err != nil {
		return u.passOver(o.number, o.err)
	}
	p, header := &u.parts[o.number], u.headers.add(&o.file.Header, u.Rules)
	if o.intact && header == p.header {
		u.states[o.number].work, p.notes = scanRest, nil
	} else {
		u.startOver(o.number)
	}
	p.header, p.marker = header, o.file.Header.Marker
	return nil
}

// isIntact reports whether a file still has the blocks that were scanned.
func (u *update) isIntact(p *part, file *seqfile.File, check work) (bool, error) {
	ranges := p.blocks
	if check == checkEnd && len(ranges) > 0 {
		last := ranges[len(ranges)-1]
		ranges = []blockRange{{last.segment, last.first + last.count - 1, 1}}
	}
	for _, r := range ranges {
		blob.Check(int(r.segment) < len(u.segments))
		for block := range r.count {
			err := file.CheckBlock(u.segments[r.segment].Block(int(r.first + block)).Extent)
			if errors.Is(err, seqfile.ErrChanged) || errors.Is(err, seqfile.ErrDamaged) {
				return false, nil
			} else if err != nil {
				return false, err
			}
		}
	}
	return true, nil
}
