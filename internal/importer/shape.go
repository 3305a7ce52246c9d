package importer

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"seqfs/internal/plaintext"
)

// headSize is how much of a table's start is searched for its header and its delimiter.
const headSize = 256 << 10

// A shape says how to read a table's rows and where the wanted columns are.
type shape struct {
	dialect
	headerLine int   // 0 if there is no header
	positions  []int // of each wanted column, from 0

	// A row has between minCells and maxCells cells. They differ when the header ends in unnamed columns.
	minCells, maxCells int
}

// findShape works out the shape of a table from its first bytes.
func findShape(head []byte, names []string, options Options) (shape, error) {
	if len(bytes.TrimSpace(head)) == 0 {
		return shape{}, errors.New("the table is empty")
	}
	endsAtCR := plaintext.EndsLinesWithCR(head)
	delimiters := []rune{'\t', ',', ';', '|'}
	if options.Delimiter != 0 {
		delimiters = []rune{options.Delimiter}
	}
	var dialects []dialect
	for _, delimiter := range delimiters {
		dialects = append(dialects, dialect{delimiter: delimiter, noQuotes: options.NoQuotes, endsAtCR: endsAtCR})
	}
	if options.NoHeader {
		return shapeByPosition(head, names, dialects)
	}
	return shapeByHeader(head, names, dialects)
}

// sampleRows returns the well-formed rows of head.
func sampleRows(head []byte, d dialect) (rows []row, err error) {
	for table := d.rows(bytes.NewReader(head), len(head)); ; {
		r, err := table.next()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err == nil {
			rows = append(rows, row{slices.Clone(r.cells), r.line})
		} else if _, malformed := errors.AsType[*RowError](err); !malformed {
			return nil, err
		}
	}
}

// shapeByHeader takes as the header the first row that, in some dialect, holds all the names.
func shapeByHeader(head []byte, names []string, dialects []dialect) (shape, error) {
	var header, closest row
	var best shape
	var missing []string
	for _, d := range dialects {
		for _, padded := range []bool{false, true} {
			d.padded = padded
			if padded && (d.delimiter == '\t' || d.delimiter == ' ') {
				continue // trimming would swallow empty cells
			}
			rows, err := sampleRows(head, d)
			if err != nil {
				return shape{}, err
			}
			for _, r := range rows {
				absent := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return len(r.find(name)) > 0 })
				if missing == nil || cmp.Or(len(absent)-len(missing), len(closest.cells)-len(r.cells)) < 0 {
					closest, missing = r, absent
				}
				if len(absent) > 0 {
					continue
				}
				if header.line == 0 || r.line < header.line || r.line == header.line && padded && header.isPadded() {
					header, best.dialect = r, d
				}
				break
			}
		}
	}
	if header.line == 0 {
		return shape{}, missingColumns(missing, closest)
	}

	best.headerLine, best.minCells, best.maxCells = header.line, len(header.cells), len(header.cells)
	for !isFilled(header.cells[best.minCells-1]) {
		best.minCells--
	}
	for _, name := range names {
		found := header.find(name)
		if len(found) > 1 {
			return shape{}, fmt.Errorf("line %d: columns %d and %d are both named %q", header.line, found[0]+1, found[1]+1, name)
		}
		best.positions = append(best.positions, found[0])
	}
	return best, nil
}

func missingColumns(missing []string, closest row) error {
	if len(closest.cells) == 0 {
		return errors.New("the table has no well-formed row: is it CSV or TSV?")
	}
	return fmt.Errorf("no column is named %q: line %d has %.40q (for a table with no header, use --no-header)",
		missing[0], closest.line, closest.cells[:min(len(closest.cells), 50)])
}

// find returns the cells that spell name exactly or, failing that, in another letter case or Unicode form.
func (r row) find(name string) []int {
	var exact, similar []int
	for i, cell := range r.cells {
		if cell = strings.TrimSpace(cell); cell == name {
			exact = append(exact, i)
		} else if strings.EqualFold(norm.NFC.String(cell), norm.NFC.String(name)) {
			similar = append(similar, i)
		}
	}
	if len(exact) > 0 {
		return exact
	}
	return similar
}

// isPadded reports whether a space follows every delimiter.
func (r row) isPadded() bool {
	return len(r.cells) > 1 && !slices.ContainsFunc(r.cells[1:], func(cell string) bool {
		return cell != "" && cell[0] != ' '
	})
}

// shapeByPosition takes the one dialect in which most rows have the same, sufficient number of cells.
func shapeByPosition(head []byte, names []string, dialects []dialect) (shape, error) {
	var positions []int
	for _, name := range names {
		number, err := strconv.Atoi(name)
		if err != nil || number < 1 {
			return shape{}, fmt.Errorf("column %q: with no header, give its number, from 1", name)
		}
		positions = append(positions, number-1)
	}
	needed := slices.Max(positions) + 1

	var fits []shape
	for _, d := range dialects {
		rows, err := sampleRows(head, d)
		if err != nil {
			return shape{}, err
		}
		if width := commonWidth(rows); width >= needed {
			fits = append(fits, shape{dialect: d, positions: positions, minCells: width, maxCells: width})
		}
	}
	if len(fits) == 0 {
		return shape{}, fmt.Errorf("most rows have no column %d: check the numbers, and give --delimiter", needed)
	}
	// Any delimiter gives one column, so one that really splits the rows comes first.
	split := slices.DeleteFunc(slices.Clone(fits), func(s shape) bool { return s.maxCells == 1 })
	switch {
	case len(split) == 0:
		return fits[0], nil
	case len(split) > 1 && split[0].delimiter != '\t': // a TAB in every row is no accident
		return shape{}, fmt.Errorf("both %q and %q split the rows: give --delimiter", split[0].delimiter, split[1].delimiter)
	}
	return split[0], nil
}

// commonWidth returns the most frequent number of cells, the larger on a tie.
func commonWidth(rows []row) (width int) {
	counts := map[int]int{}
	for _, r := range rows {
		n := len(r.cells)
		counts[n]++
		if cmp.Or(counts[n]-counts[width], n-width) > 0 {
			width = n
		}
	}
	return width
}
