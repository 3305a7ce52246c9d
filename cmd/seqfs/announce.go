package main

import (
	"path"
	"slices"
	"strings"
	"time"

	"seqfs/fusefs/view"
	"seqfs/index"
	"seqfs/index/layout"
	"seqfs/index/timestamp"
)

// announce says what a mount chose, and gives a path to try for each look-up. A lazy one has no summary.
func announce(v *view.View, summary *index.Summary, dir string) {
	if summary == nil {
		notef("mounted on %s; a directory is indexed when something first looks into it", quote(dir))
		return
	}
	notef("mounted %s on %s%s", describeTotals(summary), quote(dir), describeChoices(summary))
	rules := v.Index.Rules
	for number, name := range rules.Lookups {
		if entry, _ := summary.Example(number); entry != "" { // a damaged index can wait until it is needed
			notef("try: ls %s", quote(path.Join(dir, view.ByPrefix+name, entry)))
		}
	}
	if summary.Timed > 0 {
		last := time.Unix(0, summary.Times.Last).In(rules.Zone)
		hour := last.Format("2006-01-02T15")
		if r, err := timestamp.ParseRange(hour, rules.Zone); err != nil || !r.Contains(summary.Times.Last) {
			hour = last.Format(time.DateOnly) // the clocks showed that hour twice
		}
		notef("try: less %s", quote(path.Join(dir, view.ByPrefix+layout.TimeName, hour, view.Timeline)))
	}
}

func describeChoices(summary *index.Summary) string {
	var kinds, prefixes []string
	for _, snapshot := range summary.Snapshots {
		for _, g := range snapshot.Groups {
			if !slices.Contains(kinds, string(g.Kind)) {
				kinds = append(kinds, string(g.Kind))
			}
			if g.Prefix != "" && !slices.Contains(prefixes, g.Prefix) {
				prefixes = append(prefixes, g.Prefix)
			}
		}
	}
	choices := " (layout " + strings.Join(kinds, " and ")
	switch {
	case len(kinds) == 0:
		return ""
	case len(prefixes) == 1:
		choices += ", dropped prefix " + quote(prefixes[0])
	case len(prefixes) > 1:
		choices += ", dropped prefixes that 'seqfs info' names"
	}
	return choices + ")"
}
