package importer

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

// The limits on a row. They bound what a stray quote or a file that is no table can cost.
const (
	MaxRowSize  = 16 << 20 // bytes, its line end included
	MaxRowCells = 1 << 16
)

const quoteHint = " (if cells are never quoted, use --no-quotes)"

var (
	errBareQuote  = errors.New(`a " stands in a cell that is not quoted` + quoteHint)
	errAfterQuote = errors.New(`text follows the " that closes a cell` + quoteHint)
	errOpenQuote  = errors.New(`a " is never closed` + quoteHint)
	errLongQuote  = fmt.Errorf(`a " is still open after %d MiB, the limit on a row`+quoteHint, MaxRowSize>>20)
	errLongRow    = fmt.Errorf("the row is over the limit of %d MiB", MaxRowSize>>20)
	errWideRow    = fmt.Errorf("the row is over the limit of %d cells", MaxRowCells)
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
	endsAtCR  bool // CR alone ends a line too, as older Mac programs save them
}

// A row is valid until the next one is read.
type row struct {
	cells []string
	line  int
}

func isFilled(cell string) bool { return strings.TrimSpace(cell) != "" }

// A rowReader splits text into rows, and keeps every byte of a quoted cell.
//
// It is strict about quotes, because a lenient reader lets one stray quote swallow the rows after it. For the same
// reason a broken row costs only the line where it starts: the lines after that are read again.
type rowReader struct {
	dialect
	separator []byte
	text      *bufio.Reader
	lines     int  // before the next row
	isBroken  bool // the next line is the start of a row that was refused

	content []byte // the cells of a row, end to end
	ends    []int
	cells   []string
}

// rows reads text, which holds at most size bytes.
func (d dialect) rows(text io.Reader, size int) *rowReader {
	buffered := bufio.NewReaderSize(text, min(size, MaxRowSize)+1)
	return &rowReader{dialect: d, separator: []byte(string(d.delimiter)), text: buffered}
}

// next returns the next row that is not blank. After a *RowError it can go on; at the end it gives io.EOF.
func (r *rowReader) next() (row, error) {
	if r.isBroken {
		r.isBroken = false
		if err := r.skipLine(); err != nil {
			return row{}, err
		}
	}
	for {
		line := r.lines + 1
		if err := r.read(); err != nil {
			return row{}, err
		}
		content, start := string(r.content), 0
		r.cells = r.cells[:0]
		for _, end := range r.ends {
			r.cells, start = append(r.cells, content[start:end]), end
		}
		if slices.ContainsFunc(r.cells, isFilled) {
			return row{r.cells, line}, nil
		}
	}
}

// read takes one row. While the row runs past the text in view, it looks at twice as much.
func (r *rowReader) read() error {
	for size := max(r.text.Buffered(), 1); ; size = min(2*size, r.text.Size()) {
		view, err := r.text.Peek(size)
		isLast := errors.Is(err, io.EOF)
		if err != nil && (!isLast || len(view) == 0) {
			return err
		}
		end, problem := r.split(view)
		isOpen := end == len(view) && !isLast
		switch {
		case end > MaxRowSize && errors.Is(problem, errOpenQuote):
			problem = errLongQuote
		case end > MaxRowSize:
			problem = errLongRow
		case isOpen:
			continue
		}
		if problem != nil {
			return r.refuse(view[:end], problem)
		}
		r.lines += r.countLines(view[:end])
		_, err = r.text.Discard(end)
		return err
	}
}

func (r *rowReader) refuse(text []byte, problem error) error {
	r.isBroken = true
	bad := &RowError{Line: r.lines + 1, Column: len(r.ends) + 1, Err: problem}
	if more := r.countLines(text[:len(text)-1]); more > 0 {
		bad.Err = fmt.Errorf("in a row that runs to line %d: %w", bad.Line+more, problem)
	}
	return bad
}

// split gathers the cells of the row that starts text. It returns where the row ends, or where it went wrong.
func (r *rowReader) split(text []byte) (end int, problem error) {
	r.content, r.ends = r.content[:0], r.ends[:0]
	at := 0
	stop, end := r.lineAt(text, at)
	for {
		for r.padded && at < stop && text[at] == ' ' {
			at++
		}
		if r.noQuotes || at == stop || text[at] != '"' {
			cell, _, _ := bytes.Cut(text[at:stop], r.separator)
			if !r.noQuotes && bytes.IndexByte(cell, '"') >= 0 {
				return end, errBareQuote
			}
			r.content, at = append(r.content, cell...), at+len(cell)
		} else if at = r.unquote(text, at); at < 0 {
			return len(text), errOpenQuote
		} else if at > stop {
			stop, end = r.lineAt(text, at)
		}
		if at < stop && !bytes.HasPrefix(text[at:stop], r.separator) {
			return end, errAfterQuote
		}
		r.ends = append(r.ends, len(r.content))
		switch {
		case at == stop:
			return end, nil
		case len(r.ends) == MaxRowCells:
			return at, errWideRow
		}
		at += len(r.separator)
	}
}

// unquote adds the cell whose quote opens at text[at]. It returns the offset after the closing quote, or -1.
func (r *rowReader) unquote(text []byte, at int) int {
	for at++; ; at++ {
		n := bytes.IndexByte(text[at:], '"')
		if n < 0 {
			return -1
		}
		r.content, at = append(r.content, text[at:at+n]...), at+n+1
		if at == len(text) || text[at] != '"' {
			return at
		}
		r.content = append(r.content, '"')
	}
}

// lineAt returns where the line that holds text[at] stops, and where its line end ends.
func (r *rowReader) lineAt(text []byte, at int) (stop, end int) {
	stop, end = len(text), len(text)
	if n := r.indexLineEnd(text[at:]); n >= 0 {
		stop, end = at+n, at+n+1
	}
	if stop > at && text[stop-1] == '\r' {
		stop--
	}
	return stop, end
}

func (r *rowReader) indexLineEnd(text []byte) int {
	if r.endsAtCR {
		return bytes.IndexAny(text, "\r\n")
	}
	return bytes.IndexByte(text, '\n')
}

func (r *rowReader) countLines(text []byte) int {
	lines := bytes.Count(text, []byte("\n"))
	if r.endsAtCR {
		lines += bytes.Count(text, []byte("\r"))
	}
	return lines
}

// skipLine passes over a line of any length.
func (r *rowReader) skipLine() error {
	for {
		view, err := r.text.Peek(max(r.text.Buffered(), 1))
		if err != nil {
			return err
		}
		if n := r.indexLineEnd(view); n >= 0 {
			r.lines++
			_, err := r.text.Discard(n + 1)
			return err
		}
		_, _ = r.text.Discard(len(view)) // what is buffered cannot fail
	}
}
