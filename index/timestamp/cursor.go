package timestamp

import (
	"bytes"
	"math"
	"time"
)

// A stamp is a time as it is written.
type stamp struct {
	year, month, day     int
	hour, minute, second int
	nanos                int
	offset               int // seconds east of UTC
	hasOffset            bool
}

// wall returns the seconds from 1970 to s on a clock that never changes, if there is such a date and time.
// A leap second is the first of the next minute.
func (s *stamp) wall() (seconds int64, ok bool) {
	if s.month < 1 || s.month > 12 || s.day < 1 || s.hour > 23 || s.minute > 59 || s.second > 60 {
		return 0, false
	}
	date := time.Date(s.year, time.Month(s.month), s.day, 0, 0, 0, 0, time.UTC)
	if s.day > 28 && date.Day() != s.day {
		return 0, false
	}
	return date.Unix() + int64(s.hour*3600+s.minute*60+s.second), true
}

// setUnix makes s an instant.
func (s *stamp) setUnix(seconds int64, nanos int) {
	t := time.Unix(seconds, 0).UTC()
	year, month, day := t.Date()
	*s = stamp{year: year, month: int(month), day: day, nanos: nanos, hasOffset: true}
	s.hour, s.minute, s.second = t.Clock()
}

// toNanos returns a time in nanoseconds, or the nearest that 64 bits hold: they reach from 1677 to 2262.
func toNanos(seconds int64, nanos int) (n int64, exact bool) {
	const limit = math.MaxInt64 / int64(time.Second)
	switch {
	case seconds >= limit:
		return math.MaxInt64, false
	case seconds < -limit:
		return math.MinInt64, false
	}
	return seconds*int64(time.Second) + int64(nanos), true
}

// A cursor takes the pieces of a time from the front of a text. A method that fails takes nothing, unless it takes a
// whole form.
type cursor struct {
	rest []byte
}

func isDigit(b byte) bool  { return '0' <= b && b <= '9' }
func isLetter(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' }

func (c *cursor) done() bool { return len(c.rest) == 0 }

// peek returns the byte that is i ahead, or zero.
func (c *cursor) peek(i int) byte {
	if i >= len(c.rest) {
		return 0
	}
	return c.rest[i]
}

func (c *cursor) skip(n int) { c.rest = c.rest[n:] }

func (c *cursor) take(b byte) bool {
	if c.done() || c.rest[0] != b {
		return false
	}
	c.skip(1)
	return true
}

// word takes an ASCII word in either case.
func (c *cursor) word(word string) bool {
	if len(c.rest) < len(word) || !bytes.EqualFold(c.rest[:len(word)], []byte(word)) {
		return false
	}
	c.skip(len(word))
	return true
}

func (c *cursor) countDigits() (n int) {
	for isDigit(c.peek(n)) {
		n++
	}
	return n
}

// number takes as many digits as it can between least and most.
func (c *cursor) number(into *int, least, most int) bool {
	value, n := 0, 0
	for ; n < most && isDigit(c.peek(n)); n++ {
		value = value*10 + int(c.rest[n]-'0')
	}
	if n < least {
		return false
	}
	*into = value
	c.skip(n)
	return true
}

// decimals takes the digits after a decimal point, as billionths.
func (c *cursor) decimals(into *int) bool {
	n := c.countDigits()
	if !c.number(into, 1, 9) {
		return false
	}
	for range 9 - n {
		*into *= 10
	}
	c.skip(max(n-9, 0))
	return true
}

// fraction takes a point or a comma with digits after it, if they are there, and returns how many digits.
func (c *cursor) fraction(nanos *int) (digits int) {
	if c.peek(0) != '.' && c.peek(0) != ',' || !isDigit(c.peek(1)) {
		return 0
	}
	c.skip(1)
	digits = c.countDigits()
	c.decimals(nanos)
	return digits
}

// name takes one of names, or its first three letters, and counts them from 1.
func (c *cursor) name(into *int, names []string) bool {
	for i, name := range names {
		if c.peek(0)|0x20 == name[0] && (c.word(name) || c.word(name[:3])) {
			*into = i + 1
			return true
		}
	}
	return false
}

var (
	months = []string{"january", "february", "march", "april", "may", "june", "july", "august", "september",
		"october", "november", "december"}
	weekdays = []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
)

// offset takes Z, +01, +0100 or +01:00, or UTC or GMT with or without one of the last three.
func (c *cursor) offset() (seconds int, ok bool) {
	after := *c
	named := isLetter(c.peek(0)) && (after.word("UTC") || after.word("GMT") || after.word("Z"))
	seconds, ok = after.signedOffset()
	if !ok && (!named || isLetter(after.peek(0)) || isDigit(after.peek(0))) {
		return 0, false
	}
	*c = after
	return seconds, true
}

func (c *cursor) signedOffset() (seconds int, ok bool) {
	after := *c
	var hours, minutes int
	if !after.take('+') && !after.take('-') || !after.number(&hours, 2, 2) {
		return 0, false
	}
	if after.peek(0) == ':' && isDigit(after.peek(1)) {
		after.skip(1)
	}
	after.number(&minutes, 2, 2)
	if hours > 23 || minutes > 59 || isDigit(after.peek(0)) {
		return 0, false
	}
	seconds = hours*3600 + minutes*60
	if c.peek(0) == '-' {
		seconds = -seconds
	}
	*c = after
	return seconds, true
}

// zone takes the offset after a time, if there is one. After a space it may as well be the start of a message, so
// there it must look like one that is in use.
func (c *cursor) zone(s *stamp) {
	after := *c
	spaced := after.take(' ')
	start := after
	offset, ok := after.offset()
	if !ok {
		return
	}
	if spaced {
		length := len(start.rest) - len(after.rest)
		written := length >= len("+0100") || start.word("UTC") || start.word("GMT") || after.done()
		if !written || isLetter(after.peek(0)) || offset%(15*60) != 0 || offset < -12*3600 || offset > 14*3600 {
			return
		}
	}
	s.offset, s.hasOffset = offset, true
	*c = after
}

// clock takes 13:05:00, with any fraction and zone.
func (c *cursor) clock(s *stamp) bool {
	if !c.number(&s.hour, 2, 2) || !c.take(':') || !c.number(&s.minute, 2, 2) || !c.take(':') ||
		!c.number(&s.second, 2, 2) || isDigit(c.peek(0)) {
		return false
	}
	c.fraction(&s.nanos)
	c.zone(s)
	return true
}

// iso takes RFC 3339 and the forms like it that loggers write.
func (c *cursor) iso(s *stamp) bool {
	between := c.peek(4)
	return c.number(&s.year, 4, 4) && c.take(between) && c.number(&s.month, 2, 2) && c.take(between) &&
		c.number(&s.day, 2, 2) && c.dateEnd() && c.clock(s)
}

func (c *cursor) dateEnd() bool { return c.take('T') || c.take(' ') || c.take('t') || c.take('_') }

// apache takes 03/Jan/2027:13:05:00 +0100.
func (c *cursor) apache(s *stamp) bool {
	return c.number(&s.day, 2, 2) && c.take('/') && c.name(&s.month, months) && c.take('/') &&
		c.number(&s.year, 4, 4) && c.take(':') && c.clock(s)
}

// epoch takes seconds, milliseconds, microseconds or nanoseconds since 1970. From 1973 on, its length tells which.
func (c *cursor) epoch(s *stamp) bool {
	digits := c.countDigits()
	if digits < 9 || digits > 19 || digits%3 == 2 || c.peek(0) == '0' {
		return false
	}
	var seconds, nanos, fraction int
	whole := 9 + digits%3
	c.number(&seconds, whole, whole)
	c.decimals(&nanos)
	if c.peek(0) == '.' {
		c.fraction(&fraction)
	}
	for range digits - whole {
		fraction /= 10
	}
	s.setUnix(int64(seconds), nanos+fraction)
	return true
}
