package index

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"seqfs/index/blob"
	"seqfs/index/layout"
	"seqfs/index/segment"
	"seqfs/index/source"
	"seqfs/internal/parallel"
	"seqfs/seqfile"
)

// scanBudget is shared by the directories that are scanned side by side. Each takes the stored size of its new parts,
// so a large one has all the cores and all the memory to itself.
const scanBudget = 32 << 20

// An update makes one snapshot.
type update struct {
	*Index
	dir     *Dir
	listing *listing
	prior   *Snapshot // an empty one if there is nothing to build on

	parts    []part
	states   []partState // by part
	headers  headerTable
	groups   []Group
	layouts  []*layout.Layout // by group
	segments []*segment.Segment
	unmerged []*segment.Segment // as they were before compact
	usedZone bool
}

// A partState says what is left to do for a part.
type partState struct {
	work  work
	kind  layout.Kind // under which its blocks were scanned
	shown int64       // its records in the last snapshot, or -1
}

type work uint8

const (
	nothing   work = iota
	scanWhole      // it is new
	checkEnd       // it seems to have grown or been renamed
	checkAll       // it may be a copy, or have been restored
	scanRest       // it has passed its check
)

func (d *Dir) build(l *listing, listed []source.Part, prior *Snapshot) (_ *Snapshot, err error) {
	defer blob.Catch(&err)
	x := d.index
	u := &update{Index: x, dir: d, listing: l, prior: cmp.Or(prior, d.emptySnapshot())}
	u.segments, u.usedZone = slices.Clone(u.prior.opened), u.prior.zone != ""
	u.matchParts(listed)

	size := u.sizeToScan()
	x.counters.bytes.Add(size)
	x.counters.scans.Add(1)
	defer x.counters.scans.Add(-1)
	weight := min(max(size, scanBudget/int64(x.width())), scanBudget)
	if err := x.scans.Acquire(context.Background(), weight); err != nil {
		return nil, err
	}
	defer x.scans.Release(weight)

	for _, step := range []func() error{u.openParts, u.settleGroups, u.scan, u.compact} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return u.write()
}

func (u *update) sizeToScan() (size int64) {
	for i, p := range u.parts {
		if u.states[i].work != nothing {
			size += p.Size - p.end
		}
	}
	return size
}

// matchParts finds each listed part among those of the prior snapshot, by its name or else by its version.
func (u *update) matchParts(listed []source.Part) {
	u.parts, u.states = make([]part, len(listed)), make([]partState, len(listed))
	u.headers.load(u.prior, u.Rules)
	unmatched, i := map[string]*part{}, 0
	for old := range u.prior.partCount() {
		p := u.prior.part(old)
		for i < len(listed) && listed[i].Compare(*p.Part) < 0 {
			i++
		}
		sameName := i < len(listed) && listed[i].File == p.File
		if sameName {
			u.carryOver(i, &listed[i], p)
		}
		if p.Version != "" && (!sameName || listed[i].Version != p.Version) {
			unmatched[p.Version] = p
		}
	}
	for i := range listed {
		version := listed[i].Version
		if p := unmatched[version]; p != nil { // as when a log is rotated, perhaps to the name of another
			delete(unmatched, version)
			u.carryOver(i, &listed[i], p)
		}
		if u.parts[i].Part == nil {
			u.parts[i].Part = &listed[i]
			u.startOver(i)
		}
	}
}

// carryOver starts a part from what is known of an earlier version of its file, if that may still hold.
func (u *update) carryOver(i int, listed *source.Part, old *part) {
	blob.Check(int(old.header) <= len(u.headers.rows))
	state := partState{shown: -1}
	lenient := len(old.losses()) > 0 || old.isSkipped() && old.notes.skip.Reason != source.OtherFormat
	switch {
	case *listed == *old.Part && (!lenient || u.salvages() || u.Follows()):
	case !old.isShown() || listed.Size < old.Size || len(old.losses()) > 0 && old.losses()[0].Offset < old.end:
		return
	case listed.Version == old.Version && listed.HasSidecar == old.HasSidecar &&
		(listed.Size > old.Size || listed.File != old.File):
		state.work = checkEnd
	default:
		state.work = checkAll
	}
	if old.isShown() {
		state.kind = u.prior.Groups[old.group].Kind
	}
	if u.prior == u.dir.snapshot.Load() {
		state.shown = old.records
	}
	u.parts[i], u.states[i] = *old, state
	u.parts[i].Part = listed
}

// startOver forgets all that was known of a part's records.
func (u *update) startOver(i int) {
	p := &u.parts[i]
	*p = part{Part: p.Part, lineage: uint64(blob.NewID()), header: p.header, marker: p.marker, group: p.group}
	u.states[i] = partState{work: scanWhole, shown: -1}
}

// openParts reads the header of each part that is not as it was, and checks those that may still have their records.
func (u *update) openParts() error {
	type opened struct {
		part   int
		file   *seqfile.File
		intact bool
		err    error
	}
	changed := func(yield func(int, error) bool) {
		for i := range u.parts {
			if u.states[i].work != nothing && !yield(i, nil) {
				return
			}
		}
	}
	open := func(i int) (o opened, err error) {
		defer blob.Catch(&err)
		o.part = i
		o.file, o.err = u.files.open(u.dir, u.parts[i].Part)
		if o.err == nil && u.states[i].work != scanWhole && o.file.Header.Marker == u.parts[i].marker {
			o.intact, o.err = u.isIntact(&u.parts[i], o.file, u.states[i].work)
		}
		return o, nil
	}
	for o, err := range parallel.Map(u.width(), changed, open, nil) {
		if err != nil {
			return err
		}
		p := &u.parts[o.part]
		if o.err != nil {
			if err := u.passOver(o.part, o.err); err != nil {
				return err
			}
			continue
		}
		header := u.headers.add(&o.file.Header, u.Rules)
		if o.intact && header == p.header {
			u.states[o.part].work, p.notes = scanRest, nil
		} else {
			u.startOver(o.part)
		}
		p.header, p.marker = header, o.file.Header.Marker
	}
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

// passOver leaves out a part that cannot be opened or has gone, if the options and the cause allow that.
func (u *update) passOver(i int, cause error) error {
	p, lenient := &u.parts[i], u.salvages() || u.Follows()
	if errors.Is(cause, seqfile.ErrChanged) && u.isGone(p) {
		cause = fs.ErrNotExist
	}
	skip, isSkip := source.SkipFor(*p.Part, cause)
	damage, isDamage := errors.AsType[*seqfile.DamageError](cause)
	var why notes
	switch {
	case isSkip && u.Source.IsDir() && (skip.Reason != source.UnknownCodec || lenient || u.options.SkipUnknownCodecs):
		why.skip = skip
	case isDamage && lenient:
		why.losses = []seqfile.Loss{{DamageError: *damage, End: p.Size}}
	default:
		return cause
	}
	*p, u.states[i] = part{Part: p.Part, lineage: p.lineage, notes: &why}, partState{shown: -1}
	return nil
}

// isGone asks, because S3 says the same of an object that was deleted as of one that was replaced.
func (u *update) isGone(p *part) bool {
	_, err := u.Source.Store().Stat(u.Source.PathOf(u.listing.source, *p.Part))
	return errors.Is(err, fs.ErrNotExist)
}
