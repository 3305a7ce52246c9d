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
	"seqfs/internal/storage/locate"
)

type extractCommand struct {
	source string
	force  bool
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
			c.source = args[0]
			return checkExtractTarget(args[1])
		},
	}
	cmd.Flags().BoolVar(&c.force, "force", false, "replace files that exist")
	return newTreeCommand(cmd, func(v *view.View, args []string, out stdout) error {
		return c.run(v, args[0], args[1:], out)
	})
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

func (c *extractCommand) run(v *view.View, dir string, paths []string, out stdout) error {
	total := int64(0)
	if len(paths) == 0 {
		paths, total = []string{""}, v.Index.Size
	}
	tops := make([]view.ID, len(paths))
	for i, path := range paths {
		var err error
		if tops[i], err = resolve(v, view.Root, path); err != nil {
			return err
		}
	}
	tree := extract.Select(v, tops)
	progress := startProgress("extracting", total)
	defer progress.Done()
	if dir == "-" {
		return extract.Tar(out, tree, progress.Add)
	}

	store, path, err := locate.Store(c.source, remote)
	if err != nil {
		return err
	}
	var failed failures
	err = extract.Dir(dir, tree, extract.Options{
		Source: output.Place{Store: store, Path: path}, Replace: c.force, Progress: progress.Add, Damaged: failed.add,
	})
	if exists, ok := errors.AsType[*output.ExistsError](err); ok {
		return fmt.Errorf("%s exists; --force replaces it", quote(exists.Path))
	}
	return cmp.Or(err, failed.result())
}
