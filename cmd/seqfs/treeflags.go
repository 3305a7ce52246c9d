package main

import (
	"errors"
	"log"
	"math"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"seqfs/fusefs/view"
	"seqfs/index/layout"
)

// treeFlags are the options of every command that shows the tree.
type treeFlags struct {
	source sourceFlags
	view   view.Options
	follow followFlag

	keyRegexes []string
	keyField   int
	log        atomic.Pointer[log.Logger] // takes the notices once a mount is ready
}

func addTreeFlags(flags *pflag.FlagSet) *treeFlags {
	t := &treeFlags{view: view.Options{CacheSize: view.DefaultCacheSize}}
	x, l := &t.view.Index, &t.view.Index.Layout
	flags.SortFlags = false
	flags.Func("by", "add by-NAME, from `NAME=SELECTOR`: regex:RE, field:N or json:a.b", func(s string) error {
		name, spec, found := strings.Cut(s, "=")
		if !found {
			return errors.New("write NAME=SELECTOR, such as user=json:user.id")
		}
		l.Lookups = append(l.Lookups, layout.Lookup{Name: name, Selectors: []string{spec}})
		return nil
	})
	flags.StringVar(&l.Time, "time", "", "find each event's time by a `SELECTOR`, or at its 'start'")
	flags.StringVar(&l.TimeFormat, "time-format", "", "read times by a strftime `FORMAT`")
	flags.StringVar(&l.TimeZone, "time-zone", "", "the `ZONE` of times that name none (default local)")
	flags.Func("key-regex", "take keys from records: the first group of `RE`, or its match", func(s string) error {
		if s == "" {
			return errors.New("the pattern is empty")
		}
		t.keyRegexes = append(t.keyRegexes, s)
		return nil
	})
	flags.Func("key-field", "take keys from records: field `N`, from 1", func(s string) (err error) {
		if t.keyField != 0 {
			return errors.New("it is given twice; --by NAME=field:N adds a look-up")
		}
		if t.keyField, err = strconv.Atoi(s); err != nil || t.keyField < 1 {
			return errors.New("fields are numbered from 1")
		}
		return nil
	})
	flags.Func("delimiter", "split fields at `D`, such as , or '\\001' (default TAB)", func(s string) (err error) {
		l.Delimiter, err = parseDelimiter(s)
		return err
	})
	flags.BoolVar(&t.view.ListKeys, "list-keys", false, "list the entries of by-key")
	flags.Func("layout", "show records as lines, files or records (`KIND` is guessed)", func(s string) (err error) {
		l.Kind, err = layout.ParseKind(strings.ToLower(s))
		return err
	})
	flags.Func("strip-prefix", "drop exactly `P` from stored paths; '' keeps them whole", func(s string) error {
		x.StripPrefix = &s
		return nil
	})
	flags.BoolVar(&l.ValuesOnly, "values-only", false, "leave keys out of lines")
	addValueFlags(flags, &l.Values)
	addSourceFlags(flags, &t.source)
	flags.Func("cache-size", "keep up to `SIZE` of decoded blocks (default 256MiB)", func(s string) (err error) {
		t.view.CacheSize, err = parseSize(s)
		return err
	})
	flags.StringVar(&x.File, "index", "", "keep the index in `FILE` instead of the user's cache")
	flags.StringVar(&x.Store, "index-store", "", "use the shared indexes at `URL`")
	return t
}

func parseDelimiter(s string) (string, error) {
	if len(s) > 1 && strings.Contains(s, `\`) {
		var err error
		if s, err = strconv.Unquote(`"` + s + `"`); err != nil {
			return "", errors.New(`write escapes as \t, \001 or \x01`)
		}
	}
	if s == "" || strings.Contains(s, "\n") {
		return "", errors.New("a delimiter cannot be empty or hold a line feed")
	}
	return s, nil
}

func parseSize(s string) (int, error) {
	size, err := humanize.ParseBytes(s)
	if err != nil || size == 0 || size > math.MaxInt {
		return 0, errors.New("give a size such as 512KiB, 64MiB or 2GB")
	}
	return int(size), nil
}

// check turns the flags for keys into a look-up, and finds wrong usage before any storage is touched.
func (t *treeFlags) check() error {
	options, keys := &t.view.Index.Layout, layout.Lookup{Name: layout.KeyName}
	for _, pattern := range t.keyRegexes {
		keys.Selectors = append(keys.Selectors, "regex:"+pattern)
	}
	if t.keyField > 0 && keys.Selectors != nil {
		return errors.New("keys can come from a pattern or from a field, not from both")
	} else if t.keyField > 0 {
		keys.Selectors = []string{"field:" + strconv.Itoa(t.keyField)}
	}
	if keys.Selectors != nil {
		options.Lookups, t.keyRegexes, t.keyField = append(options.Lookups, keys), nil, 0
	}
	t.source.Values = options.Values
	_, err := layout.Compile(*options)
	return err
}
