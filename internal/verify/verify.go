// Package verify checks archives as fully as the format allows: every block is decoded, every record is held to its
// class or schema, and every codec checksum, .crc sidecar and MapFile index is compared with what it describes.
// A [Manifest] adds the MD5 of each packed file.
package verify

import (
	"errors"
	"fmt"
	"iter"

	"seqfs/index/source"
	"seqfs/internal/parallel"
	"seqfs/seqfile"
	"seqfs/seqfile/mapfile"
	"seqfs/seqfile/writable"
)

// Options adjusts a check. Report is required.
type Options struct {
	// Report is told of each problem, on the caller's goroutine.
	Report func(problem error)
	// Types gives the schemas of a file. Its records are held to their classes in any case.
	Types func(*seqfile.File) (key, value *writable.Type, err error)
	// Progress is told of stored bytes as they are decoded.
	Progress func(bytes int64)
}

// Totals counts what was checked.
type Totals struct {
	Parts, MapFiles, Sidecars int
	Records                   int64
	// Unprotected counts the parts that have no checksum at all, so that only their structure could be checked.
	Unprotected int
	// Damaged counts the parts in which records were lost.
	Damaged int
}

type checker struct {
	Options
	Totals
	src     *source.Tree
	damaged map[string]bool // by the name of the file
}

// Source checks every part of src, whose headers must have been read, and goes on after each problem. An error means
// that the check itself could not be finished.
func Source(src *source.Tree, options Options) (Totals, error) {
	c := &checker{Options: options, src: src, damaged: map[string]bool{}}
	c.Parts = len(src.Parts) + len(src.Losses)
	for _, loss := range src.Losses {
		c.lose(loss)
	}
	if len(src.Parts) == 0 { // every header is damaged
		return c.Totals, nil
	}
	for _, step := range []func() error{c.checkRecords, c.checkSidecars, c.checkMapFiles} {
		if err := step(); err != nil {
			return c.Totals, err
		}
	}
	return c.Totals, nil
}

func (c *checker) lose(loss seqfile.Loss) {
	c.damaged[loss.Part] = true
	c.Damaged = len(c.damaged)
	c.Report(fmt.Errorf("%s: bytes %d to %d are damaged: %s (%s)",
		loss.Part, loss.Offset, loss.End, loss.Cause, loss.Detail))
}

// A tally sums up some records of one file. A wrong schema fails them all, so only the first misfit is described.
type tally struct {
	file             *seqfile.File
	records, misfits int64
	firstMisfit      error
}

func (c *checker) checkRecords() error {
	files, err := c.src.Files()
	if err != nil {
		return err
	}
	var sum tally
	endFile := func() {
		if sum.misfits > 0 {
			c.Report(fmt.Errorf("%s: %d of %d records do not fit the schema; %w",
				sum.file.Name, sum.misfits, sum.records, sum.firstMisfit))
		}
	}
	options := seqfile.ScanOptions{Salvage: c.lose, Progress: c.Progress}
	for t, err := range seqfile.Scan(files, options, c.tallyBlock, nil) {
		if err != nil {
			return err
		}
		if t.file != sum.file {
			endFile()
			sum = tally{file: t.file}
		}
		if sum.misfits == 0 {
			sum.firstMisfit = t.firstMisfit
		}
		sum.records, sum.misfits, c.Records = sum.records+t.records, sum.misfits+t.misfits, c.Records+t.records
	}
	endFile()
	return nil
}

func (c *checker) tallyBlock(b *seqfile.Block) (tally, error) {
	t := tally{file: b.File, records: int64(b.Len())}
	if c.Types == nil {
		return t, nil
	}
	keyType, valueType, err := c.Types(b.File)
	if err != nil || keyType.Class() != "" && valueType.Class() != "" {
		return t, err // with no schema, the decoder has checked all there is
	}
	for i := range b.Len() {
		side, err := "key", keyType.Check(b.Key(i))
		if err == nil {
			side, err = "value", valueType.Check(b.Value(i))
		}
		if err == nil {
			continue
		}
		if t.misfits++; t.misfits == 1 {
			t.firstMisfit = fmt.Errorf("the first is at offset %d: %s %w", b.Offset(i), side, err)
		}
	}
	return t, nil
}

func (c *checker) checkSidecars() error {
	if err := c.addUp(parallel.Map(parallel.Requests, parallel.Each(c.src.Parts), c.checkSidecarsOf, nil)); err != nil {
		return err
	}
	return c.addUp(parallel.Map(parallel.Requests, parallel.Each(c.src.Skipped), c.checkSidecarOfSkipped, nil))
}

func (c *checker) addUp(checks iter.Seq2[*sidecarCheck, error]) error {
	for check, err := range checks {
		if err != nil {
			return err
		}
		c.Sidecars += check.compared
		if check.unprotected {
			c.Unprotected++
		}
		for _, problem := range check.problems {
			c.Report(problem)
		}
	}
	return nil
}

func (c *checker) checkMapFiles() error {
	for _, p := range c.src.Parts {
		if !p.IsMap || c.damaged[p.Name()] {
			continue
		}
		c.MapFiles++
		err := checkMapFile(p)
		unreadable := errors.Is(err, seqfile.ErrDamaged) || errors.Is(err, seqfile.ErrFormat)
		if unreadable || errors.Is(err, mapfile.ErrInconsistent) {
			c.Report(err)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func checkMapFile(p *source.TreePart) error {
	data, err := p.File()
	if err != nil {
		return err
	}
	index, err := p.IndexFile()
	if err != nil {
		return err
	}
	return mapfile.Check(data, index)
}
