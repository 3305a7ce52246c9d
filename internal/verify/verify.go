// Package verify checks archives as fully as the format allows, in one pass over their bytes: every block is decoded,
// every record is held to its class or schema, and every codec checksum, .crc sidecar and MapFile index is compared
// with what it describes. A [Manifest] adds the MD5 of each packed file.
package verify

import (
	"errors"
	"fmt"
	"path"
	"strings"

	"seqfs/index/source"
	"seqfs/internal/parallel"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

// Options adjusts a check. Its functions are called on the caller's goroutine, except Types. Report is required.
type Options struct {
	Source source.Options
	// Report is told of each problem.
	Report func(problem error)
	// Unchecked is told of each file or directory that is passed over, by its path below the source.
	Unchecked func(path, reason string)
	// Types gives the schemas of a file. Its records are held to their classes in any case.
	Types func(*seqfile.File) (key, value *writable.Type, err error)
	// Start is told how many stored bytes there are, and returns what is told of them as they are decoded.
	Start func(size int64) (progress func(bytes int64))
}

// Totals counts what was checked.
type Totals struct {
	Parts, MapFiles, Sidecars int
	Records                   int64
	// Unprotected counts the parts that have no checksum at all, so that only their structure could be checked.
	Unprotected int
	// Damaged counts the parts in which records were lost.
	Damaged int
	// Unchecked counts what was passed over, and Unreadable those of them that other commands would stop at.
	Unchecked, Unreadable int
}

type checker struct {
	Options
	Totals
	src      *source.Source
	progress func(bytes int64)
	problems int
	damaged  map[string]bool // by the name of the file

	shapes    map[string]bool // of the names of parts
	strangers []source.Opened // files of another format
}

// Source checks every part of the source at url, and goes on after each problem. An error means that the check itself
// could not be finished.
func Source(url string, options Options) (Totals, error) {
	options.Source.Salvage, options.Source.Notice = true, nil // what would be noticed is a problem here
	src, err := source.Open(url, options.Source)
	if err != nil {
		return Totals{}, err
	}
	defer src.Close()
	c := &checker{Options: options, src: src, damaged: map[string]bool{}, shapes: map[string]bool{}}
	err = c.run()
	return c.Totals, err
}

func (c *checker) run() error {
	steps, size, err := c.list()
	if err != nil {
		return err
	}
	if c.Start != nil {
		c.progress = c.Start(size)
	}
	for batch, err := range c.src.OpenAll(parallel.Each(steps)) {
		if err != nil {
			return err
		}
		if err := c.checkBatch(batch); err != nil {
			return err
		}
	}
	c.judgeStrangers()
	if c.Parts+c.problems+c.Unreadable == 0 {
		return fmt.Errorf("%s: no SequenceFile found", c.src.Name())
	}
	return nil
}

// list returns every part and their size, and deals with all else that the directories hold.
func (c *checker) list() (steps []source.Step, size int64, _ error) {
	var dirs []source.Dir
	for step, err := range c.src.Walk() {
		if err != nil && step.Dir.Path == "." {
			return nil, 0, err
		} else if err != nil {
			c.cannotRead(step.Dir.Path, err.Error())
			continue
		}
		if steps = append(steps, step); step.IsFirst {
			dirs = append(dirs, step.Dir)
		}
		for _, part := range step.Parts {
			size += part.Size
		}
		for _, skip := range step.Skipped {
			if err := c.checkSkipped(step.Dir, skip); err != nil {
				return nil, 0, err
			}
		}
	}
	hidden, err := parallel.Collect(parallel.Requests, dirs, c.src.Hidden)
	for i, skipped := range hidden {
		for _, skip := range skipped {
			c.passOver(path.Join(dirs[i].Path, skip.Name), skip.Why())
		}
	}
	return steps, size, err
}

// checkSkipped finds a part that damage has emptied, by its sidecar.
func (c *checker) checkSkipped(d source.Dir, skip source.Skip) error {
	problems := c.problems
	if name := (source.Part{Name: skip.Name, File: skip.Name}); skip.Reason == source.Empty &&
		name.FinalName() == skip.Name {
		for _, file := range []string{"", "/data"} { // it may be a MapFile
			if err := c.checkOtherFile(c.src.PathOf(d, name)+file, c.src.NameOf(d, name)+file); err != nil {
				return err
			}
		}
	}
	if c.problems == problems {
		c.passOver(path.Join(d.Path, skip.Name), skip.Why())
	}
	return nil
}

// checkUnopened deals with a file whose header could not be read.
func (c *checker) checkUnopened(o source.Opened) error {
	name := path.Join(o.Dir.Path, o.Part.Name)
	skip, isSkip := source.SkipFor(o.Part, o.Err)
	if damage, ok := errors.AsType[*seqfile.DamageError](o.Err); ok {
		c.Parts++
		c.lose(seqfile.Loss{DamageError: *damage, End: o.Part.Size})
		return nil
	}
	format, isFormat := errors.AsType[*seqfile.FormatError](o.Err)
	switch {
	case isFormat && format.Suspect:
		c.suspect(o, "it starts with "+format.Kind)
	case !c.src.IsDir():
		return o.Err
	case isFormat && format.Kind == "":
		c.strangers = append(c.strangers, o)
	case isSkip && skip.Reason != source.UnknownCodec:
		c.passOver(name, skip.Why())
	case isSkip:
		c.cannotRead(name, skip.Why())
	default:
		c.cannotRead(name, strings.TrimPrefix(o.Err.Error(), c.src.NameOf(o.Dir, o.Part)+": "))
	}
	return nil
}

// judgeStrangers tells a part whose start is lost from a file that never was one, such as a log or a README.
func (c *checker) judgeStrangers() {
	for _, o := range c.strangers {
		if c.shapes[shapeOf(o)] {
			c.suspect(o, "it is named like the parts beside it")
		} else {
			c.passOver(path.Join(o.Dir.Path, o.Part.Name), source.OtherFormat.String())
		}
	}
}

// shapeOf returns a part's path with every digit of its name made the same.
func shapeOf(o source.Opened) string {
	return o.Dir.Path + "/" + strings.Map(func(r rune) rune {
		if '0' <= r && r <= '9' {
			return '0'
		}
		return r
	}, o.Part.Name)
}

func (c *checker) suspect(o source.Opened, evidence string) {
	c.Parts++
	c.report(fmt.Errorf("%s: no SequenceFile, but it seems to have been one: %s", c.src.NameOf(o.Dir, o.Part), evidence))
}

func (c *checker) report(problem error) {
	c.problems++
	c.Report(problem)
}

func (c *checker) lose(loss seqfile.Loss) {
	c.damaged[loss.Part] = true
	c.Damaged = len(c.damaged)
	c.report(fmt.Errorf("%s: bytes %d to %d are damaged: %s (%s)",
		loss.Part, loss.Offset, loss.End, loss.Cause, loss.Detail))
}

func (c *checker) passOver(path, reason string) {
	if c.Totals.Unchecked++; c.Options.Unchecked != nil {
		c.Options.Unchecked(path, reason)
	}
}

func (c *checker) cannotRead(path, reason string) {
	c.Unreadable++
	c.passOver(path, reason)
}
