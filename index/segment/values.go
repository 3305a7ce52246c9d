package segment

import (
	"bytes"
	"sort"

	"seqfs/index/blob"
	"seqfs/index/layout"
)

const valuesPerStart = 16

// postings are the first lines of the events that have a value.
type postings struct {
	left  int64
	steps blob.Reader
	line  int64
	valid bool // line is one of them
}

func (p *postings) advance(from int64) (line int64, ok bool) {
	for !p.valid || p.line < from {
		if p.left == 0 {
			return 0, false
		}
		p.left, p.line, p.valid = p.left-1, p.line+int64(p.steps.Uvarint()), true
	}
	return p.line, true
}

// A ValueCursor goes through the values of a look-up, in order of name.
type ValueCursor struct {
	Name layout.StoredName // valid until the cursor moves

	postings postings
	rest     blob.Reader
}

// Values returns a cursor before the first value of a look-up.
func (s *Segment) Values(lookup int) *ValueCursor {
	return &ValueCursor{rest: s.section(fixedSections + 2*lookup).Reader(0)}
}

// Next moves to the next value, and reports whether there is one.
func (c *ValueCursor) Next() bool {
	if c.rest.Len() == 0 {
		return false
	}
	shared := c.rest.Uvarint()
	blob.Check(shared <= uint64(len(c.Name)))
	c.Name = append(c.Name[:shared], c.rest.Bytes()...)
	if count := int64(c.rest.Count()); count == 1 {
		c.postings = postings{line: int64(c.rest.Uvarint()), valid: true}
	} else {
		c.postings = postings{left: count, steps: c.rest.Section(int64(c.rest.Count())).Reader(0)}
	}
	return true
}

// Count returns how many events have the value, in the blocks that are kept. A nil Kept keeps all.
func (c *ValueCursor) Count(kept *Kept) (count int64) {
	if kept == nil {
		return max(c.postings.left, 1)
	}
	c.eachKept(kept, func(int64) { count++ })
	return count
}

func (c *ValueCursor) eachKept(kept *Kept, visit func(newLine int64)) {
	p := c.postings
	for line, ok := p.advance(0); ok; line, ok = p.advance(line + 1) {
		if newLine, isKept := kept.renumber(line); isKept {
			visit(newLine)
		}
	}
}

// find returns the postings of a value, which are none if no event has it.
func (s *Segment) find(term Term) *postings {
	values, starts := s.section(fixedSections+2*term.Lookup), s.section(fixedSections+2*term.Lookup+1)
	wanted := []byte(term.Entry)
	passed := sort.Search(starts.Rows(8), func(i int) bool {
		r := values.Reader(int64(starts.Uint64(i)))
		r.Uvarint()
		return bytes.Compare(layout.StoredName(r.Bytes()).Entry(), wanted) > 0
	})
	if passed == 0 {
		return new(postings)
	}
	c := ValueCursor{rest: values.Reader(int64(starts.Uint64(passed - 1)))}
	for c.Next() {
		switch bytes.Compare(c.Name.Entry(), wanted) {
		case 0:
			return &c.postings
		case +1:
			return new(postings)
		}
	}
	return new(postings)
}
