package main

import (
	"fmt"
	"sync"

	"github.com/spf13/pflag"

	"seqfs/index"
	"seqfs/index/layout"
	"seqfs/seqfile/writable"
)

// addValueFlags adds the flags that say how keys and values are decoded.
func addValueFlags(flags *pflag.FlagSet, options *writable.Options) {
	flags.StringArrayVar(&options.KeySchemas, "key-schema", nil, "decode keys by `[CLASS=]SCHEMA`: name:type,...")
	flags.StringArrayVar(&options.ValueSchemas, "value-schema", nil, "decode values by `[CLASS=]SCHEMA`: name:type,...")
	flags.StringVar(&options.HiveColumns, "hive-columns", "", "decode values as Hive rows of `COLUMNS`: name:type,...")
	flags.StringVar(&options.ValueField, "value-field", "", "show only the field `NAME` of each value")
}

var notedClasses sync.Map

// noteUnknownClasses says, once for each class, that keys or values show as bytes.
func noteUnknownClasses(key, value *writable.Type) {
	tellUnknownClasses(func(notice error) { notef("%v", notice) }, key, value)
}

func tellUnknownClasses(tell func(error), key, value *writable.Type) {
	note := func(role string, t *writable.Type) {
		if !t.Unknown() {
			return
		}
		if _, noted := notedClasses.LoadOrStore(role+t.Class(), true); !noted {
			tell(fmt.Errorf("%ss of the unknown class %s show as bytes; --%[1]s-schema decodes them", role, quote(t.Class())))
		}
	}
	note("key", key)
	note("value", value)
}

// noteUnknownClassesIn covers the groups of some directories, and whatever was read without an index.
func noteUnknownClassesIn(rules *layout.Rules, snapshots []*index.Snapshot) {
	for _, snapshot := range snapshots {
		for _, group := range snapshot.Groups {
			_, _ = rules.Layout(group.Spec()) // a scan has met any error
		}
	}
	for l := range rules.Layouts {
		noteUnknownClasses(l.KeyType, l.ValueType)
	}
}
