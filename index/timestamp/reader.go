// Package timestamp reads the times in logs, and the ranges of time that people ask for.
package timestamp

import (
	"bytes"
	"strings"
	"time"
)

// Time is an instant that was read from a text.
type Time struct {
	Nanos    int64 // since 1970, UTC
	UsedZone bool  // the text had no zone of its own, so Nanos depends on the Reader's
}

// A Reader reads times without allocating. It is safe for concurrent use.
type Reader struct {
	format format // nil for the built-in forms
	zone   *time.Location
}

// NewReader returns a Reader of a strftime format. With none it reads RFC 3339, 2027-01-03 13:05:00,123, Apache's
// 03/Jan/2027:13:05:00 +0100, and seconds to nanoseconds since 1970. A time that names no zone is in the given one,
// and the earlier of the two if clocks showed it twice.
func NewReader(strftime string, zone *time.Location) (*Reader, error) {
	if strftime == "" {
		return &Reader{zone: zone}, nil
	}
	format, err := parseFormat(strftime)
	if err != nil {
		return nil, err
	}
	return &Reader{format, zone}, nil
}

// Parse reads a value that is a time and nothing else, but for spaces, brackets or quotes around it.
func (r *Reader) Parse(value []byte) (t Time, ok bool) {
	value = bytes.TrimSpace(value)
	s, rest, ok := r.read(value, false)
	if last := len(value) - 1; !ok && last > 0 {
		if value[0] == '[' && value[last] == ']' || value[0] == '"' && value[last] == '"' {
			s, rest, ok = r.read(value[1:last], false)
		}
	}
	if !ok || len(rest) > 0 {
		return Time{}, false
	}
	return r.resolve(&s)
}

// ParseStart reads a time that opens a text, perhaps after a byte-order mark or a bracket. With no format, a number
// is a time only if it stands alone and falls in the years 2000 to 2099.
func (r *Reader) ParseStart(text []byte) (t Time, ok bool) {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	s, rest, ok := r.read(text, true)
	if !ok && len(text) > 0 && text[0] == '[' {
		text = text[1:]
		s, rest, ok = r.read(text, true)
	}
	if !ok || len(rest) > 0 && isDigit(rest[0]) && isDigit(text[len(text)-len(rest)-1]) {
		return Time{}, false
	}
	return r.resolve(&s)
}

// read takes a time from the front of a text. If wary, the text may well be something else.
func (r *Reader) read(text []byte, wary bool) (s stamp, rest []byte, ok bool) {
	c := cursor{text}
	switch {
	case r.format != nil:
		ok = r.format.read(&c, &s)
	case c.peek(4) == '-' || c.peek(4) == '/':
		ok = c.iso(&s)
	case c.peek(2) == '/':
		ok = c.apache(&s)
	default:
		ok = c.epoch(&s)
		if ok && wary {
			ok = s.year >= 2000 && s.year < 2100 && (c.done() || strings.IndexByte(" \t\r\n\x01],;:|", c.peek(0)) >= 0)
		}
	}
	return s, c.rest, ok
}

func (r *Reader) resolve(s *stamp) (t Time, ok bool) {
	seconds, ok := s.wall()
	if !ok {
		return Time{}, false
	}
	if s.hasOffset {
		seconds -= int64(s.offset)
	} else {
		seconds, _ = instantOf(seconds, r.zone)
	}
	nanos, ok := toNanos(seconds, s.nanos)
	if !ok {
		return Time{}, false
	}
	return Time{nanos, !s.hasOffset}, true
}
