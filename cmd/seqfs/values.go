package main

import (
	"github.com/spf13/pflag"

	"seqfs/seqfile/writable"
)

// addValueFlags adds the flags that say how keys and values are decoded.
func addValueFlags(flags *pflag.FlagSet, options *writable.Options) {
	flags.StringArrayVar(&options.KeySchemas, "key-schema", nil, "decode keys by `[CLASS=]SCHEMA`: name:type,...")
	flags.StringArrayVar(&options.ValueSchemas, "value-schema", nil, "decode values by `[CLASS=]SCHEMA`: name:type,...")
	flags.StringVar(&options.HiveColumns, "hive-columns", "", "decode values as Hive rows of `COLUMNS`: name:type,...")
	flags.StringVar(&options.ValueField, "value-field", "", "show only the field `NAME` of each value")
}
