package index

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"

	"seqfs/index/blob"
	"seqfs/index/layout"
	"seqfs/index/segment"
	"seqfs/index/source"
	"seqfs/seqfile"
)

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
	leave, err := x.gate.enter(x.life, size)
	if err != nil {
		return nil, err
	}
	defer leave()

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

// passOver leaves out a part that cannot be opened or has gone, if the options and the cause allow that.
func (u *update) passOver(i int, cause error) error {
	p, lenient := &u.parts[i], u.goesOnAfterDamage()
	if errors.Is(cause, seqfile.ErrChanged) && u.isGone(p) {
		cause = fs.ErrNotExist
	}
	skip, isSkip := source.SkipFor(*p.Part, cause)
	damage, isDamage := errors.AsType[*seqfile.DamageError](cause)
	maySkip := skip.Reason != source.UnknownCodec || lenient || u.options.SkipUnknownCodecs
	var why notes
	switch {
	case isSkip && maySkip && u.Source.IsDir():
		why.skip = skip
	case isDamage && lenient:
		why.losses = []seqfile.Loss{{DamageError: *damage, End: p.Size}}
	case errors.Is(cause, fs.ErrPermission) && u.Follows(): // it is tried again when its mode changes
		why.losses = []seqfile.Loss{{DamageError: seqfile.DamageError{Cause: unreadable, Detail: cause.Error()}, End: p.Size}}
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
