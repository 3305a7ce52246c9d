// Package importer turns a CSV or TSV table into an archive, a record for each row.
//
// The key is one column's Writable. The value is another's, or a custom class whose fields are several columns, which
// the header names under [seqfile.MetaValueSchema]. Its [seqfile.MetaLayout] is "records". Archives outlive programs,
// so none of this may change.
package importer

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"

	"seqfs/internal/output"
	"seqfs/internal/plaintext"
	"seqfs/internal/storage"
	"seqfs/seqfile"
)

// Options says how a CSV or TSV table becomes records.
type Options struct {
	output.Format

	// Key is "column:type" and Value is "column:type,...", with the types of [writable.ParseSchema].
	Key, Value string

	// ValueClass names a custom Writable whose fields are the value's columns. Without it, the value is one column.
	ValueClass string

	NoHeader     bool // columns are numbered from 1 instead of named
	Delimiter    rune // 0 chooses among TAB, comma, semicolon and |
	NoQuotes     bool // a double quote is a character like any other
	DecimalComma bool // floats are written 1,5

	// SkipBadRow, if set, is told of each bad row, which then does not stop the run.
	SkipBadRow func(*RowError)

	// Progress, if set, is told of the table's bytes as they are read.
	Progress func(bytes int64)
}

// Imported describes what Import or ImportSorted wrote.
type Imported struct {
	output.Summary
	BadRows   int64
	TitleRows int64 // rows above the header, blank ones aside
}

// Import writes the rows of a table to out as an archive, in their order.
func Import(out io.Writer, text io.Reader, options Options) (Imported, error) {
	t, err := openTable(text, options)
	if err != nil {
		return Imported{}, err
	}
	archive, err := seqfile.NewWriter(out, t.header, options.Blocks())
	if err != nil {
		return Imported{}, err
	}
	defer archive.Close()
	if err := t.each(archive.Append); err != nil {
		return Imported{}, err
	}
	err = archive.Close()
	return t.summary(archive.Size()), err
}

// ImportSorted writes the rows of a table to dir as a MapFile. Rows with equal keys keep their order.
// The caller commits dir.
func ImportSorted(dir storage.OutputDir, text io.Reader, options Options) (Imported, error) {
	t, err := openTable(text, options)
	if err != nil {
		return Imported{}, err
	}
	size, err := output.WriteMapFile(dir, t.header, t.each, options.Blocks())
	return t.summary(size), err
}

// A table turns rows into records.
type table struct {
	options Options
	header  seqfile.Header
	columns []column // the key's, then the value's
	shape   shape
	source  *output.Meter
	rows    *rowReader
	counts  Imported
}

func openTable(text io.Reader, options Options) (t *table, err error) {
	t = &table{options: options, source: &output.Meter{Reader: text, Progress: options.Progress}}
	if t.columns, err = options.recordColumns(); err != nil {
		return nil, err
	}
	keyClass, valueClass := t.columns[0].encoding.Class(), cmp.Or(options.ValueClass, t.columns[1].encoding.Class())
	if t.header, err = options.Header("records", keyClass, valueClass); err != nil {
		return nil, err
	}
	if options.ValueClass != "" {
		t.header.Metadata[seqfile.MetaValueSchema] = options.Value
	}

	decoded := bufio.NewReaderSize(plaintext.Decode(bufio.NewReaderSize(t.source, 128<<10)), headSize)
	head, err := decoded.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.name
	}
	if t.shape, err = findShape(head, names, options); err != nil {
		return nil, err
	}
	t.rows = t.shape.rows(decoded, MaxRowSize)
	return t, t.skipHeader()
}

func (t *table) skipHeader() error {
	for t.shape.headerLine > 0 {
		r, err := t.rows.next()
		if _, malformed := errors.AsType[*RowError](err); err != nil && !malformed {
			return err
		}
		if r.line == t.shape.headerLine {
			break
		}
		t.counts.TitleRows++
	}
	return nil
}

// each calls emit with the serialized key and value of each good row.
func (t *table) each(emit func(key, value []byte) error) error {
	var record []byte
	for {
		r, err := t.rows.next()
		var keySize int
		if err == nil {
			record, keySize, err = t.appendRecord(record[:0], r)
		}
		if err == nil {
			t.counts.Records++
			err = emit(record[:keySize], record[keySize:])
		}
		switch bad, isBad := errors.AsType[*RowError](err); {
		case isBad && t.options.SkipBadRow != nil:
			t.counts.BadRows++
			t.options.SkipBadRow(bad)
		case errors.Is(err, io.EOF) && t.counts.Records == 0 && t.counts.BadRows > 0:
			return errors.New("every row is bad")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		}
	}
}

// appendRecord appends a row's key and then its value.
func (t *table) appendRecord(dst []byte, r row) (record []byte, keySize int, err error) {
	// Even where the wanted cells exist, a wrong count suggests that they have shifted.
	if n := len(r.cells); n < t.shape.minCells || n > t.shape.maxCells {
		cause := fmt.Errorf("the table has %d columns, but this row has %d", t.shape.minCells, n)
		return nil, 0, &RowError{Line: r.line, Column: min(n, t.shape.maxCells) + 1, Err: cause}
	}
	for i, position := range t.shape.positions {
		if dst, err = t.columns[i].appendCell(dst, r.cells[position], t.options.DecimalComma); err != nil {
			return nil, 0, &RowError{Line: r.line, Column: position + 1, Err: err}
		}
		if i == 0 {
			keySize = len(dst)
		}
	}
	return dst, keySize, nil
}

func (t *table) summary(written int64) Imported {
	t.counts.Read, t.counts.Written = t.source.Total, written
	return t.counts
}
