package main

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"seqfs/index/source"
	"seqfs/seqfile"
)

// sourceFlags are the options of every command that reads a SOURCE.
type sourceFlags struct{ source.Options }

func addSourceFlags(flags *pflag.FlagSet, f *sourceFlags) {
	flags.StringArrayVar(&f.Include, "include", nil, "read only the parts that match `GLOB`; may be repeated")
	flags.StringArrayVar(&f.Exclude, "exclude", nil, "leave out the parts and directories that match `GLOB`")
	flags.BoolVar(&f.Salvage, "salvage", false, "take every whole record of damaged or unfinished parts")
	flags.BoolVar(&f.IgnoreCRC, "ignore-crc", false, "pass over .crc sidecars")
}

// options completes what the flags say.
func (f *sourceFlags) options() source.Options {
	options := f.Options
	options.Store = remote
	options.Unfinished = f.Unfinished || f.Salvage
	options.Notice = func(err error) { notef("%v", err) }
	return options
}

// open returns the source that a SOURCE argument names. It lists nothing.
func (f *sourceFlags) open(arg string) (*source.Source, error) { return source.Open(arg, f.options()) }

func noteLoss(loss seqfile.Loss) { notef("%v", loss) }

// skipNotes sums up what a scan passes over. A part that may hold records is named at once.
type skipNotes struct {
	count int
	first string
}

func (n *skipNotes) add(d source.Dir, skip source.Skip) {
	described := quote(path.Join(d.Path, skip.Name)) + " (" + skip.Why() + ")"
	if slices.Contains([]source.Reason{source.UnknownCodec, source.Vanished, source.Ruined}, skip.Reason) {
		notef("skipped %s", described)
	} else if n.count++; n.count == 1 {
		n.first = described
	}
}

// finish is for the end of a full listing.
func (n *skipNotes) finish(sources ...*source.Source) {
	n.sumUp()
	noteUnusedIncludes(sources...)
}

func (n *skipNotes) sumUp() {
	if n.count == 1 {
		notef("skipped 1 file: %s", n.first)
	} else if n.count > 1 {
		notef("skipped %s: empty, unfinished or of another format ('seqfs info' names them)", plural(n.count, "file"))
	}
}

func noteUnusedIncludes(sources ...*source.Source) {
	for _, pattern := range sources[0].UnusedIncludes() {
		isUsed := func(src *source.Source) bool { return !slices.Contains(src.UnusedIncludes(), pattern) }
		if !slices.ContainsFunc(sources, isUsed) {
			notef("--include %s matches nothing", quote(pattern))
		}
	}
}

// adviceOnDamage returns the flag that gets past damage, if one does, in words to follow the error.
func adviceOnDamage(err error) string {
	damage, ok := errors.AsType[*seqfile.DamageError](err)
	var advice []string
	switch {
	case !ok || errors.Is(err, source.ErrBeyondSalvage):
	case damage.Offset == 0 && damage.Cause != seqfile.BadSidecar:
		advice = append(advice, "; --salvage reads the other parts")
	default:
		advice = append(advice, "; --salvage reads every whole record")
	}
	if ok && damage.Cause == seqfile.BadSidecar {
		advice = append(advice, "; --ignore-crc passes over the sidecar")
	}
	return strings.Join(advice, "")
}

// A lateProgress is a bar for work whose size shows only once a source is listed.
type lateProgress struct {
	label string
	bar   *progress
}

func (p *lateProgress) Start(total int64) (add func(bytes int64)) {
	p.bar = startProgress(p.label, total)
	return p.bar.Add
}

func (p *lateProgress) Done() {
	if p.bar != nil {
		p.bar.Done()
	}
}
