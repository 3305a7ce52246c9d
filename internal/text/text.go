// Package text prints records: as `hadoop fs -text` does, as the tree shows them, or as JSON Lines.
//
// Workers turn blocks into [Printout]s with [Printer.Render], and [Printer.Print] writes those in order. So a Printer
// can be fed by any scan.
package text

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"sync"

	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

// A Format is a way to print a record.
type Format uint8

// The formats.
const (
	Hadoop Format = iota // key TAB value, as Java prints them
	Raw                  // as a line of the records layout
	JSON                 // an object with part, offset, key and value
)

// A Printer prints records. Set its fields before the first use. Only Render may be called concurrently.
type Printer struct {
	Out    io.Writer
	Format Format
	Values writable.Options
	// Resumes says that parts may be taken up in the middle, so that records cannot be numbered.
	Resumes bool
	// Unknown, if set, is told of each key or value type that shows as bytes, before each run of its records.
	Unknown func(key, value *writable.Type)

	types sync.Map // from [2]writable.Spec to *types

	lastTypes *types
	part      string // the name of the last file printed from
	end       int64  // the offset up to which it has been printed
	printed   int64  // its records so far
}

type types struct{ key, value *writable.Type }

func (p *Printer) typesOf(f *seqfile.File) (*types, error) {
	keySpec, valueSpec := p.Values.Specs(f.Header.KeyClass, f.Header.ValueClass, f.Header.Metadata)
	specs := [2]writable.Spec{keySpec, valueSpec}
	known, ok := p.types.Load(specs)
	if !ok {
		key, keyErr := keySpec.Type()
		value, valueErr := valueSpec.Type()
		if err := errors.Join(keyErr, valueErr); err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, err)
		}
		known, _ = p.types.LoadOrStore(specs, &types{key, value})
	}
	return known.(*types), nil
}

// Print writes and releases each printout, up to the first error. Every record before that error is printed.
func (p *Printer) Print(printouts iter.Seq2[*Printout, error]) error {
	for printout, err := range printouts {
		if err != nil {
			return err
		}
		if err := p.write(printout); err != nil {
			return err
		}
	}
	return nil
}

func (p *Printer) write(printout *Printout) error {
	defer printout.Release()
	b := printout.block
	if b.File.Name != p.part || b.Extent.Offset < p.end {
		p.part, p.printed = b.File.Name, 0
	}
	if printout.types != p.lastTypes && p.Unknown != nil {
		p.Unknown(printout.key, printout.value)
	}
	if err := printout.writeTo(p.Out); err != nil {
		return err
	}
	if printout.misfit != nil && p.Resumes {
		return fmt.Errorf("%s: record at offset %d: %w", p.part, b.Offset(printout.next), printout.misfit)
	} else if printout.misfit != nil {
		return fmt.Errorf("%s: record %d (offset %d): %w",
			p.part, p.printed+int64(printout.next)+1, b.Offset(printout.next), printout.misfit)
	}
	p.lastTypes, p.end, p.printed = printout.types, b.Extent.Offset+b.Extent.Size, p.printed+int64(b.Len())
	return nil
}
