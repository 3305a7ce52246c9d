package main

import (
	"github.com/spf13/pflag"

	"seqfs/index/layout"
	"seqfs/index/source"
	"seqfs/internal/storage/locate"
	"seqfs/seqfile"
)

// sourceFlags are the options of every command that reads a SOURCE.
type sourceFlags struct {
	source.Options
	Salvage bool
}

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
	store, path, err := locate.Store(arg, f.options().Store)
	if err != nil {
		return nil, err
	}
	return source.ListTree(store, path, source.TreeOptions{Options: f.options(), Salvage: f.Salvage})
}

func noteSkipped(src *source.Tree) {
	if n := len(src.Skipped); n == 1 {
		notef("skipped 1 file: %s (%s)", quote(src.Skipped[0].Path), src.Skipped[0].Reason)
	} else if n > 1 {
		notef("skipped %s: empty, unfinished or of another format ('seqfs info' names them)", plural(n, "file"))
	}
}

func noteLoss(loss seqfile.Loss) { notef("%v", loss) }
