package pack

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// A RowError is a row of a table that cannot become a record.
type RowError struct {
	Line   int // where the row starts, from 1
	Column int // from 1
	Err    error
}

func (e *RowError) Error() string {
	return fmt.Sprintf("line %d, column %d: %v", e.Line, e.Column, e.Err)
}

func (e *RowError) Unwrap() error { return e.Err }

// A dialect is one way to split text into cells.
type dialect struct {
	delimiter rune
	padded    bool // spaces follow each delimiter
	noQuotes  bool
}

// A row is valid until the next one is read.
type row struct {
	cells []string
	line  int
}

// A rowReader returns the next row that is not blank. After a *RowError it can go on; at the end it gives io.EOF.
type rowReader func() (row, error)

func (d dialect) rows(text io.Reader) rowReader {
	next := d.quotedRows
	if d.noQuotes {
		next = d.plainRows
	}
	read := next(text)
	return func() (row, error) {
		for {
			if r, err := read(); err != nil || slices.ContainsFunc(r.cells, isFilled) {
				return r, err
			}
		}
	}
}

type crToLF struct{ text io.Reader }

func (c crToLF) Read(p []byte) (int, error) {
	n, err := c.text.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), newline))
	return n, err
}

func isFilled(cell string) bool { return strings.TrimSpace(cell) != "" }

// quotedRows is strict about quotes, because a lenient reader lets one stray quote swallow the rows after it. For the
// same reason a broken quote costs only the line where its row starts: the lines after that are read again.
func (d dialect) quotedRows(text io.Reader) rowReader {
	var (
		table       *csv.Reader
		taken       *bytes.Buffer // what table has read from text, and not yet returned as rows
		above, done int           // lines before table's first, and before taken's
	)
	start := func() {
		taken, above = new(bytes.Buffer), done
		table = csv.NewReader(io.TeeReader(text, taken))
		table.Comma, table.TrimLeadingSpace = d.delimiter, d.padded
		table.FieldsPerRecord, table.ReuseRecord = -1, true
	}
	start()
	return func() (row, error) {
		offset := table.InputOffset()
		cells, err := table.Read()
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			line := above + syntax.StartLine
			cause := fmt.Errorf("%w (if cells are never quoted, use --no-quotes)", syntax.Err)
			for ; done < line; done++ {
				_, _ = taken.ReadBytes('\n')
			}
			if syntax.Line > syntax.StartLine {
				cause = fmt.Errorf("in a row that runs to line %d: %w", above+syntax.Line, cause)
				text = io.MultiReader(taken, text)
				start()
			}
			return row{}, &RowError{Line: line, Column: len(cells) + 1, Err: cause}
		} else if err != nil {
			return row{}, err
		}
		done += bytes.Count(taken.Next(int(table.InputOffset()-offset)), newline)
		line, _ := table.FieldPos(0)
		return row{cells, above + line}, nil
	}
}

func (d dialect) plainRows(text io.Reader) rowReader {
	lines, delimiter := bufio.NewReader(text), string(d.delimiter)
	var r row
	return func() (row, error) {
		line, err := lines.ReadString('\n')
		if err != nil && (!errors.Is(err, io.EOF) || line == "") {
			return row{}, err
		}
		line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
		r = row{slices.AppendSeq(r.cells[:0], strings.SplitSeq(line, delimiter)), r.line + 1}
		for i := 0; d.padded && i < len(r.cells); i++ {
			r.cells[i] = strings.TrimLeft(r.cells[i], " ")
		}
		return r, nil
	}
}
