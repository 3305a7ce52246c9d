package timestamp

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"time"
)

// Range is the time from From up to but not including To, in nanoseconds since 1970. An open end is the least or the
// greatest int64.
type Range struct {
	From, To int64
}

// Contains reports whether an instant is in r.
func (r Range) Contains(nanos int64) bool { return r.From <= nanos && nanos < r.To }

// ParseRange reads A..B, where either may be left out and B may leave out the date, or else one year, month, day,
// hour, minute or second. An offset on one end holds for both; with none, the times are in the given zone.
func ParseRange(name string, zone *time.Location) (Range, error) {
	r, err := parseRange(name, zone)
	if err != nil {
		return Range{}, fmt.Errorf("time range %q: %w; write 2027-01-03, 2027-01-03T13 or 2027-01-03T13:05..13:20",
			name, err)
	}
	return r, nil
}

func parseRange(name string, zone *time.Location) (Range, error) {
	first, last, isSpan := strings.Cut(name, "..")
	from, err := parsePoint(first)
	if err != nil {
		return Range{}, err
	}
	to, err := parsePoint(last)
	switch {
	case err != nil:
		return Range{}, err
	case from.unit == open && to.unit == open:
		return Range{}, errors.New("it has neither a start nor an end")
	case from.dateless, to.dateless && from.unit == open:
		return Range{}, errors.New("it has no date")
	case !isSpan && from.offset < 0 && (from.unit == hour || from.unit == minute):
		// 09:00-10:00 is far more often meant as an hour than as a minute in Hawaii.
		return Range{}, errors.New("two dots go between a start and an end")
	case !isSpan:
		return from.period(from.zoneOr(zone)), nil
	}

	r := Range{math.MinInt64, math.MaxInt64}
	fromZone, toZone := from.zoneOr(to.zoneOr(zone)), to.zoneOr(from.zoneOr(zone))
	if from.isEpoch || to.isEpoch { // a number says nothing of the other end's zone
		fromZone, toZone = from.zoneOr(zone), to.zoneOr(zone)
	}
	if from.unit != open {
		r.From = from.start(fromZone)
	}
	if to.dateless {
		year, month, day := time.Unix(0, r.From).In(toZone).Date()
		to.clock = to.clock.AddDate(year-1970, int(month)-1, day-1)
		if to.start(toZone) < r.From {
			to.clock = to.clock.AddDate(0, 0, 1)
		}
	}
	if to.unit != open {
		r.To = to.start(toZone)
	}
	if r.To < r.From {
		return Range{}, errors.New("it ends before it starts")
	}
	return r, nil
}

// A unit is the last piece of a point that was written.
type unit int

const (
	open unit = iota
	year
	month
	day
	hour
	minute
	second
)

// A point is one end of a range.
type point struct {
	stamp
	clock    time.Time // the stamp as if in UTC; on the first day of 1970 if it is dateless
	unit     unit
	decimals int
	dateless bool
	isEpoch  bool
}

func parsePoint(text string) (point, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return point{}, nil
	}
	c := cursor{[]byte(text)}
	p := point{stamp: stamp{year: 1970, month: 1, day: 1}}
	if !p.read(&c) || !c.done() {
		return point{}, fmt.Errorf("%q is not a time", text)
	}
	endOfDay := p.hour == 24 && p.minute+p.second+p.nanos == 0
	if endOfDay {
		p.hour = 0
	}
	wall, ok := p.wall()
	if !ok {
		return point{}, fmt.Errorf("there is no such date or time as %s", text)
	}
	if endOfDay {
		wall += secondsPerDay
	}
	p.clock = time.Unix(wall, int64(p.nanos)).UTC()
	return p, nil
}

func (p *point) read(c *cursor) bool {
	switch digits := c.countDigits(); {
	case digits > 4:
		p.unit, p.isEpoch, p.decimals = second, true, max(digits-9, 0)/3*3
		return c.epoch(&p.stamp)
	case digits == 4:
		if !p.readDate(c) {
			return false
		}
		if p.unit < day || !c.dateEnd() {
			// An offset must be unmistakable here: 2027-01-03-13 is a try at an hour.
			if c.peek(0) != '-' || c.peek(3) == ':' {
				c.zone(&p.stamp)
			}
			return true
		}
	default:
		p.dateless = true
		c.take('T')
	}
	if !p.readClock(c) {
		return false
	}
	c.zone(&p.stamp)
	return true
}

func (p *point) readDate(c *cursor) bool {
	p.unit = year
	c.number(&p.year, 4, 4)
	for _, piece := range []*int{&p.month, &p.day} {
		if !c.take('-') {
			break
		}
		if !c.number(piece, 1, 2) {
			return false
		}
		p.unit++
	}
	return true
}

func (p *point) readClock(c *cursor) bool {
	p.unit = hour
	if !c.number(&p.hour, 1, 2) {
		return false
	}
	for _, piece := range []*int{&p.minute, &p.second} {
		if !c.take(':') {
			return true
		}
		if !c.number(piece, 2, 2) {
			return false
		}
		p.unit++
	}
	p.decimals = c.fraction(&p.nanos)
	return true
}

func (p *point) zoneOr(zone *time.Location) *time.Location {
	if p.hasOffset {
		return time.FixedZone("", p.offset)
	}
	return zone
}

// start returns the first instant at which a zone's clocks show p or later.
func (p *point) start(zone *time.Location) int64 {
	seconds, skipped := instantOf(p.clock.Unix(), zone)
	if skipped {
		change, _ := time.Unix(seconds, 0).In(zone).ZoneBounds()
		return change.UnixNano()
	}
	nanos, _ := toNanos(seconds, p.clock.Nanosecond())
	return nanos
}

// period returns the whole of the last unit that p names. Days and hours last as long as the clocks say.
func (p *point) period(zone *time.Location) Range {
	next := *p
	length := time.Second
	switch p.unit {
	case year:
		next.clock = p.clock.AddDate(1, 0, 0)
	case month:
		next.clock = p.clock.AddDate(0, 1, 0)
	case day:
		next.clock = p.clock.AddDate(0, 0, 1)
	case hour:
		next.clock = p.clock.Add(time.Hour)
	case minute:
		length = time.Minute
		fallthrough
	default:
		for range min(p.decimals, 9) {
			length /= 10
		}
		next.clock = p.clock.Add(length)
	}
	r := Range{p.start(zone), next.start(zone)}
	if p.unit > hour && r.To-r.From > int64(length) { // the clocks go back at its end
		r.To = r.From + int64(length)
	}
	return r
}
