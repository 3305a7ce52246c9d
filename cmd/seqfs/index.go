package main

import (
	"github.com/spf13/cobra"

	"seqfs/fusefs/view"
)

func newIndexCommand() *cobra.Command {
	return newTreeCommand(&cobra.Command{
		Use:     "index SOURCE",
		Short:   "Build the index ahead of time",
		Long:    "Build the index ahead of time. Later commands use it if they are given the same options.",
		Example: "  seqfs index s3://bucket/logs --index logs.index",
		Args:    arguments(1, 1),
	}, func(v *view.View, _ []string, _ stdout) error {
		if v.Index.StoreErr != nil {
			return exitStatus(statusFailure)
		}
		notef("%s; the index is %s", describeTotals(v.Index), quote(v.Index.Path))
		return nil
	})
}
