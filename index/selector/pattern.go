package selector

import (
	"bytes"
	"errors"
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// A pattern is matched against each line on its own.
type pattern struct {
	regexp  *regexp.Regexp
	literal []byte // is in every match
	chain   *chain // the same pattern, if it is simple enough
}

func compilePattern(expression string) (*pattern, error) {
	if expression == "" {
		return nil, errors.New(`the pattern is missing, as in regex:user=(\w+)`)
	}
	compiled, err := regexp.Compile(expression)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(expression, syntax.Perl)
	if err != nil {
		return nil, err
	}
	return &pattern{compiled, requiredLiteral(tree), compileChain(tree)}, nil
}

func (p *pattern) find(text []byte, found *Values) error {
	for len(text) > 0 {
		at := bytes.Index(text, p.literal)
		if at < 0 {
			return nil
		}
		var line []byte
		line, text, _ = bytes.Cut(text[bytes.LastIndexByte(text[:at], '\n')+1:], []byte("\n"))
		if err := p.findInLine(trimLine(line), found); err != nil {
			return err
		}
	}
	return nil
}

func (p *pattern) findInLine(line []byte, found *Values) error {
	if p.chain != nil {
		before := found.Len()
		if err := p.chain.find(line, found); !errors.Is(err, errSlow) {
			return err
		}
		found.truncate(before)
	}
	matches := p.regexp.FindAllSubmatchIndex(line, maxValues+1)
	if len(matches) > maxValues {
		return errTooMany
	}
	for _, match := range matches {
		start, end := match[0], match[1]
		if i := slices.IndexFunc(match[2:], func(offset int) bool { return offset >= 0 }); i >= 0 {
			start, end = match[2+i], match[3+i]
		}
		if err := found.add(line[start:end]); err != nil {
			return err
		}
	}
	return nil
}

// requiredLiteral returns the longest text that it can tell is in every match of a pattern.
func requiredLiteral(tree *syntax.Regexp) (longest []byte) {
	switch tree.Op {
	case syntax.OpLiteral:
		return exactBytes(tree)
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		for _, part := range tree.Sub {
			if literal := requiredLiteral(part); len(literal) > len(longest) {
				longest = literal
			}
		}
	}
	return longest
}

// exactBytes returns the only bytes that a literal matches, or nil if there are others.
func exactBytes(literal *syntax.Regexp) []byte {
	text := []byte(string(literal.Rune))
	// In a pattern, the replacement character also matches any byte that is not UTF-8.
	if literal.Flags&syntax.FoldCase != 0 || bytes.Contains(text, []byte(string(utf8.RuneError))) {
		return nil
	}
	return text
}
