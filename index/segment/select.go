package segment

import (
	"seqfs/index/layout"
	"seqfs/index/timestamp"
)

// A Term asks for the events that have a value.
type Term struct {
	Lookup int    // its number in layout.Rules
	Entry  string // the value's name in by-NAME
}

// A Query asks for the events that meet all its conditions. It needs at least one.
type Query struct {
	Terms []Term
	Timed bool // only events whose time is in Range
	Range timestamp.Range
}

// Select calls visit with each line of each event that a query asks for. The lines of an event come in order.
func (s *Segment) Select(q Query, visit func(*Line) error) error {
	if q.Timed && !s.Times.Meet(q.Range) {
		return nil
	}
	for _, term := range q.Terms {
		if !s.mayHave(term) {
			return nil
		}
	}
	if len(q.Terms) == 0 {
		return s.selectTimes(q.Range, visit)
	}
	lists := make([]eventList, len(q.Terms))
	for i, term := range q.Terms {
		lists[i] = s.events(term)
	}
	c := s.lineCursor()
	for line, ok := nextInAll(lists, 0); ok; line, ok = nextInAll(lists, line+1) {
		c.seek(line)
		if c.Flags&layout.Continues != 0 || q.Timed && !c.in(q.Range) {
			continue
		}
		if err := visitEvent(&c, visit); err != nil {
			return err
		}
	}
	return nil
}

func (l *Line) in(r timestamp.Range) bool { return l.Flags&layout.Timed != 0 && r.Contains(l.Time) }

func visitEvent(first *lineCursor, visit func(*Line) error) error {
	if err := visit(&first.Line); err != nil || first.Flags&continued == 0 {
		return err
	}
	for c := *first; c.Flags&continued != 0; {
		c.continuation()
		if err := visit(&c.Line); err != nil {
			return err
		}
	}
	return nil
}

func (s *Segment) selectTimes(r timestamp.Range, visit func(*Line) error) error {
	c := s.lineCursor()
	var block Block
	for i := range s.Blocks {
		start := block.lineEnd
		block = s.Block(i)
		if !block.Times.Meet(r) {
			continue
		}
		for line := start; line < block.lineEnd; line++ {
			c.seek(line)
			if !c.in(r) {
				continue
			}
			if err := visit(&c.Line); err != nil {
				return err
			}
		}
	}
	return nil
}

// An eventList moves forward to its first event that starts at or after a line, and returns where that starts.
type eventList func(from int64) (line int64, ok bool)

func nextInAll(lists []eventList, from int64) (int64, bool) {
	for i, agreeing := 0, 0; agreeing < len(lists); i = (i + 1) % len(lists) {
		line, ok := lists[i](from)
		if !ok {
			return 0, false
		}
		if line > from {
			from, agreeing = line, 0
		}
		agreeing++
	}
	return from, true
}

func (s *Segment) events(term Term) eventList {
	p := s.find(term)
	if term.Lookup != 0 || !s.SplitRecords {
		return p.advance
	}
	// A stored key is kept for the first line of its record, and holds for the rest.
	c, end := s.lineCursor(), int64(0)
	return func(from int64) (int64, bool) {
		for from >= end {
			first, ok := p.advance(end)
			if !ok {
				return 0, false
			}
			from = max(from, first)
			for end = first + 1; end < s.Lines; end++ {
				c.seek(end)
				if c.Flags&layout.MidRecord == 0 {
					break
				}
			}
		}
		return from, true
	}
}
