package describe

import (
	"math"
	"slices"
	"sort"
	"time"

	"seqfs/index"
	"seqfs/index/layout"
	"seqfs/index/segment"
	"seqfs/index/timestamp"
	"seqfs/index/tree"
)

const maxBuckets = 14

// Times describes when the events happened.
type Times struct {
	First     time.Time `json:"first"`
	Last      time.Time `json:"last"`
	Events    int64     `json:"events"`
	Untimed   int64     `json:"untimed"`
	Histogram []Bucket  `json:"histogram"`
}

// A Bucket counts the events from its start up to that of the next.
type Bucket struct {
	Start  time.Time `json:"start"`
	Events int64     `json:"events"`
}

func (s *Source) addTimes(x *index.Index, sum *index.Summary) error {
	if sum.Timed == 0 {
		return nil
	}
	first, last := time.Unix(0, sum.Times.First).In(x.Rules.Zone), time.Unix(0, sum.Times.Last).In(x.Rules.Zone)
	buckets := bucketsFor(first, last)
	s.Times = &Times{first, last, sum.Timed, sum.Untimed, buckets}
	bucketOf := func(nanos int64) *Bucket {
		after := sort.Search(len(buckets), func(i int) bool { return buckets[i].Start.After(time.Unix(0, nanos)) })
		return &buckets[max(after-1, 0)]
	}
	all := segment.Query{Timed: true, Range: timestamp.Range{From: math.MinInt64, To: math.MaxInt64}}
	for _, snapshot := range sum.Snapshots {
		if only := bucketOf(snapshot.Times.First); only == bucketOf(snapshot.Times.Last) {
			only.Events += snapshot.Timed
			continue
		}
		err := snapshot.Ask(func(snapshot *index.Snapshot) error {
			return snapshot.Select(all, func(_ tree.Node, _ uint32, line *layout.Line) error {
				if line.Flags&layout.Continues == 0 {
					bucketOf(line.Time).Events++
				}
				return nil
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// bucketsFor divides a span of time into the smallest round steps of which few enough cover it.
func bucketsFor(first, last time.Time) []Bucket {
	const year, month, day, hour, minute, second = 0, 1, 2, 3, 4, 5
	steps := []struct{ unit, count int }{
		{second, 1}, {second, 5}, {second, 15}, {minute, 1}, {minute, 5}, {minute, 15}, {hour, 1}, {hour, 3}, {hour, 6},
		{day, 1}, {day, 7}, {month, 1}, {month, 3}, {year, 1}, {year, 10}, {year, 100},
	}
	var buckets []Bucket
	for _, step := range steps {
		at := []int{first.Year(), int(first.Month()) - 1, first.Day() - 1, first.Hour(), first.Minute(), first.Second()}
		at[step.unit] -= at[step.unit] % step.count
		clear(at[step.unit+1:])
		for buckets = nil; len(buckets) <= maxBuckets; at[step.unit] += step.count {
			start := time.Date(at[year], time.Month(at[month]+1), at[day]+1, at[hour], at[minute], at[second], 0,
				first.Location())
			if start.After(last) && len(buckets) > 0 {
				return slices.CompactFunc(buckets, func(a, b Bucket) bool { return a.Start.Equal(b.Start) })
			}
			buckets = append(buckets, Bucket{Start: start})
		}
	}
	return buckets
}
