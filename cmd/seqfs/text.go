package main

import (
	"cmp"
	"errors"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"seqfs/index/layout"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

// A textJob is one run of text.
type textJob struct {
	source sourceFlags
	layout layout.Options
	format writable.Format
}

func newTextCommand() *cobra.Command {
	job := textJob{layout: layout.Options{Kind: layout.Records}, format: writable.Java}
	cmd := &cobra.Command{
		Use:   "text SOURCE...",
		Short: "Print every record, as 'hadoop fs -text' does",
		Long: `Print the key, a TAB and the value of every record, as 'hadoop fs -text' does. No index is built.
BytesWritable and unknown classes print as hex, unless --raw or a schema is given.`,
		Example: `  seqfs text part-r-00000
  seqfs text --raw flume/ | grep ERROR
  seqfs text --json table.seq | jq .value`,
		Args: arguments(1, math.MaxInt),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	raw := flags.Bool("raw", false, "print bytes as the tree does, not as hex")
	json := flags.Bool("json", false, "print JSON Lines with part, offset, key and value")
	addSchemaFlags(flags, &job.layout)
	addSourceFlags(flags, &job.source)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		switch {
		case *raw && *json:
			return errors.New("give --raw or --json, not both")
		case *raw:
			job.format = writable.Raw
		case *json:
			job.format = writable.JSON
		}
		return job.run(args)
	}
	return cmd
}

func (j *textJob) run(args []string) error {
	if err := j.layout.Check(); err != nil {
		return err
	}
	for _, arg := range args {
		if err := printing(func(out stdout) error { return j.printSource(arg, out) }); err != nil {
			return err
		}
	}
	return nil
}

func (j *textJob) printSource(arg string, out stdout) error {
	src, err := listSource(arg, j.source)
	if err != nil {
		return err
	}
	defer src.Close()
	if first := src.Parts[0]; first.Entry.Size == 0 && strings.HasPrefix(first.Path, "_") {
		return nil // a marker such as _SUCCESS, which out/* takes in with the parts
	}
	// A damaged header is damage like any other: the records before it are printed first.
	damage := src.ReadHeaders()
	if damage != nil && !errors.Is(damage, seqfile.ErrDamaged) {
		return damage
	}
	noteSkipped(src)
	for _, loss := range src.Losses {
		noteLoss(loss)
	}
	var files []*seqfile.File
	for _, part := range src.Parts {
		if f, err := part.File(); err == nil {
			files = append(files, f)
		} else if !errors.Is(err, seqfile.ErrFormat) {
			break
		}
	}
	return cmp.Or(j.printFiles(files, out), damage)
}

func (j *textJob) printFiles(files []*seqfile.File, out stdout) error {
	var options seqfile.ScanOptions
	if j.source.Salvage {
		options.Salvage = noteLoss
	}
	var file *seqfile.File
	var printed int64 // records of file
	for p, err := range seqfile.Scan(files, options, j.startPrintout, (*printout).Release) {
		if err != nil {
			return err
		}
		if p.file != file {
			file, printed = p.file, 0
		}
		err := p.writeTo(out)
		if misfit, ok := errors.AsType[*layout.RecordError](err); ok {
			misfit.Record += printed
		}
		printed += int64(p.records)
		if p.Release(); err != nil {
			return err
		}
	}
	return nil
}
