package index

import (
	"bytes"
	"container/heap"
	"context"
	"errors"

	"seqfs/index/blob"
	"seqfs/index/layout"
	"seqfs/index/segment"
)

// KnownValues returns the number of distinct values of a look-up, if that can be told without reading them.
func (sum *Summary) KnownValues(lookup int) (count int64, known bool) {
	for _, s := range sum.Snapshots {
		for _, use := range s.segments {
			values := use.Lookups[lookup].Values
			if values > 0 && (count > 0 || !use.whole) {
				return 0, false
			}
			count += values
		}
	}
	return count, true
}

// Example returns the entry of some value of a look-up, or "" if it has none.
func (sum *Summary) Example(lookup int) (entry string, err error) {
	for _, s := range sum.Snapshots {
		for _, use := range s.segments {
			if first := use.Lookups[lookup].First; first != "" && use.whole {
				return first, nil
			}
		}
		err := eachValue([]*Snapshot{s}, lookup, func(name layout.StoredName, _ int64) bool {
			entry = string(name.Entry())
			return false
		})
		if entry != "" || err != nil {
			return entry, err
		}
	}
	return "", nil
}

// EachValue calls visit with each value of a look-up, in order of name, and with the number of its events. The name is
// valid during the call.
func (sum *Summary) EachValue(lookup int, visit func(name layout.StoredName, events int64) bool) error {
	return eachValue(sum.Snapshots, lookup, visit)
}

// EachValue is like Summary.EachValue for all that lies at and below the directory, which it scans if need be.
func (d *Dir) EachValue(ctx context.Context, lookup int, visit func(name layout.StoredName, events int64)) error {
	var last layout.StoredName
	return d.AskAll(ctx, func(sum *Summary) error {
		return sum.EachValue(lookup, func(name layout.StoredName, events int64) bool {
			if bytes.Compare(name, last) > 0 { // else an earlier attempt has given it
				visit(name, events)
				last = append(last[:0], name...)
			}
			return true
		})
	})
}

type valueSource struct {
	*segment.ValueCursor
	kept     *segment.Kept
	snapshot *Snapshot
}

type valueHeap []valueSource

func (h valueHeap) Len() int           { return len(h) }
func (h valueHeap) Less(i, j int) bool { return bytes.Compare(h[i].Name, h[j].Name) < 0 }
func (h valueHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *valueHeap) Push(any)          { panic("the heap only shrinks") }
func (h *valueHeap) Pop() any          { *h = (*h)[:len(*h)-1]; return nil }

func eachValue(snapshots []*Snapshot, lookup int, visit func(layout.StoredName, int64) bool) (err error) {
	var reading *Snapshot
	defer func() {
		if errors.Is(err, ErrInvalid) {
			reading.Dir.Distrust(reading, err)
		}
	}()
	defer blob.Catch(&err)
	var sources valueHeap
	for _, reading = range snapshots {
		for i, opened := range reading.opened {
			if opened.Lookups[lookup].Values == 0 {
				continue
			}
			if c := opened.Values(lookup); c.Next() {
				sources = append(sources, valueSource{c, reading.kept(i), reading})
			}
		}
	}
	heap.Init(&sources)
	var name layout.StoredName
	for len(sources) > 0 {
		name = append(name[:0], sources[0].Name...)
		events := int64(0)
		for len(sources) > 0 && bytes.Equal(sources[0].Name, name) {
			reading = sources[0].snapshot
			events += sources[0].Count(sources[0].kept)
			if sources[0].Next() {
				heap.Fix(&sources, 0)
			} else {
				heap.Pop(&sources)
			}
		}
		if events > 0 && !visit(name, events) {
			break
		}
	}
	return nil
}
