package selector

import (
	"bytes"
	"errors"
	"math"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// A chain is a pattern that never has to take a byte back, such as user=(\w+) or ^\S+ \[([^\]]+)\]: a row of literals,
// anchors and repeated classes, where no class of varying length holds a byte that can follow it. Most patterns for
// logs are such, and plain loops match them many times faster than the regexp package does.
type chain struct {
	steps    []step
	from, to int // the value is what steps[from:to] match
}

// A step is a literal, an anchor, or else a run of bytes from a set.
type step struct {
	literal  []byte
	anchor   syntax.Op
	set      [256]bool // of a literal, its first byte
	min, max int
}

// maxPasses bounds how often a chain may look at each byte of a line. Starting afresh at each byte is quadratic at
// worst, so such a line is left to the regexp package, which is linear.
const maxPasses = 16

var errSlow = errors.New("too many false starts")

// compileChain returns nil if the pattern is not a chain, or can match nothing at all.
func compileChain(tree *syntax.Regexp) *chain {
	c := &chain{}
	if !c.add(tree) || !slices.ContainsFunc(c.steps, func(s step) bool { return s.min > 0 }) {
		return nil
	}
	for i := range len(c.steps) - 1 {
		if s := &c.steps[i]; s.min != s.max && !s.endsBefore(&c.steps[i+1]) {
			return nil
		}
	}
	if tree.MaxCap() == 0 {
		c.to = len(c.steps)
	}
	return c
}

// add appends the steps of a pattern, and reports whether it has nothing else.
func (c *chain) add(tree *syntax.Regexp) bool {
	switch tree.Op {
	case syntax.OpConcat:
		for _, part := range tree.Sub {
			if !c.add(part) {
				return false
			}
		}
		return true
	case syntax.OpCapture:
		from := len(c.steps)
		ok := c.add(tree.Sub[0])
		if tree.Cap == 1 {
			c.from, c.to = from, len(c.steps)
		}
		return ok
	case syntax.OpBeginText, syntax.OpEndText, syntax.OpWordBoundary:
		c.steps = append(c.steps, step{anchor: tree.Op})
		return true
	case syntax.OpLiteral:
		s := step{literal: exactBytes(tree), min: 1, max: 1}
		if s.literal == nil {
			return false
		}
		s.set[s.literal[0]] = true
		c.steps = append(c.steps, s)
		return true
	case syntax.OpStar:
		return c.addRun(tree, tree.Sub[0], 0, math.MaxInt)
	case syntax.OpPlus:
		return c.addRun(tree, tree.Sub[0], 1, math.MaxInt)
	case syntax.OpQuest:
		return c.addRun(tree, tree.Sub[0], 0, 1)
	case syntax.OpRepeat:
		if tree.Max < 0 {
			return c.addRun(tree, tree.Sub[0], tree.Min, math.MaxInt)
		}
		return c.addRun(tree, tree.Sub[0], tree.Min, tree.Max)
	default:
		return c.addRun(tree, tree, 1, 1)
	}
}

func (c *chain) addRun(repeat, class *syntax.Regexp, least, most int) bool {
	var ranges []rune
	switch {
	case repeat.Flags&syntax.NonGreedy != 0:
		return false
	case class.Op == syntax.OpCharClass:
		ranges = class.Rune
	case class.Op == syntax.OpAnyChar, class.Op == syntax.OpAnyCharNotNL: // a line holds no line feed
		ranges = []rune{0, unicode.MaxRune}
	case class.Op == syntax.OpLiteral && len(exactBytes(class)) == 1:
		ranges = []rune{class.Rune[0], class.Rune[0]}
	default:
		return false
	}
	s := step{min: least, max: most}
	for pair := range slices.Chunk(ranges, 2) {
		low, high := pair[0], pair[1]
		// Beyond ASCII, bytes can stand for characters only if all are in the class, and they need no counting.
		allBeyond := low <= utf8.RuneSelf && high == unicode.MaxRune && least <= 1 && most == math.MaxInt
		if high >= utf8.RuneSelf && !allBeyond {
			return false
		}
		for b := low; b <= min(high, math.MaxUint8); b++ {
			s.set[b] = true
		}
	}
	c.steps = append(c.steps, s)
	return true
}

// endsBefore reports whether next can match only after the longest run of s.
func (s *step) endsBefore(next *step) bool {
	for b, in := range s.set {
		insideWord := next.anchor == syntax.OpWordBoundary && s.min > 0 && syntax.IsWordChar(rune(b))
		otherByte := next.min > 0 && !next.set[b]
		if in && next.anchor != syntax.OpEndText && !insideWord && !otherByte {
			return false
		}
	}
	return true
}

// find adds the value of each match in a line. It may give up part of the way, with errSlow.
func (c *chain) find(line []byte, found *Values) error {
	first := &c.steps[0]
	budget := maxPasses * len(line)
	for start := 0; start < len(line); {
		skip := bytes.Index(line[start:], first.literal)
		if skip < 0 || start > 0 && first.anchor == syntax.OpBeginText {
			return nil
		}
		start += skip
		value, end, ok := c.matchAt(line, start)
		if ok {
			if err := found.add(value); err != nil {
				return err
			}
			start = end
			continue
		}
		budget -= end - start
		if budget < 0 {
			return errSlow
		}
		start++
	}
	return nil
}

// matchAt returns the value of the match at an offset, and how far it got, whether or not there is one.
func (c *chain) matchAt(line []byte, at int) (value []byte, end int, ok bool) {
	var from, to int
	for i := range c.steps {
		if i == c.from {
			from, to = at, at
		}
		at, ok = c.steps[i].matchAt(line, at)
		if !ok {
			return nil, at, false
		}
		if i < c.to {
			to = at
		}
	}
	if c.from == c.to {
		return nil, at, true
	}
	return line[from:to], at, true
}

func (s *step) matchAt(line []byte, at int) (end int, ok bool) {
	switch {
	case s.literal != nil:
		return at + len(s.literal), bytes.HasPrefix(line[at:], s.literal)
	case s.anchor == syntax.OpBeginText:
		return at, at == 0
	case s.anchor == syntax.OpEndText:
		return at, at == len(line)
	case s.anchor == syntax.OpWordBoundary:
		return at, isWordAt(line, at-1) != isWordAt(line, at)
	}
	rest := line[at:]
	rest = rest[:min(len(rest), s.max)]
	n := 0
	for n < len(rest) && s.set[rest[n]] {
		n++
	}
	return at + n, n >= s.min
}

func isWordAt(line []byte, i int) bool {
	return i >= 0 && i < len(line) && syntax.IsWordChar(rune(line[i]))
}
