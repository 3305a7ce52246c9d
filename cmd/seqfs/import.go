package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"seqfs/internal/importer"
	"seqfs/internal/output"
)

type importCommand struct {
	output               *outputFlags
	options              importer.Options
	delimiter            string
	mapFile, skipBadRows bool
}

func newImportCommand() *cobra.Command {
	var c importCommand
	cmd := &cobra.Command{
		Use:   "import TABLE OUTPUT --key COLUMN:TYPE --value COLUMN:TYPE,...",
		Short: "Turn a CSV or TSV table into typed records",
		Long: `Store each row of TABLE (- for standard input) as a record. The types are text, utf, bytes,
boolean, byte, short, int, long, vint, vlong, float and double.`,
		Example: `  seqfs import cities.csv cities.seq --key name:text --value people:long
  seqfs import gifts.csv gifts --mapfile --key id:int \
      --value donor:utf,total:float --value-class com.example.Gift`,
		Args: arguments(2, 2),
		RunE: func(_ *cobra.Command, args []string) error { return c.run(args[0], args[1]) },
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&c.options.Key, "key", "", "the key's `COLUMN:TYPE`")
	flags.StringVar(&c.options.Value, "value", "", "the value's `COLUMN:TYPE`, or several with commas")
	flags.StringVar(&c.options.ValueClass, "value-class", "", "the Java `CLASS` whose fields are the value's columns")
	flags.BoolVar(&c.mapFile, "mapfile", false, "sort by key and write a MapFile directory")
	flags.BoolVar(&c.options.NoHeader, "no-header", false, "there is no header: number the columns from 1")
	flags.StringVar(&c.delimiter, "delimiter", "", "the `CHAR` between cells (default: TAB, comma, ; or |)")
	flags.BoolVar(&c.options.NoQuotes, "no-quotes", false, `cells are never quoted: " is an ordinary character`)
	flags.BoolVar(&c.options.DecimalComma, "decimal-comma", false, "floats are written 1,5")
	flags.BoolVar(&c.skipBadRows, "skip-bad-rows", false, "name bad rows and go on")
	c.output = addOutputFlags(flags)
	return cmd
}

func (c *importCommand) run(tableArg, outputArg string) error {
	if err := c.finishOptions(); err != nil {
		return err
	}
	target, err := locateOutput(outputArg)
	if err != nil {
		return err
	}
	outputs := &output.Set{Replace: c.output.force}
	defer outputs.Discard()
	table, size, err := openTable(tableArg, &outputs.Inputs)
	if err != nil {
		return err
	}
	defer table.Close()

	progress := startProgress("importing", size)
	c.options.Progress = progress.Add
	imported, err := c.write(outputs, target, table)
	progress.Done()
	if _, ok := errors.AsType[*importer.RowError](err); ok {
		return fmt.Errorf("%s: %w; --skip-bad-rows leaves such rows out", quote(tableArg), err)
	} else if err != nil {
		return adviseForce(err)
	}
	if err := outputs.Commit(); err != nil {
		return err
	}

	if imported.TitleRows > 0 {
		notef("left out %s above the header", plural(imported.TitleRows, "row"))
	}
	counts := plural(imported.Records, "record")
	if imported.BadRows > 0 {
		counts += fmt.Sprintf(" (%s skipped)", plural(imported.BadRows, "bad row"))
	}
	notef("imported %s into %s: %s", counts, quote(outputArg), describeSaving(imported.Summary))
	return nil
}

func (c *importCommand) finishOptions() (err error) {
	if c.options.Key == "" || c.options.Value == "" {
		return errors.New("give --key and --value, as in --key id:int --value name:text")
	}
	if c.delimiter != "" {
		delimiter, err := parseDelimiter(c.delimiter)
		if err != nil {
			return fmt.Errorf("--delimiter: %w", err)
		}
		if utf8.RuneCountInString(delimiter) != 1 || strings.ContainsAny(delimiter, "\"\r\x00\uFFFD") {
			return fmt.Errorf("--delimiter %s: give one character, and not a quote or a line end", quote(c.delimiter))
		}
		c.options.Delimiter, _ = utf8.DecodeRuneInString(delimiter)
	}
	if c.skipBadRows {
		c.options.SkipBadRow = func(bad *importer.RowError) { notef("skipped %v", bad) }
	}
	c.options.Format, err = c.output.format()
	return err
}

func (c *importCommand) write(outputs *output.Set, target output.Place, table io.Reader) (importer.Imported, error) {
	if c.mapFile {
		dir, err := outputs.CreateDir(target)
		if err != nil {
			return importer.Imported{}, err
		}
		return importer.ImportSorted(dir, table, c.options)
	}
	archive, err := outputs.Create(target)
	if err != nil {
		return importer.Imported{}, err
	}
	return importer.Import(archive, table, c.options)
}

// openTable also returns the table's size, or -1 if that is unknown.
func openTable(arg string, inputs *output.Inputs) (table *os.File, size int64, err error) {
	path, err := locateInput(arg)
	if err != nil {
		return nil, 0, err
	}
	if path == "-" {
		table, err = os.Stdin, inputs.AddOpen(os.Stdin)
	} else if err = inputs.Add(path); err == nil {
		table, err = os.Open(path)
	}
	if err != nil {
		return nil, 0, err
	}
	if info, err := table.Stat(); err == nil && info.Mode().IsRegular() {
		return table, info.Size(), nil
	}
	return table, -1, nil // reading will tell what is wrong, if anything is
}
