package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"seqfs/fusefs/view"
	"seqfs/internal/extract"
	"seqfs/internal/output"
)

type extractCommand struct {
	force bool
}

func newExtractCommand() *cobra.Command {
	var c extractCommand
	cmd := &cobra.Command{
		Use:   "extract SOURCE DIR [PATH...]",
		Short: "Write the tree into a directory, or as a tar stream",
		Long:  "Write the tree, or only each PATH, into DIR. If DIR is -, write a tar stream to standard output.",
		Example: `  seqfs extract images.seq out
  seqfs extract logs.seq - day1 day2/app.log | gzip >logs.tar.gz`,
		Args: arguments(2, math.MaxInt),
		PreRunE: func(_ *cobra.Command, args []string) error {
			return checkExtractTarget(args[1])
		},
	}
	cmd.Flags().BoolVar(&c.force, "force", false, "replace files that exist")
	return newTreeCommand(cmd, 2, func(r treeRun, args []string) error { return c.run(r, args[0], args[1:]) })
}

func checkExtractTarget(dir string) error {
	switch {
	case dir == "-" && newStdout().terminal:
		return errors.New("DIR is -, but standard output is a terminal: pipe the tar stream somewhere")
	case dir == "" || strings.Contains(dir, "://"):
		return errors.New("DIR must be a path on the local disk, or - for a tar stream")
	}
	return nil
}

func (c *extractCommand) run(r treeRun, dir string, paths []string) error {
	total := int64(0)
	if len(paths) == 0 {
		paths, total = []string{""}, r.view.Index.Root().Summary().Size
	}
	tops := make([]view.ID, len(paths))
	for i, path := range paths {
		attr, err := r.resolve(path)
		if err != nil {
			return err
		}
		tops[i] = attr.ID
	}
	tree := extract.Select(r, r.view, tops)
	progress := startProgress("extracting", total)
	defer progress.Done()
	if dir == "-" {
		return extract.Tar(r.out, tree, progress.Add)
	}

	src := r.view.Index.Source
	var failed failures
	err := extract.Dir(dir, tree, extract.Options{
		Source:  output.Place{Store: src.Store(), Path: src.RootPath()},
		Replace: c.force, Progress: progress.Add, Damaged: failed.add,
	})
	if exists, ok := errors.AsType[*output.ExistsError](err); ok {
		return fmt.Errorf("%s exists; --force replaces it", quote(exists.Path))
	}
	return cmp.Or(err, failed.result())
}
