package main

import (
	"github.com/spf13/pflag"

	"seqfs/index/layout"
	"seqfs/index/source"
	"seqfs/internal/storage/locate"
	"seqfs/seqfile"
)

func addSourceFlags(flags *pflag.FlagSet, options *source.Options) {
	flags.StringArrayVar(&options.Include, "include", nil, "read only the parts that match `GLOB`; may be repeated")
	flags.BoolVar(&options.Salvage, "salvage", false, "take every whole record of damaged or unfinished parts")
}

// addSchemaFlags fills in the options from which layout.SpecFor and layout.New give a part's key and value types.
func addSchemaFlags(flags *pflag.FlagSet, options *layout.Options) {
	flags.StringVar(&options.KeySchema, "key-schema", "", "decode custom keys as `FIELDS`: name:type,...")
	flags.StringVar(&options.ValueSchema, "value-schema", "", "decode custom values as `FIELDS`: name:type,...")
}

// listSource finds the files of a SOURCE argument, and opens none.
func listSource(arg string, options source.Options) (*source.Source, error) {
	store, path, err := locate.Store(arg, locate.Options{})
	if err != nil {
		return nil, err
	}
	return source.List(store, path, options)
}

func noteSkipped(src *source.Source) {
	if n := len(src.Skipped); n == 1 {
		notef("skipped 1 file: %s (%s)", quote(src.Skipped[0].Path), src.Skipped[0].Reason)
	} else if n > 1 {
		notef("skipped %s: empty, unfinished or of another format ('seqfs info' names them)", plural(n, "file"))
	}
}

func noteLoss(loss seqfile.Loss) { notef("%v", loss) }
