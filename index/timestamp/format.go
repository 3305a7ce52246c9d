package timestamp

import (
	"fmt"
	"strings"
	"time"
)

// A format is a strftime format, with its shorthands spelled out.
type format []element

// An element is the letter of a directive, or a byte that stands for itself.
type element struct {
	directive, literal byte
}

const directives = "YymbdjHIMSfpazs"

// shorthands are the directives that others can stand in for when reading.
var shorthands = map[byte]string{
	'F': "%Y-%m-%d", 'D': "%m/%d/%y", 'T': "%H:%M:%S", 'R': "%H:%M", 'r': "%I:%M:%S %p", 'c': "%a %b %d %T %Y",
	'B': "%b", 'h': "%b", 'A': "%a", 'e': " %d", 'k': " %H", 'l': " %I", 'P': "%p", 'L': "%f", 'N': "%f", 'Z': "%z",
	'n': " ", 't': " ",
}

func parseFormat(strftime string) (format, error) {
	f, err := appendFormat(nil, strftime)
	switch {
	case err != nil:
		return nil, fmt.Errorf("time format %q: %w", strftime, err)
	case f.has('s'):
		return f, nil
	case !f.has('Y') && !f.has('y'):
		return nil, fmt.Errorf("time format %q has no year (%%Y or %%y), and a guess would put events out of order",
			strftime)
	case !f.has('j') && (!f.has('d') || !f.has('m') && !f.has('b')):
		return nil, fmt.Errorf("time format %q needs a month (%%m or %%b) and a day (%%d)", strftime)
	case f.has('I') && !f.has('p'):
		return nil, fmt.Errorf("time format %q has a 12-hour clock, but no AM or PM (%%p)", strftime)
	}
	return f, nil
}

func appendFormat(f format, text string) (_ format, err error) {
	for text != "" {
		if text[0] != '%' {
			f, text = append(f, element{literal: text[0]}), text[1:]
			continue
		}
		// Padding and widths, as in %-d, %3N and %:z, matter only to a writer.
		text = strings.TrimLeft(text[1:], "-_^:0123456789")
		switch {
		case text == "":
			return nil, fmt.Errorf("it ends in %%; write %%%% for the sign itself")
		case text[0] == '%':
			f = append(f, element{literal: '%'})
		case strings.IndexByte(directives, text[0]) >= 0:
			f = append(f, element{directive: text[0]})
		case shorthands[text[0]] != "":
			if f, err = appendFormat(f, shorthands[text[0]]); err != nil {
				return nil, err
			}
		default:
			return nil, fmt.Errorf("%%%.1s is not supported", text)
		}
		text = text[1:]
	}
	return f, nil
}

func (f format) has(directive byte) bool {
	for _, e := range f {
		if e.directive == directive {
			return true
		}
	}
	return false
}

// A reading is a stamp with the pieces that can be put in only at the end.
type reading struct {
	stamp
	dayOfYear int
	am, pm    bool
}

func (f format) read(c *cursor, s *stamp) bool {
	var r reading
	for i, e := range f {
		if !r.take(c, e, i+1 < len(f) && f[i+1].directive == 'f') {
			return false
		}
	}
	if r.am && r.hour == 12 {
		r.hour = 0
	} else if r.pm && r.hour < 12 {
		r.hour += 12
	}
	*s = r.stamp
	if r.dayOfYear > 0 {
		year, month, day := time.Date(r.year, 1, r.dayOfYear, 0, 0, 0, 0, time.UTC).Date()
		s.month, s.day = int(month), day
		return year == r.year
	}
	return true
}

func (r *reading) take(c *cursor, e element, beforeFraction bool) (ok bool) {
	switch e.directive {
	case 'Y':
		return c.number(&r.year, 4, 4)
	case 'y': // 1969 to 2068, as POSIX has it
		ok = c.number(&r.year, 2, 2)
		r.year = 1969 + (r.year+31)%100
	case 'm':
		return c.number(&r.month, 1, 2)
	case 'b':
		return c.name(&r.month, months)
	case 'd':
		return c.number(&r.day, 1, 2)
	case 'j':
		return c.number(&r.dayOfYear, 1, 3)
	case 'H':
		return c.number(&r.hour, 1, 2)
	case 'I':
		return c.number(&r.hour, 1, 2) && r.hour >= 1 && r.hour <= 12
	case 'M':
		return c.number(&r.minute, 1, 2)
	case 'S':
		return c.number(&r.second, 1, 2)
	case 'f':
		return c.decimals(&r.nanos)
	case 'p':
		r.am = c.word("AM")
		r.pm = !r.am && c.word("PM")
		return r.am || r.pm
	case 'a':
		return c.name(new(int), weekdays)
	case 'z':
		r.offset, r.hasOffset = c.offset()
		return r.hasOffset
	case 's':
		var seconds int
		ok = c.number(&seconds, 1, 10) && (beforeFraction || !isDigit(c.peek(0)))
		r.setUnix(int64(seconds), r.nanos)
	default:
		if e.literal != ' ' {
			return c.take(e.literal)
		}
		for c.peek(0) == ' ' || c.peek(0) == '\t' {
			c.skip(1)
		}
		return true
	}
	return ok
}
