package writable

import (
	"bytes"
	"strconv"
	"time"
)

// This file reads the SQL types as Sqoop writes them, and builds the strings that Java prints for them in UTC.
//
//	decimal     int32 scale | true, int64 unscaled value  or  false, Text of its digits
//	date, time  int64 milliseconds since the epoch
//	timestamp   int64 milliseconds | int32 nanoseconds of the second, which repeat the last three digits of those

const secondsPerDay = 24 * 60 * 60

func sqoopDecimal(r *reader) {
	scale := r.integer(formInt)
	var buffer [20]byte
	var unscaled []byte
	if r.flag() {
		unscaled = strconv.AppendInt(buffer[:0], r.integer(formLong), 10)
	} else {
		unscaled = r.body(formText)
		digits := bytes.TrimPrefix(unscaled, []byte("-"))
		if len(digits) == 0 || len(bytes.Trim(digits, "0123456789")) > 0 {
			r.failf("%.40q is not the digits of a decimal", string(unscaled))
		}
	}
	if r.err == nil {
		r.String(r.keep(appendDecimal(r.made, unscaled, scale)))
	}
}

// appendDecimal prints unscaled / 10^scale as BigDecimal.toString does, whose exponent keeps a wild scale short.
func appendDecimal(dst, unscaled []byte, scale int64) []byte {
	if unscaled[0] == '-' {
		dst, unscaled = append(dst, '-'), unscaled[1:]
	}
	whole := int64(len(unscaled)) - scale // digits before the point
	switch {
	case scale == 0:
		return append(dst, unscaled...)
	case scale > 0 && whole > 0:
		return append(append(append(dst, unscaled[:whole]...), '.'), unscaled[whole:]...)
	case scale > 0 && whole > -6:
		return append(append(dst, "0.00000"[:2-whole]...), unscaled...)
	}
	if dst = append(dst, unscaled[0]); len(unscaled) > 1 {
		dst = append(append(dst, '.'), unscaled[1:]...)
	}
	if dst = append(dst, 'E'); whole > 0 {
		dst = append(dst, '+')
	}
	return strconv.AppendInt(dst, whole-1, 10)
}

// sqoopDate reads a midnight in the writer's time zone, which is not stored. Any zone from UTC-10 to UTC+13 gives the
// right day.
func sqoopDate(r *reader) {
	const easternmost = 13 * time.Hour
	r.String(r.keep(appendJavaDate(r.made, time.UnixMilli(r.integer(formLong)).UTC().Add(easternmost))))
}

func sqoopTime(r *reader) {
	r.String(r.keep(appendClock(r.made, time.UnixMilli(r.integer(formLong)).UTC())))
}

func sqoopTimestamp(r *reader) {
	t, nanoseconds := time.UnixMilli(r.integer(formLong)).UTC(), r.integer(formInt)
	if nanoseconds < 0 || nanoseconds >= 1e9 {
		r.failf("a second has no nanosecond %d", nanoseconds)
		return
	}
	r.String(r.keep(appendFraction(appendClock(append(appendJavaDate(r.made, t), ' '), t), int(nanoseconds))))
}

// appendJavaDate prints a day as java.sql.Date does, which counts by the Julian calendar before 15 October 1582.
// Databases often hold 0001-01-01 for "no date".
func appendJavaDate(dst []byte, t time.Time) []byte {
	const gregorianStart = -12219292800
	const julianYear1 = -62135769600 // 0001-01-01 in the Julian calendar
	if t.Unix() >= gregorianStart || t.Unix() < julianYear1 {
		return appendDate(dst, t)
	}
	// Julian years repeat every four. So do those from 2001 on, for long enough.
	const daysInFourYears = 4*365 + 1
	days := int((t.Unix() - julianYear1) / secondsPerDay)
	year, month, day := time.Date(2001, time.January, 1+days%daysInFourYears, 0, 0, 0, 0, time.UTC).Date()
	return appendDay(dst, year-2000+4*(days/daysInFourYears), month, day)
}

func appendDate(dst []byte, t time.Time) []byte {
	year, month, day := t.Date()
	if year < 0 || year > 9999 {
		return t.AppendFormat(dst, time.DateOnly)
	}
	return appendDay(dst, year, month, day)
}

func appendDay(dst []byte, year int, month time.Month, day int) []byte {
	dst = appendPair(appendPair(dst, year/100), year%100)
	return appendPair(append(appendPair(append(dst, '-'), int(month)), '-'), day)
}

func appendClock(dst []byte, t time.Time) []byte {
	hour, minute, second := t.Clock()
	return appendPair(append(appendPair(append(appendPair(dst, hour), ':'), minute), ':'), second)
}

// appendPair prints two digits. Time.AppendFormat would take longer than all the rest of a row.
func appendPair(dst []byte, n int) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }

// appendFraction prints a point and from one to nine digits.
func appendFraction(dst []byte, nanoseconds int) []byte {
	point := len(dst)
	dst = strconv.AppendInt(dst, int64(1e9+nanoseconds), 10)
	dst[point] = '.'
	return dst[:max(point+2, len(bytes.TrimRight(dst, "0")))]
}
