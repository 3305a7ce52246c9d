package main

import (
	"cmp"
	"errors"
	"math"
	"os"

	"github.com/spf13/cobra"

	"seqfs/index/source"
	"seqfs/internal/text"
	"seqfs/seqfile"
)

// A textJob is one run of text.
type textJob struct {
	source  sourceFlags
	printer text.Printer
	follow  followFlag
	newOnly bool
}

func newTextCommand() *cobra.Command {
	job := textJob{printer: text.Printer{Unknown: noteUnknownClasses}}
	cmd := &cobra.Command{
		Use:   "text SOURCE...",
		Short: "Print every record, as 'hadoop fs -text' does",
		Long: `Print the key, a TAB and the value of every record, as 'hadoop fs -text' does. No index is built.
BytesWritable and unknown classes print as hex, unless --raw or a schema is given. A SOURCE of - is standard input.`,
		Example: `  seqfs text --raw --follow --new-only flume/ | grep ERROR
  hadoop fs -cat 'gs://bucket/table/*' | seqfs text --json - | jq .value`,
		Args: arguments(1, math.MaxInt),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	raw := flags.Bool("raw", false, "print bytes as the tree does, not as hex")
	json := flags.Bool("json", false, "print JSON Lines with part, offset, key and value")
	addFollowFlag(flags, &job.follow, "then print each new record; look every 2s, or 30s if remote")
	flags.BoolVar(&job.newOnly, "new-only", false, "with --follow, start at the end")
	addValueFlags(flags, &job.source.Values)
	addSourceFlags(flags, &job.source)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		switch {
		case *raw && *json:
			return errors.New("give --raw or --json, not both")
		case job.newOnly && !job.follow.on:
			return errors.New("--new-only needs --follow")
		case *raw:
			job.printer.Format = text.Raw
		case *json:
			job.printer.Format = text.JSON
		}
		return job.run(args)
	}
	return cmd
}

func (j *textJob) run(args []string) error {
	j.printer.Values = j.source.Values
	if err := j.printer.Values.Check(); err != nil {
		return err
	}
	return printing(func(out stdout) error {
		j.printer.Out = out
		if j.follow.on {
			return j.followSources(args, out)
		}
		for _, arg := range args {
			if err := cmp.Or(j.printSource(arg), out.Flush()); err != nil {
				return err
			}
		}
		return nil
	})
}

// salvage returns what is told of damage that is passed over, or nil if damage ends the run.
func (j *textJob) salvage() func(seqfile.Loss) {
	if j.source.Salvage {
		return noteLoss
	}
	return nil
}

func (j *textJob) printSource(arg string) error {
	if arg == "-" {
		return j.printer.Pipe(arg, os.Stdin, j.salvage())
	}
	src, err := j.source.open(arg)
	if err != nil {
		return err
	}
	defer src.Close()
	if src.IsMarker() {
		return nil
	}
	var skips skipNotes
	hooks := source.Hooks{Skipped: skips.add, Lost: noteLoss}
	if err := j.printer.Print(source.Scan(src, hooks, j.printer.Render, (*text.Printout).Release)); err != nil {
		return err
	}
	skips.finish(src)
	return nil
}
