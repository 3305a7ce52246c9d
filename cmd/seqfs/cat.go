package main

import (
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"seqfs/fusefs/view"
)

func newCatCommand() *cobra.Command {
	return newTreeCommand(&cobra.Command{
		Use:   "cat SOURCE PATH...",
		Short: "Print files of the tree, without mounting",
		Example: `  seqfs cat logs.seq file_001.txt by-key/12345/file_002.txt
  seqfs cat flume 2027/01/03/by-time/2027-01-03T13:05..13:20/timeline`,
		Args: arguments(2, math.MaxInt),
	}, 1, func(r treeRun, paths []string) error {
		var failed failures
		for _, path := range paths {
			err := cat(r, path)
			if err != nil && r.out.Flush() != nil {
				break
			}
			failed.add(err)
		}
		return failed.result()
	})
}

func cat(r treeRun, path string) error {
	attr, err := r.view.Follow(r, view.Root, path)
	if err != nil {
		return blamePath(path, err)
	}
	if attr.Mode.IsDir() {
		return fmt.Errorf("%s is a directory", quote(path))
	}
	return r.view.Copy(r, r.out, attr.ID)
}
