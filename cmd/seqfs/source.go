package main

import (
	"errors"
	"path"
	"strings"

	"github.com/spf13/pflag"

	"seqfs/index/layout"
	"seqfs/index/source"
	"seqfs/internal/storage/locate"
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

// addSchemaFlags fills in the options from which layout.SpecFor and layout.New give a part's key and value types.
func addSchemaFlags(flags *pflag.FlagSet, options *layout.Options) {
	flags.StringVar(&options.KeySchema, "key-schema", "", "decode custom keys as `FIELDS`: name:type,...")
	flags.StringVar(&options.ValueSchema, "value-schema", "", "decode custom values as `FIELDS`: name:type,...")
}

// listSource finds the files of a SOURCE argument, and opens none.
func listSource(arg string, f sourceFlags) (*source.Tree, error) {
	store, root, err := locate.Store(arg, f.options().Store)
	if err != nil {
		return nil, err
	}
	return source.ListTree(store, root, source.TreeOptions{Options: f.options(), Salvage: f.Salvage})
}

func noteSkipped(src *source.Tree) {
	if n := len(src.Skipped); n == 1 {
		notef("skipped 1 file: %s (%s)", quote(src.Skipped[0].Path), src.Skipped[0].Reason)
	} else if n > 1 {
		notef("skipped %s: empty, unfinished or of another format ('seqfs info' names them)", plural(n, "file"))
	}
}

func noteLoss(loss seqfile.Loss) { notef("%v", loss) }

// skipNotes sums up what a scan passes over. A part that may hold records is named at once.
type skipNotes struct {
	count int
	first string
}

func (n *skipNotes) add(d source.Dir, skip source.Skip) {
	described := quote(path.Join(d.Path, skip.Name)) + " (" + skip.Why() + ")"
	if skip.Reason == source.UnknownCodec || skip.Reason == source.Vanished {
		notef("skipped %s", described)
	} else if n.count++; n.count == 1 {
		n.first = described
	}
}

// finish is for the end of a full listing.
func (n *skipNotes) finish(src *source.Source) {
	if n.count == 1 {
		notef("skipped 1 file: %s", n.first)
	} else if n.count > 1 {
		notef("skipped %s: empty, unfinished or of another format ('seqfs info' names them)", plural(n.count, "file"))
	}
	for _, pattern := range src.UnusedIncludes() {
		notef("--include %s matches nothing", quote(pattern))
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
