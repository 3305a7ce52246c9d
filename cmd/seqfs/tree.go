package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"seqfs/fusefs/view"
	"seqfs/index"
	"seqfs/index/source"
	"seqfs/seqfile/writable"
)

// A scan that has run for hintDelay, and looks like taking longScan in all, is worth a hint.
const (
	hintDelay = 5 * time.Second
	longScan  = 2 * time.Minute
)

// open returns the view of a SOURCE argument. It has listed only the top directory.
func (t *treeFlags) open(arg string) (*view.View, error) {
	if err := t.check(); err != nil {
		return nil, err
	}
	options := t.view
	options.Lazy, options.Source = true, t.source.options()
	options.Source.Unfinished = options.Source.Unfinished || t.follow.on
	options.Source.Notice, options.Index.Notice = t.tell, t.tell
	if t.view.Lazy || t.follow.on { // else noteFindings tells, unless the scan fails
		options.Index.Layout.Using = func(key, value *writable.Type) { tellUnknownClasses(t.tell, key, value) }
	}
	src, err := source.Open(arg, options.Source)
	if err != nil {
		return nil, err
	}
	options.Index.Follow = t.follow.interval(src.IsLocal())
	return view.New(context.Background(), src, options)
}

func (t *treeFlags) tell(notice error) {
	if logger := t.log.Load(); logger != nil {
		logger.Print(escapeControls(notice.Error(), ""))
	} else {
		notef("%v", notice)
	}
}

// withView runs use on the view of a SOURCE argument, once all of that is indexed.
func (t *treeFlags) withView(arg string, use func(*view.View, *index.Summary) error) error {
	v, err := t.open(arg)
	if err != nil {
		return err
	}
	summary, err := scan(v, "give a PATH to scan only that")
	if err == nil {
		err = use(v, summary)
	}
	return cmp.Or(err, v.Close())
}

// withPaths is like withView, but indexes only what use looks into.
func (t *treeFlags) withPaths(arg string, use func(*view.View) error) error {
	v, err := t.open(arg)
	if err != nil {
		return err
	}
	progress := watchScans(v)
	err = use(v)
	progress.Done()
	// A filter lists a directory that could not be scanned, and goes on.
	if failure := v.Index.Activity().LastError; failure != nil && (err == nil || errors.Is(err, view.ErrNotFound)) {
		err = failure
	}
	if summary := v.Index.Root().Summary(); summary.Complete && summary.Parts == 0 {
		err = v.Index.NoPartsError(summary)
	} else {
		err = cmp.Or(err, noteFindings(v, summary))
	}
	return cmp.Or(err, v.Close())
}

func watchScans(v *view.View) *progress {
	return watchProgress("indexing", func() (done, total int64) {
		activity := v.Index.Activity()
		if activity.Scans == 0 {
			return 0, 0
		}
		return activity.Scanned, activity.ToScan
	})
}

// scan indexes a whole source, and gives some advice if that is going to take long.
func scan(v *view.View, advice string) (*index.Summary, error) {
	progress := watchScans(v)
	hint := time.AfterFunc(hintDelay, func() {
		a := v.Index.Activity()
		if total := hintDelay.Seconds() * float64(a.ToScan) / float64(max(a.Scanned, 1)); total > longScan.Seconds() {
			notef("indexing may take minutes; %s", advice)
		}
	})
	summary, err := v.Scan(context.Background())
	hint.Stop()
	progress.Done()
	if err != nil {
		return nil, err
	}
	return summary, noteFindings(v, summary)
}

// noteFindings says what the scans so far have passed over, and which selectors have found nothing.
func noteFindings(v *view.View, summary *index.Summary) error {
	x := v.Index
	skipped, _, err := summary.Problems()
	if err != nil {
		return err
	}
	var notes skipNotes
	for _, skip := range skipped {
		if skip.Reason != source.UnknownCodec && skip.Reason != source.Vanished { // the index has told of those
			notes.add(source.Dir{}, skip)
		}
	}
	notes.sumUp()
	if summary.Complete {
		noteUnusedIncludes(x.Source)
	}
	noteUnknownClassesIn(x.Rules, summary.Snapshots)
	if summary.Records == 0 {
		return nil
	}

	for number, name := range x.Rules.Lookups {
		count, known := summary.KnownValues(number)
		switch {
		case !known || count > 0:
		case number > 0:
			notef("no line has a value for %s, so by-%[1]s is empty%s", name, sampleLine(v, summary))
		case !x.Rules.StoredKeys():
			notef("no line has a key, so by-key is empty%s", sampleLine(v, summary))
		}
	}
	switch {
	case summary.Timed == 0 && x.Rules.Options.Time != "":
		notef("no line has a time, so by-time is empty%s", sampleLine(v, summary))
	case summary.Timed > 0 && summary.Untimed > 0:
		notef("by-time and timeline leave out %s with no time", plural(summary.Untimed, "event"))
	}
	return nil
}

// sampleLine shows what a selector has been up against.
func sampleLine(v *view.View, summary *index.Summary) (sample string) {
	ctx, head := context.Background(), make([]byte, 200)
	first := summary.Snapshots[slices.IndexFunc(summary.Snapshots, func(s *index.Snapshot) bool { return s.Records > 0 })]
	_ = v.Walk(ctx, v.IDOf(first.Dir), func(_ string, attr view.Attr) error { // with an error there is just no sample
		n, _ := v.ReadAt(ctx, attr.ID, head, 0)
		if n == 0 {
			return nil
		}
		line, _, _ := bytes.Cut(head[:n], []byte("\n"))
		sample = fmt.Sprintf("; the first line is %q", line)
		return fs.SkipAll
	})
	return sample
}

// A treeRun is a command at work on a view.
type treeRun struct {
	context.Context
	view *view.View
	out  stdout
}

// newTreeCommand completes a command whose first argument is a SOURCE. If it is given more arguments than the least,
// the rest are paths, and only what they lead to is indexed.
func newTreeCommand(cmd *cobra.Command, least int, run func(r treeRun, args []string) error) *cobra.Command {
	tree := addTreeFlags(cmd.Flags())
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		use := func(v *view.View) error {
			return printing(func(out stdout) error { return run(treeRun{cmd.Context(), v, out}, args[1:]) })
		}
		if len(args) > least {
			return tree.withPaths(args[0], use)
		}
		return tree.withView(args[0], func(v *view.View, _ *index.Summary) error { return use(v) })
	}
	return cmd
}

// resolve finds a PATH argument.
func (r treeRun) resolve(path string) (view.Attr, error) {
	attr, err := r.view.Resolve(r, view.Root, path)
	return attr, blamePath(path, err)
}

func blamePath(path string, err error) error {
	if errors.Is(err, view.ErrNotFound) || errors.Is(err, syscall.ELOOP) {
		return fmt.Errorf("%s: %w", quote(path), err)
	}
	return err
}
