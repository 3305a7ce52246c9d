package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"seqfs/internal/pack"
)

type packCommand struct {
	output   *outputFlags
	job      pack.Job
	manifest string
	skipped  int64
}

func newPackCommand() *cobra.Command {
	var c packCommand
	cmd := &cobra.Command{
		Use:   "pack INPUT OUTPUT",
		Short: "Pack a directory or a tar stream into an archive",
		Long: `Pack the files below the directory INPUT into one SequenceFile. If INPUT is -, read a
tar stream from standard input. Each file becomes a record: Text path, BytesWritable content.

Times, modes, symbolic links and empty directories go in the header. Owners are not kept.`,
		Example: `  seqfs pack photos photos.seq --manifest photos.md5
  seqfs pack logs logs.seq --lines --codec gzip
  zcat site.tar.gz | seqfs pack - site.seq`,
		Args: arguments(2, 2),
		RunE: func(_ *cobra.Command, args []string) error { return c.run(args[0], args[1]) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&c.job.Lines, "lines", false, "store each key<TAB>value line as a record, for look-up by key")
	flags.StringVar(&c.manifest, "manifest", "", "write each file's MD5 to `FILE`, for md5sum -c or seqfs verify")
	flags.BoolVar(&c.job.NoAttributes, "no-attributes", false, "keep no times, modes, links or empty directories")
	c.output = addOutputFlags(flags)
	return cmd
}

func (c *packCommand) run(inputArg, outputArg string) error {
	if err := c.finishJob(outputArg); err != nil {
		return err
	}
	input, err := c.openInput(inputArg)
	if err != nil {
		return err
	}
	progress := startProgress("packing", input.Size)
	c.job.Progress = progress.Add
	packed, err := c.job.Run(input)
	progress.Done()
	if err != nil {
		return adviseForce(err)
	}
	c.report(outputArg, packed)
	return nil
}

func (c *packCommand) finishJob(outputArg string) (err error) {
	c.job.Replace = c.output.force
	c.job.Warn = func(path, problem string) { notef("%s: %s", quote(path), problem) }
	c.job.Skip = func(path, what string) {
		c.skipped++
		notef("skipped %s: %s", quote(path), what)
	}
	if c.job.Format, err = c.output.format(); err != nil {
		return err
	}
	if c.job.Archive, err = locateOutput(outputArg); err != nil || c.manifest == "" {
		return err
	}
	manifest, err := locateOutput(c.manifest)
	c.job.Manifest = &manifest
	return err
}

func (c *packCommand) openInput(arg string) (*pack.Input, error) {
	if arg == "-" {
		if isTerminal(os.Stdin) {
			return nil, errors.New("INPUT is -, but standard input is a terminal: pipe a tar stream in")
		}
		return c.job.Tar(os.Stdin)
	}
	dir, err := locateInput(arg)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory: to pack a tar file, give - and pipe it in", quote(arg))
	}
	return c.job.Dir(dir)
}

func (c *packCommand) report(outputArg string, packed pack.Packed) {
	counts := plural(packed.Files, "file")
	if c.job.Lines {
		counts += " as " + plural(packed.Records, "record")
	}
	if c.skipped > 0 {
		counts += fmt.Sprintf(" (%d skipped)", c.skipped)
	}
	notef("packed %s into %s: %s", counts, quote(outputArg), describeSaving(packed.Summary))
	if packed.LeftOut != nil {
		notef("left out times, modes, links and empty directories: %v; pack fewer files at a time", packed.LeftOut)
	}
	if packed.OpenedUp {
		notef("the stream held private files, but with --no-attributes the umask gave the output its mode")
	}
	if packed.Archives {
		notef("most of these files are SequenceFiles, which are now nested: 'seqfs merge' joins their records instead")
	}
	if packed.Keyless > 0 {
		notef("%s had no TAB: such lines are kept, but have no key under by-key", plural(packed.Keyless, "line"))
	}
	if packed.KeyedLines {
		notef("these files look like key<TAB>value lines: pack them with --lines to look lines up by key")
	}
}
