package main

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"seqfs/fusefs/view"
	"seqfs/index"
	"seqfs/index/layout"
	"seqfs/index/source"
)

// treeFlags are the options of every command that shows the tree.
type treeFlags struct {
	source sourceFlags
	index  index.Options
	view   view.Options
}

func addTreeFlags(flags *pflag.FlagSet) *treeFlags {
	t := &treeFlags{view: view.Options{CacheSize: view.DefaultCacheSize}}
	l := &t.index.Layout
	flags.SortFlags = false
	flags.Func("layout", "show records as lines, files or records (`KIND` is guessed)", func(s string) (err error) {
		l.Kind, err = layout.ParseKind(strings.ToLower(s))
		return err
	})
	flags.Func("strip-prefix", "drop exactly `P` from stored paths; '' keeps them whole", func(s string) error {
		l.ExactPrefix, l.StripPrefix = true, s
		return nil
	})
	flags.BoolVar(&l.ValuesOnly, "values-only", false, "leave keys out of lines")
	addSchemaFlags(flags, l)
	flags.Func("key-regex", "take keys from lines: the first group of `RE`, or its match", func(s string) error {
		if l.LineKeys.Regex = s; s == "" {
			return errors.New("the pattern is empty")
		}
		return nil
	})
	flags.Func("key-field", "take keys from lines: field `N`, from 1", func(s string) (err error) {
		if l.LineKeys.Field, err = strconv.Atoi(s); err != nil || l.LineKeys.Field < 1 {
			return errors.New("fields are numbered from 1")
		}
		return nil
	})
	flags.Func("delimiter", "split fields at `D`, such as , or '\\001' (default TAB)", func(s string) (err error) {
		l.LineKeys.Delimiter, err = parseDelimiter(s)
		return err
	})
	flags.BoolVar(&t.view.ListKeys, "list-keys", false, "list the entries of by-key")
	addSourceFlags(flags, &t.source)
	flags.Func("cache-size", "keep up to `SIZE` of decoded blocks (default 256MiB)", func(s string) (err error) {
		t.view.CacheSize, err = parseSize(s)
		return err
	})
	flags.StringVar(&t.index.Path, "index", "", "keep the index in `FILE` instead of the user's cache")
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

// check finds wrong usage before any storage is touched.
func (t *treeFlags) check() error {
	if keys := t.index.Layout.LineKeys; keys.Delimiter != "" && keys.Field == 0 {
		return errors.New("--delimiter needs --key-field")
	}
	return t.index.Layout.Check()
}

// withView runs use on the view of a SOURCE argument, which it indexes if need be.
func (t *treeFlags) withView(arg string, use func(*view.View) error) error {
	return t.withSource(arg, func(src *source.Tree) error { return t.withViewOf(src, use) })
}

func (t *treeFlags) withSource(arg string, use func(*source.Tree) error) error {
	if err := t.check(); err != nil {
		return err
	}
	src, err := listSource(arg, t.source)
	if err != nil {
		return err
	}
	defer src.Close()
	return use(src)
}

func (t *treeFlags) withViewOf(src *source.Tree, use func(*view.View) error) error {
	progress := startProgress("indexing", src.Size())
	options := t.index
	options.Progress = progress.Add
	x, err := index.Open(src, options)
	progress.Done()
	if err != nil {
		return err
	}
	defer x.Close()
	v := view.New(x, t.view)
	defer v.Close()

	noteSkipped(src)
	for _, loss := range x.Losses {
		noteLoss(loss)
	}
	if x.StoreErr != nil {
		notef("the index will have to be built again next time: %v", x.StoreErr)
	}
	if options.Layout.LineKeys.Enabled() && x.Keys == 0 {
		notef("no line has a key, so by-key is empty%s", sampleLine(v))
	}
	return use(v)
}

func sampleLine(v *view.View) string {
	head := make([]byte, 200)
	for _, file := range v.Walk(view.Root) {
		if n, _ := v.ReadAt(file, head, 0); n > 0 {
			line, _, _ := bytes.Cut(head[:n], []byte("\n"))
			return fmt.Sprintf("; the first line is %q", line)
		}
	}
	return ""
}

// newTreeCommand completes a command whose first argument is a SOURCE, and which prints from its view.
func newTreeCommand(cmd *cobra.Command, run func(v *view.View, args []string, out stdout) error) *cobra.Command {
	tree := addTreeFlags(cmd.Flags())
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		return tree.withView(args[0], func(v *view.View) error {
			return printing(func(out stdout) error { return run(v, args[1:], out) })
		})
	}
	return cmd
}

// resolve finds a PATH argument below a directory of the tree.
func resolve(v *view.View, dir view.ID, path string) (view.ID, error) {
	id, found := v.Resolve(dir, path)
	if !found {
		return 0, fmt.Errorf("%s: %w", quote(path), errNoMatch)
	}
	return id, nil
}
