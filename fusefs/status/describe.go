package status

import (
	"cmp"
	"time"

	"seqfs/fusefs/view"
	"seqfs/seqfile"
)

const (
	maxDamageShown = 10
	// writerPatience is how long a followed part may end in half a record before its writer is taken for dead.
	writerPatience = time.Minute
)

// Describe reports what a view knows so far. It lists and scans nothing, and waits for nobody who does.
func Describe(v *view.View) Report {
	summary, activity := v.Index.Root().Summary(), v.Index.Activity()
	r := Report{
		Source:       v.Index.Source.URL(),
		ViewAge:      time.Since(summary.ListedAt).Round(time.Millisecond).Seconds(),
		Parts:        summary.Parts,
		Records:      summary.Records,
		SkippedParts: summary.Skipped,
		Damage:       []string{},
		Scans:        activity.Scans,
		CacheUsed:    int64(v.Stats().Memory),
		BytesRead:    activity.BytesRead,
		Errors:       activity.Errors,
	}
	_, losses, err := summary.Problems()
	if err := cmp.Or(activity.LastError, err); err != nil {
		r.LastError = err.Error()
	}
	damaged := map[string]bool{}
	for _, loss := range losses {
		if v.Index.Follows() && loss.Cause == seqfile.CutShort && time.Since(loss.ModTime) < writerPatience {
			r.WaitingParts++
			continue
		}
		if damaged[loss.Part] = true; len(r.Damage) < maxDamageShown {
			r.Damage = append(r.Damage, loss.String())
		}
	}
	r.DamagedParts = int64(len(damaged))
	return r
}
