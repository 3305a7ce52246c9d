package source

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"
)

// A filter applies Include and Exclude to paths below the source, each given as its names.
type filter struct{ include, exclude []*pattern }

// A pattern of one name matches that name at any depth. One of several matches from the top of the source down.
// Either also matches all that lies below its match.
type pattern struct {
	text     string
	names    []string
	anywhere bool // it has no slash, so it matches a name at any depth
	used     atomic.Bool
}

func newFilter(include, exclude []string) (f *filter, err error) {
	f = &filter{}
	if f.include, err = parsePatterns(include); err != nil {
		return nil, err
	}
	if f.exclude, err = parsePatterns(exclude); err != nil {
		return nil, err
	}
	return f, nil
}

func parsePatterns(texts []string) ([]*pattern, error) {
	patterns := make([]*pattern, len(texts))
	for i, text := range texts {
		clean := path.Clean(text)
		names := strings.Split(strings.TrimPrefix(clean, "/"), "/")
		patterns[i] = &pattern{text: text, names: names, anywhere: !strings.Contains(clean, "/")}
		for _, name := range patterns[i].names {
			if _, err := path.Match(name, ""); err != nil {
				return nil, fmt.Errorf("%q: %w", text, err)
			}
		}
	}
	return patterns, nil
}

func matchName(pattern, name string) bool {
	matches, _ := path.Match(pattern, name) // parsePatterns has checked it
	return matches
}

func (p *pattern) matches(names []string) bool {
	if p.anywhere {
		return slices.ContainsFunc(names, func(name string) bool { return matchName(p.names[0], name) })
	}
	return len(names) >= len(p.names) && p.mayMatchBelow(names)
}

func (p *pattern) mayMatchBelow(names []string) bool {
	shared := min(len(names), len(p.names))
	return p.anywhere || slices.EqualFunc(p.names[:shared], names[:shared], matchName)
}

func (f *filter) isEmpty() bool { return len(f.include)+len(f.exclude) == 0 }

// takes reports whether the part called name in dir is wanted. An unfinished one also goes by its final name.
func (f *filter) takes(dir, name string) bool {
	if f.isEmpty() {
		return true
	}
	final, _ := finalName(name)
	included, excluded := f.judge(namesOf(dir, name))
	includedLater, excludedLater := f.judge(namesOf(dir, final))
	return (included || includedLater) && !excluded && !excludedLater
}

// enters reports whether a wanted part may lie in or below the directory called name in dir.
func (f *filter) enters(dir, name string) bool {
	if f.isEmpty() {
		return true
	}
	names := namesOf(dir, name)
	included, excluded := f.judge(names)
	mayInclude := slices.ContainsFunc(f.include, func(p *pattern) bool { return p.mayMatchBelow(names) })
	return (included || mayInclude) && !excluded
}

// judge also marks each pattern of Include that matches as used.
func (f *filter) judge(names []string) (included, excluded bool) {
	included = len(f.include) == 0
	for _, p := range f.include {
		if p.matches(names) {
			included = true
			p.used.Store(true)
		}
	}
	return included, slices.ContainsFunc(f.exclude, func(p *pattern) bool { return p.matches(names) })
}

func (f *filter) unused() (texts []string) {
	for _, p := range f.include {
		if !p.used.Load() {
			texts = append(texts, p.text)
		}
	}
	return texts
}

func namesOf(dir, name string) []string { return strings.Split(join(dir, name), "/") }
