// Package selector finds values in the text of a record: by a pattern, by a field's number or in JSON.
package selector

import (
	"bytes"
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"seqfs/seqfile"
)

// maxValues bounds memory: one text's values are held all at once.
const maxValues = 1_000_000

var (
	errTooMany    = fmt.Errorf("a record or line has more than %d matches", maxValues)
	byteOrderMark = []byte("\ufeff")
)

// Kind is the way in which a Selector finds values.
type Kind int

// The kinds, after the word that starts a selector.
const (
	Regex Kind = iota + 1
	Field
	JSON
)

// A Selector finds values in texts. It is safe for concurrent use.
type Selector struct {
	kind Kind
	spec string
	find finder

	findInDecoded finder // only for JSON
}

type finder func(text []byte, found *Values) error

// Parse reads "regex:RE", "field:N" or "json:a.b". Fields lie between delimiters, which are TABs if none is given.
func Parse(spec, delimiter string) (*Selector, error) {
	s := &Selector{spec: spec}
	switch kind, argument, _ := strings.Cut(spec, ":"); kind {
	case "regex":
		pattern, err := compilePattern(argument)
		if err != nil {
			return nil, fmt.Errorf("selector %#q: %w", spec, err)
		}
		s.kind, s.find = Regex, pattern.find
	case "field":
		number, err := strconv.Atoi(argument)
		if err != nil || number < 1 {
			return nil, fmt.Errorf("selector %#q: fields count from 1, as in field:3", spec)
		}
		s.kind, s.find = Field, field{number, []byte(cmp.Or(delimiter, "\t"))}.find
	case "json":
		path, err := parseJSONPath(argument)
		if err != nil {
			return nil, fmt.Errorf("selector %#q: %w", spec, err)
		}
		s.kind, s.find, s.findInDecoded = JSON, path.find, path.findInDecoded
	default:
		return nil, fmt.Errorf("selector %#q: want regex:RE, field:N or json:a.b", spec)
	}
	return s, nil
}

// Kind tells how s finds values.
func (s *Selector) Kind() Kind { return s.kind }

// String returns the selector as it was given.
func (s *Selector) String() string { return s.spec }

// Find adds to found the values in one whole record or line, in order and with any repeats. The text has no final
// line feed, but may hold others. The values may share its memory.
func (s *Selector) Find(text []byte, found *Values) error { return s.run(s.find, text, found) }

// FindInDecoded is Find for a selector of the kind JSON, in the JSON of a decoded value. That may also be an array.
func (s *Selector) FindInDecoded(json []byte, found *Values) error {
	return s.run(s.findInDecoded, json, found)
}

func (s *Selector) run(find finder, text []byte, found *Values) error {
	before := found.Len()
	if err := find(text, found); err != nil {
		return err
	}
	for _, value := range found.list[before:] {
		if len(value) > seqfile.MaxKeySize {
			return fmt.Errorf("%s finds a value of %d bytes; the limit is %d", s, len(value), seqfile.MaxKeySize)
		}
	}
	return nil
}

// Values collects what selectors find. The zero value is empty, and one goroutine may reuse it without allocating.
type Values struct {
	list [][]byte
}

// Reset empties v.
func (v *Values) Reset() { v.truncate(0) }

// Len returns the number of values.
func (v *Values) Len() int { return len(v.list) }

// At returns a value, which is never empty. It must not be changed, and lasts as long as the text that it is from.
func (v *Values) At(i int) []byte { return v.list[i] }

func (v *Values) truncate(n int) { v.list = v.list[:n] }

func (v *Values) add(value []byte) error {
	if len(v.list) == maxValues {
		return errTooMany
	}
	if len(value) > 0 {
		v.list = append(v.list, value[:len(value):len(value)])
	}
	return nil
}

// trimLine drops a byte-order mark and a final carriage return, which are part of no value.
func trimLine(line []byte) []byte {
	return bytes.TrimSuffix(bytes.TrimPrefix(line, byteOrderMark), []byte("\r"))
}

// A field is counted from 1, through the whole text.
type field struct {
	number    int
	delimiter []byte
}

func (f field) find(text []byte, found *Values) error {
	text = trimLine(text)
	for range f.number - 1 {
		var ok bool
		if _, text, ok = bytes.Cut(text, f.delimiter); !ok {
			return nil
		}
	}
	value, _, _ := bytes.Cut(text, f.delimiter)
	return found.add(value)
}
