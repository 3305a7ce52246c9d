package main

import (
	"errors"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"seqfs/internal/merge"
)

type mergeCommand struct {
	source sourceFlags
	output *outputFlags
	job    merge.Job
}

func newMergeCommand() *cobra.Command {
	var c mergeCommand
	cmd := &cobra.Command{
		Use:        "merge SOURCE... OUTPUT",
		SuggestFor: []string{"convert", "repair", "recompress", "compact", "concat"},
		Short:      "Join, recompress or repair archives",
		Long: `Copy the records of every part, byte for byte and in order, into one archive. It keeps the inputs' classes,
shared metadata and compression, and is read back before it appears. No input is deleted.`,
		Example: `  seqfs merge flume/ merged/ --part-size 128MiB
  seqfs merge old.lzo.seq new.seq --codec zstd
  seqfs merge torn.seq repaired.seq --salvage`,
		Args: arguments(2, math.MaxInt),
		RunE: func(_ *cobra.Command, args []string) error { return c.run(args[:len(args)-1], args[len(args)-1]) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Func("part-size", "write a directory like SOURCE, of parts of about `SIZE`", func(s string) error {
		size, err := parseSize(s)
		c.job.PartSize = int64(size)
		return err
	})
	flags.BoolVar(&c.job.MapFile, "mapfile", false, "sort by key, and write a MapFile")
	c.output = addOutputFlags(flags)
	flags.Lookup("compression").DefValue, flags.Lookup("codec").DefValue = "", "" // the inputs' are kept
	addSourceFlags(flags, &c.source)
	return cmd
}

func (c *mergeCommand) run(sourceArgs []string, outputArg string) (err error) {
	job := &c.job
	if job.Format, err = c.output.format(); err != nil {
		return err
	}
	if job.Output, err = locateOutput(outputArg); err != nil {
		return err
	}
	for _, arg := range sourceArgs {
		src, err := c.source.open(arg)
		if err != nil {
			return err
		}
		defer src.Close()
		job.Sources = append(job.Sources, src)
	}
	job.Replace = c.output.force
	job.SetCompression, job.SetCodec = c.output.set.Changed("compression"), c.output.set.Changed("codec")
	var skips skipNotes
	bar := lateProgress{label: "merging"}
	job.Skipped, job.Lost, job.Start = skips.add, noteLoss, bar.Start
	job.Warn = func(err error) { notef("%v", err) }

	summary, err := job.Run()
	bar.Done()
	if errors.Is(err, merge.ErrCodec) {
		return fmt.Errorf("%w; choose one with --codec", err)
	} else if err != nil {
		return adviseForce(err)
	}
	skips.finish(job.Sources...)
	notef("merged %s into %s: %s", describeCount(summary.Before), quote(outputArg), describeCount(summary.After))
	return nil
}

func describeCount(c merge.Count) string {
	size := humanize.Bytes(uint64(c.Bytes))
	return fmt.Sprintf("%s (%s, %s)", plural(c.Parts, "part"), plural(c.Records, "record"), size)
}
