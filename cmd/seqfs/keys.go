package main

import (
	"strconv"

	"github.com/spf13/cobra"

	"seqfs/fusefs/view"
)

func newKeysCommand() *cobra.Command {
	return newTreeCommand(&cobra.Command{
		Use:     "keys SOURCE",
		Short:   "Print every key, a TAB, and how many records have it",
		Example: "  seqfs keys logs.seq\n  seqfs keys logs.seq --key-regex 'user=(\\w+)'",
		Args:    arguments(1, 1),
	}, func(v *view.View, _ []string, out stdout) error {
		for key := range v.Index.KeysFrom(1) {
			out.line(out.name(key.Text()), strconv.Itoa(key.Count()))
		}
		return nil
	})
}
