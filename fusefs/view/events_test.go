package view_test

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/fusefs/view"
	"seqfs/index"
	"seqfs/index/layout"
)

// An event is a line, and those that continue it.
type event struct {
	path   string
	time   time.Time
	values []string
	lines  []shownLine
}

type shownLine struct {
	*line
	label   string
	unended bool
}

// A shown is what a directory should hold, by plain filtering.
type shown struct {
	path       string
	events     []event // in the tree's order
	filtered   bool
	valuesOnly bool
}

// model returns the root.
func (l *logs) model() shown {
	byDir := map[string][]*part{}
	byPath := func(a, b *part) int { return cmp.Compare(a.path, b.path) }
	for _, p := range slices.SortedFunc(slices.Values(l.parts), byPath) {
		dir, _ := path.Split(p.path)
		byDir[dir] = append(byDir[dir], p)
	}
	var root shown
	for _, dir := range slices.Sorted(maps.Keys(byDir)) {
		var events []event
		for _, p := range byDir[dir] {
			events = append(events, l.eventsOf(p)...)
		}
		root.events = append(root.events, inTreeOrder(events, len(dir))...)
	}
	return root
}

func (l *logs) eventsOf(p *part) (events []event) {
	last := map[string]int{}
	for _, r := range p.records[:len(p.records)-p.tornCount] {
		file := path.Join(path.Dir(p.path), cmp.Or(r.file, path.Base(p.path)))
		for i, next := range r.lines {
			if _, begun := last[file]; !begun || !next.time.IsZero() || !l.continues() {
				last[file], events = len(events), append(events, event{path: file, time: next.time})
			}
			e, label := &events[last[file]], r.key+"\t"
			if l.options.ValuesOnly || l.options.Kind == layout.Files {
				label = ""
			}
			e.lines = append(e.lines, shownLine{next, label, r.unended && i == len(r.lines)-1})
			e.values = append(append(e.values, next.values...), "by-key/"+strings.ReplaceAll(r.key, "/", "%2F"))
		}
	}
	return events
}

// inTreeOrder groups events by the name at an offset in their paths, in the order in which each name first comes.
func inTreeOrder(events []event, offset int) (ordered []event) {
	var names []string
	groups := map[string][]event{}
	for _, e := range events {
		name := strings.SplitAfter(e.path[offset:], "/")[0]
		if groups[name] == nil {
			names = append(names, name)
		}
		groups[name] = append(groups[name], e)
	}
	for _, name := range names {
		if strings.HasSuffix(name, "/") {
			groups[name] = inTreeOrder(groups[name], offset+len(name))
		}
		ordered = append(ordered, groups[name]...)
	}
	return ordered
}

func (s shown) filter(name string, keep func(event) bool) shown {
	s.path, s.filtered = path.Join(s.path, name), true
	s.events = slices.DeleteFunc(slices.Clone(s.events), func(e event) bool { return !keep(e) })
	return s
}

func (s shown) byValue(value string) shown {
	s.valuesOnly = s.valuesOnly || strings.HasPrefix(value, "by-key/")
	return s.filter(value, func(e event) bool { return slices.Contains(e.values, value) })
}

func (s shown) descend(dir string) shown {
	below := s.filter(dir, func(e event) bool { return strings.HasPrefix(e.path, dir+"/") })
	for i := range below.events {
		below.events[i].path = below.events[i].path[len(dir)+1:]
	}
	below.filtered = s.filtered
	return below
}

func (s shown) text(e event, endLines bool) (text string) {
	for _, next := range e.lines {
		if !s.valuesOnly {
			text += next.label
		}
		if text += next.text; endLines || !next.unended {
			text += "\n"
		}
	}
	return text
}

func (s shown) files() map[string]string {
	files := map[string]string{}
	for _, e := range s.events {
		files[e.path] += s.text(e, s.filtered && !s.valuesOnly)
	}
	return files
}

func (s shown) timelines() map[string]string {
	events := slices.DeleteFunc(slices.Clone(s.events), func(e event) bool { return e.time.IsZero() })
	slices.SortStableFunc(events, func(a, b event) int { return a.time.Compare(b.time) })
	var plain, withPaths strings.Builder
	for _, e := range events {
		plain.WriteString(s.text(e, true))
		withPaths.WriteString(e.path + "\t" + s.text(e, true))
	}
	return map[string]string{view.Timeline: plain.String(), view.TimelinePaths: withPaths.String()}
}

// byTime takes a random range, in one of the ways to write it.
func (l *logs) byTime(s shown) shown {
	stamp := pick(l.random, []string{"2006-01-02T15:04:05.000", "2006-01-02T15:04:05.999Z07:00"})
	first, from := l.spell(l.someTime(), stamp)
	last, to := l.spell(l.someTime(), stamp)
	if to.Before(from) {
		first, from, last, to = last, to, first, from
	}
	name, keep := first+".."+last, func(at time.Time) bool { return !at.Before(from) && at.Before(to) }
	switch l.random.IntN(6) {
	case 0:
		name, keep = first+"..", func(at time.Time) bool { return !at.Before(from) }
	case 1:
		name, keep = ".."+last, func(at time.Time) bool { return at.Before(to) }
	case 2, 3:
		period := pick(l.random, []string{"2006-01-02", "2006-01-02T15"})
		name = from.In(l.zone).Format(period)
		keep = func(at time.Time) bool { return at.In(l.zone).Format(period) == name }
	case 4:
		if strings.HasSuffix(stamp, ".000") {
			name = first + ".." + last[len("2006-01-02T"):]
		}
	}
	return s.filter("by-time/"+name, func(e event) bool { return !e.time.IsZero() && keep(e.time) })
}

// wander takes a random step: into a directory, of the source or packed, or into a filter that shows something.
func (l *logs) wander(s shown) shown {
	if len(s.events) == 0 || l.random.IntN(4) == 0 {
		return l.byTime(s)
	}
	e := pick(l.random, s.events)
	if dir, _, found := strings.Cut(e.path, "/"); found && l.random.IntN(2) == 0 {
		return s.descend(dir)
	}
	return s.byValue(pick(l.random, e.values))
}

// check compares a directory, its timelines and the values that it answers to with the model.
func (l *logs) check(v *view.View, want shown) {
	t, dir := l.t, resolve(l.t, v, want.path).ID
	defer v.Forget(dir, 1)
	got, files := readTree(t, v, dir), want.files()
	if !want.filtered { // a part with no records
		maps.DeleteFunc(got, func(_, content string) bool { return content == "" })
	}
	require.Equal(t, files, got, want.path)

	if _, err := v.Resolve(t.Context(), dir, view.Timeline); err == nil || len(want.timelines()[view.Timeline]) > 0 {
		for name, content := range want.timelines() {
			attr := resolve(t, v, path.Join(want.path, name))
			require.Equal(t, content, readFile(t, v, attr.ID), "%s/%s", want.path, name)
			require.EqualValues(t, len(content), attr.Size)
			files[name] = content
		}
	} else {
		require.True(t, l.keysAreTimes(), "with --time, %s has a timeline: %v", want.path, err)
	}
	checkRanges(t, v, dir, files, l.random)

	value := fmt.Sprint(pick(l.random, []string{"by-user/u", "by-tag/t", "by-key/k"}), l.random.IntN(6))
	if _, err := v.Resolve(t.Context(), dir, value); len(want.byValue(value).events) == 0 {
		require.ErrorIs(t, err, view.ErrNotFound, "%s/%s", want.path, value)
	} else {
		require.NoError(t, err, "%s/%s", want.path, value)
	}
}

func readFile(t testing.TB, v *view.View, file view.ID) string {
	t.Helper()
	var content strings.Builder
	require.NoError(t, v.Copy(t.Context(), &content, file))
	return content.String()
}

var sourceDirs = []string{"", "", "d1/", "d1/e/", "d2/"}

func TestFiltersAndTimelinesAgreeWithPlainFilteringAndAStableSort(t *testing.T) {
	for seed := range uint64(4 * 3 * len(styles)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			l := newLogs(t, seed)
			for i := range 1 + l.random.IntN(7) {
				p := l.create(fmt.Sprint(pick(l.random, sourceDirs), "part-", i), "%s")
				for range l.random.IntN(12) {
					l.grow(p, false)
				}
			}
			v := openView(t, l.dir, view.Options{
				Index: index.Options{Layout: l.options, StripPrefix: new("")},
				Lazy:  l.random.IntN(2) == 0, CacheSize: 1 << (10 + l.random.IntN(14)),
			})
			for range 6 {
				want := l.model()
				for range 5 {
					want = l.wander(want)
					l.check(v, want)
				}
			}
			l.check(v, l.model())
		})
	}
}
