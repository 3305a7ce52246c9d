package main

import (
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"seqfs/fusefs/view"
)

func newCatCommand() *cobra.Command {
	return newTreeCommand(&cobra.Command{
		Use:     "cat SOURCE PATH...",
		Short:   "Print files of the tree, without mounting",
		Example: "  seqfs cat logs.seq file_001.txt by-key/12345/file_002.txt",
		Args:    arguments(2, math.MaxInt),
	}, func(v *view.View, paths []string, out stdout) error {
		var failed failures
		for _, path := range paths {
			err := cat(v, path, out)
			if err != nil && out.Flush() != nil {
				break
			}
			failed.add(err)
		}
		return failed.result()
	})
}

func cat(v *view.View, path string, out stdout) error {
	id, err := resolve(v, view.Root, path)
	if err != nil {
		return err
	}
	if v.Stat(id).IsDir {
		return fmt.Errorf("%s is a directory", quote(path))
	}
	return v.Copy(out, id)
}
