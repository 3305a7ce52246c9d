package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"seqfs/internal/output"
	"seqfs/internal/pack"
)

type packCommand struct {
	output   *outputFlags
	lines    bool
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

Links, devices and empty directories are named and skipped. Modes and times are not kept.`,
		Example: `  seqfs pack photos photos.seq --manifest photos.md5
  seqfs pack logs logs.seq --lines --codec gzip
  zcat site.tar.gz | seqfs pack - site.seq`,
		Args: arguments(2, 2),
		RunE: func(_ *cobra.Command, args []string) error { return c.run(args[0], args[1]) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.BoolVar(&c.lines, "lines", false, "store each key<TAB>value line as a record, for look-up by key")
	flags.StringVar(&c.manifest, "manifest", "", "write each file's MD5 to `FILE`, for md5sum -c or seqfs verify")
	c.output = addOutputFlags(flags)
	return cmd
}

func (c *packCommand) run(inputArg, outputArg string) error {
	format, err := c.output.format()
	if err != nil {
		return err
	}
	options := pack.Options{Format: format, Lines: c.lines, Warn: func(path, problem string) {
		notef("%s: %s", quote(path), problem)
	}}

	outputs := &output.Set{Replace: c.output.force}
	defer outputs.Discard()
	target, err := locateOutput(outputArg)
	if err != nil {
		return err
	}
	archive, err := outputs.Create(target)
	if err != nil {
		return adviseForce(err)
	}
	urls := []string{target.URL()}
	if c.manifest != "" {
		manifest, err := locateOutput(c.manifest)
		if err != nil {
			return err
		}
		if output.Collide(target, manifest) {
			return errors.New("two outputs need different names")
		}
		if options.Manifest, err = outputs.Create(manifest); err != nil {
			return adviseForce(err)
		}
		urls = append(urls, manifest.URL())
	}
	input, size, err := c.openInput(inputArg, urls)
	if err != nil {
		return err
	}

	progress := startProgress("packing", size)
	options.Progress = progress.Add
	packed, err := pack.Pack(archive, input, options)
	progress.Done()
	if err != nil {
		return err
	}
	if err := outputs.Commit(); err != nil {
		return err
	}
	c.report(outputArg, packed)
	return nil
}

// openInput also returns the input's size, or -1 if that is unknown.
func (c *packCommand) openInput(arg string, outputs []string) (pack.Input, int64, error) {
	skip := func(path, what string) {
		c.skipped++
		notef("skipped %s: %s", quote(path), what)
	}
	if arg == "-" {
		if isTerminal(os.Stdin) {
			return nil, 0, errors.New("INPUT is -, but standard input is a terminal: pipe a tar stream in")
		}
		return pack.Tar(os.Stdin, skip), -1, nil
	}
	dir, err := locateInput(arg)
	if err != nil {
		return nil, 0, err
	}
	if info, err := os.Stat(dir); err != nil {
		return nil, 0, err
	} else if !info.IsDir() {
		return nil, 0, fmt.Errorf("%s is not a directory: to pack a tar file, give - and pipe it in", quote(arg))
	}
	return pack.Dir(dir, outputs, skip)
}

func (c *packCommand) report(outputArg string, packed pack.Packed) {
	counts := plural(packed.Files, "file")
	if c.lines {
		counts += " as " + plural(packed.Records, "record")
	}
	if c.skipped > 0 {
		counts += fmt.Sprintf(" (%d skipped)", c.skipped)
	}
	notef("packed %s into %s: %s", counts, quote(outputArg), describeSaving(packed.Summary))
	if packed.Keyless > 0 {
		notef("%s had no TAB: such lines are kept, but have no key under by-key", plural(packed.Keyless, "line"))
	}
	if packed.KeyedLines {
		notef("these files look like key<TAB>value lines: pack them with --lines to look lines up by key")
	}
}
