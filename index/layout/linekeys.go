package layout

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"

	"seqfs/seqfile"
)

// maxLineMatches bounds memory: the regexp package returns all of a line's matches at once.
const maxLineMatches = 1_000_000

// LineKeys takes keys from each line of the tree instead of from the stored keys. The zero value takes none.
type LineKeys struct {
	Regex     string // every match gives a key: its first group, or itself if the pattern has no group
	Field     int    // counted from 1
	Delimiter string // between fields; TAB if empty
}

// Enabled reports whether keys come from lines.
func (k LineKeys) Enabled() bool { return k.Regex != "" || k.Field != 0 }

// A keyFinder finds the keys in lines.
type keyFinder interface {
	// skip returns an offset in text before which no line ends that has a key, or -1 if none has.
	skip(text []byte) int
	// appendKeys appends the keys of a line that has lost its line end.
	appendKeys(keys [][]byte, line []byte) [][]byte
}

func (k LineKeys) compile() (keyFinder, error) {
	switch {
	case k.Regex != "" && k.Field != 0:
		return nil, errors.New("keys can come from a pattern or from a field, not from both")
	case k.Field < 0:
		return nil, fmt.Errorf("key field %d: fields count from 1", k.Field)
	case k.Field > 0:
		return fieldFinder{k.Field, []byte(cmp.Or(k.Delimiter, "\t"))}, nil
	case k.Regex == "":
		return nil, nil
	}
	pattern, err := regexp.Compile(k.Regex)
	if err != nil {
		return nil, fmt.Errorf("key pattern: %w", err)
	}
	tree, err := syntax.Parse(k.Regex, syntax.Perl)
	if err != nil {
		return nil, err
	}
	return regexFinder{pattern, []byte(requiredLiteral(tree))}, nil
}

// placeLines reports the keys of each line that starts between start and end. A line feed follows each in the page.
func (w *walker) placeLines(start, end int) error {
	page := w.page.Items
	for start < end {
		skip := w.finder.skip(page[start:end])
		if skip < 0 {
			return nil
		}
		start += bytes.LastIndexByte(page[start:start+skip], '\n') + 1
		next := start + bytes.IndexByte(page[start:], '\n') + 1

		// Neither a byte-order mark nor a carriage return is part of a key.
		line := bytes.TrimSuffix(bytes.TrimPrefix(page[start:next-1], []byte("\ufeff")), []byte("\r"))
		w.lineKeys = w.finder.appendKeys(w.lineKeys[:0], line)
		if len(w.lineKeys) > maxLineMatches {
			return fmt.Errorf("the pattern matches one line more than %d times", maxLineMatches)
		}
		for _, key := range w.lineKeys {
			if len(key) > seqfile.MaxKeySize {
				return fmt.Errorf("a line has a key of %d bytes; the limit is %d", len(key), seqfile.MaxKeySize)
			}
			if len(key) > 0 {
				if err := w.placer.Key(key, Range{uint32(start), uint32(next)}); err != nil {
					return err
				}
			}
		}
		start = next
	}
	return nil
}

type fieldFinder struct {
	field     int
	delimiter []byte
}

func (fieldFinder) skip([]byte) int { return 0 }

func (f fieldFinder) appendKeys(keys [][]byte, line []byte) [][]byte {
	for range f.field - 1 {
		var found bool
		if _, line, found = bytes.Cut(line, f.delimiter); !found {
			return keys
		}
	}
	key, _, _ := bytes.Cut(line, f.delimiter)
	return append(keys, key)
}

type regexFinder struct {
	pattern *regexp.Regexp
	literal []byte // is in every match
}

func (f regexFinder) skip(text []byte) int { return bytes.Index(text, f.literal) }

func (f regexFinder) appendKeys(keys [][]byte, line []byte) [][]byte {
	group := 2 * min(1, f.pattern.NumSubexp())
	for _, match := range f.pattern.FindAllSubmatchIndex(line, maxLineMatches+1) {
		// A group that took no part is from -1 to -1, and gives an empty key.
		keys = append(keys, line[max(match[group], 0):max(match[group+1], 0)])
	}
	return keys
}

// requiredLiteral returns the longest text that it can tell is in every match of a pattern.
func requiredLiteral(pattern *syntax.Regexp) (longest string) {
	switch pattern.Op {
	case syntax.OpLiteral:
		// In a pattern, the replacement character also matches any byte that is not UTF-8.
		if pattern.Flags&syntax.FoldCase == 0 && !slices.Contains(pattern.Rune, utf8.RuneError) {
			return string(pattern.Rune)
		}
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, part := range pattern.Sub {
			if literal := requiredLiteral(part); len(literal) > len(longest) {
				longest = literal
			}
		}
	}
	return longest
}
