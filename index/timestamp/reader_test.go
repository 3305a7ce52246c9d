package timestamp

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func zoneNamed(t testing.TB, name string) *time.Location {
	t.Helper()
	zone, _, err := LoadZone(name)
	require.NoError(t, err)
	return zone
}

func readerOf(t testing.TB, format, zone string) *Reader {
	t.Helper()
	r, err := NewReader(format, zoneNamed(t, zone))
	require.NoError(t, err)
	return r
}

// utc has the time package read an expected value.
func utc(t testing.TB, text string) int64 {
	t.Helper()
	parsed, err := time.Parse(time.DateTime, text)
	require.NoError(t, err)
	return parsed.UnixNano()
}

func TestForms(t *testing.T) {
	for _, c := range []struct {
		format, text, want string
		usedZone           bool
	}{
		{"", "2027-01-03T13:05:00Z", "2027-01-03 13:05:00", false},
		{"", "2027-01-03t13:05:00.1234567891z", "2027-01-03 13:05:00.123456789", false},
		{"", "2027-01-03T13:05:00.5-03:30", "2027-01-03 16:35:00.5", false},
		{"", "2027-01-03 13:05:00+02", "2027-01-03 11:05:00", false},
		{"", "2027-01-03 13:05:00 +0545", "2027-01-03 07:20:00", false},
		{"", "2027-01-03 13:05:00 UTC", "2027-01-03 13:05:00", false},
		{"", "2027-01-03 13:05:00,123", "2027-01-03 12:05:00.123", true},
		{"", "2027/07/03 13:05:00", "2027-07-03 11:05:00", true},
		{"", "2016-12-31T23:59:60Z", "2017-01-01 00:00:00", false},
		{"", "2028-02-29T00:00:00Z", "2028-02-29 00:00:00", false},
		{"", "03/Jan/2027:13:05:00 -0800", "2027-01-03 21:05:00", false},
		{"", "[03/Jan/2027:13:05:00 +0100]", "2027-01-03 12:05:00", false},
		{"", "1798981500", "2027-01-03 13:05:00", false},
		{"", "1798981500.25", "2027-01-03 13:05:00.25", false},
		{"", "1798981500012", "2027-01-03 13:05:00.012", false},
		{"", "1798981500012.5", "2027-01-03 13:05:00.0125", false},
		{"", "1798981500000012", "2027-01-03 13:05:00.000012", false},
		{"", "1798981500000000012", "2027-01-03 13:05:00.000000012", false},
		{"", "999999999000", "2001-09-09 01:46:39", false},
		{"%y/%m/%d %T", "27/01/03 13:05:00", "2027-01-03 12:05:00", true},
		{"%y%m%d %H%M%S", "690103 130500", "1969-01-03 12:05:00", true},
		{"%b %e, %Y %l:%M:%S %p", "Jan  3, 2027 1:05:00 PM", "2027-01-03 12:05:00", true},
		{"%D %r %Z", "01/03/27 12:05:00 am GMT", "2027-01-03 00:05:00", false},
		{"[%a %B %d %T.%f %Y]", "[Sun January 03 13:05:00.000123 2027]", "2027-01-03 12:05:00.000123", true},
		{"%Y.%j %R%:z %%", "2028.366 13:05+02:00 %", "2028-12-31 11:05:00", false},
		{"%s%3N", "1798981500012", "2027-01-03 13:05:00.012", false},
	} {
		r := readerOf(t, c.format, "Europe/Paris")
		want := Time{utc(t, c.want), c.usedZone}
		value, line := []byte(c.text), []byte("\ufeff"+c.text+" INFO 12")
		var whole, start Time
		assert.Zero(t, testing.AllocsPerRun(1, func() {
			whole, _ = r.Parse(value)
			start, _ = r.ParseStart(line)
		}), c.text)
		assert.Equal(t, want, whole, c.text)
		assert.Equal(t, want, start, c.text)
		_, ok := r.Parse([]byte(c.text + " INFO"))
		assert.False(t, ok, c.text)
	}
}

func TestWhatIsNoTime(t *testing.T) {
	r := readerOf(t, "", "UTC")
	for _, text := range []string{
		"", "[", "[]", "42", "20270103", "17989815000", "0798981500", "9999999999", "1798981500abc", "10.0.0.1",
		"\tat a.B(B.java:12)", "\t... 12 more", "2027-01-03", "2027-02-29 00:00:00", "2027-13-01 00:00:00",
		"2027-01-03 24:00:00", "2027-01-03 13:05:001", "9999-01-03T13:05:00Z", "03/Foo/2027:13:05:00 +0100",
		"1798981500-1", "1798981500.1.2",
	} {
		_, ok := r.Parse([]byte(text))
		assert.False(t, ok, "%q", text)
		_, ok = r.ParseStart([]byte(text))
		assert.False(t, ok, "start of %q", text)
	}
	for _, text := range []string{"123456789 rows", "5551234567 called", " 2027-01-03 13:05:00 quoted in a trace"} {
		_, ok := r.ParseStart([]byte(text))
		assert.False(t, ok, text)
	}
}

func TestAMessageIsNoZone(t *testing.T) {
	r := readerOf(t, "", "+01:00")
	for _, message := range []string{" -12 degrees", " -1234 rows", " +0100ms", " Zebra", " Z is down", " - x", "-main"} {
		got, _ := r.ParseStart([]byte("2027-01-03 13:05:00" + message))
		assert.Equal(t, Time{utc(t, "2027-01-03 12:05:00"), true}, got, message)
	}
}

// The expected values are those of Python's zoneinfo.
func TestChangesOfTheClocks(t *testing.T) {
	for _, c := range [][3]string{
		{"Europe/Paris", "2027-10-31 02:30:00", "2027-10-31 00:30:00"},
		{"Europe/Paris", "2027-03-28 02:30:00", "2027-03-28 01:30:00"},
		{"Europe/Paris", "2040-12-31 12:00:00", "2040-12-31 11:00:00"},
		{"America/New_York", "2027-11-07 01:30:00", "2027-11-07 05:30:00"},
		{"Australia/Lord_Howe", "2027-04-04 01:45:00", "2027-04-03 14:45:00"},
	} {
		got, _ := readerOf(t, "", c[0]).Parse([]byte(c[1]))
		assert.Equal(t, utc(t, c[2]), got.Nanos, c)
	}
}

func TestBadFormats(t *testing.T) {
	for format, want := range map[string]string{
		"%b %e %T": "no year", "yyyy-MM-dd": "no year", "%Y %T": "needs a month", "%F %I:%M": "no AM or PM",
		"%F %Q": "%Q is not supported", "%F %": "ends in %",
	} {
		_, err := NewReader(format, time.UTC)
		assert.ErrorContains(t, err, want, format)
	}
}

func TestZoneIdentity(t *testing.T) {
	seen := map[string]bool{}
	for _, same := range [][]string{
		{"UTC", "utc", "Z", "+00:00", "Etc/UTC"}, {"+02:00", "+0200", "UTC+02", "Etc/GMT-2"}, {"-02:00"},
		{"Europe/Paris"}, {"Europe/Berlin"}, {"America/New_York", "US/Eastern"},
	} {
		want := identify(zoneNamed(t, same[0]))
		assert.False(t, seen[want], same)
		seen[want] = true
		for _, name := range same {
			_, identity, err := LoadZone(name)
			require.NoError(t, err)
			assert.Equal(t, want, identity, name)
		}
	}
	_, _, err := LoadZone("Mars/Olympus")
	assert.ErrorContains(t, err, "Europe/Paris")
}

func TestZoneOfRule(t *testing.T) {
	for rule, want := range map[string]int64{"CET-1CEST,M3.5.0,M10.5.0/3": 7200, "CST-8": 8 * 3600, "nonsense": 0} {
		zone, err := zoneOfRule(rule)
		require.NoError(t, err)
		assert.Equal(t, want, offsetAt(zone, utc(t, "2027-07-01 00:00:00")/1e9), rule)
	}
}

// FuzzWritten reads back what the time package writes.
func FuzzWritten(f *testing.F) {
	zones := []string{"UTC", "Europe/Dublin", "America/St_Johns", "Australia/Lord_Howe", "Pacific/Apia"}
	var readers []*Reader
	for i, zone := range zones {
		readers = append(readers, readerOf(f, "", zone))
		f.Add(uint32(1824946200), uint32(5), uint8(i))
	}
	f.Fuzz(func(t *testing.T, seconds, nanos uint32, zone uint8) {
		r := readers[int(zone)%len(readers)]
		at := time.Unix(int64(max(seconds, 1e8)), int64(nanos%1e9)).In(r.zone)
		for _, layout := range []string{time.RFC3339Nano, "02/Jan/2006:15:04:05.000000000 -0700"} {
			got, _ := r.Parse([]byte(at.Format(layout)))
			require.Equal(t, Time{Nanos: at.UnixNano()}, got)
		}
		const local = "2006-01-02 15:04:05,000000000"
		got, _ := r.Parse([]byte(at.Format(local)))
		require.Equal(t, at.Format(local), time.Unix(0, got.Nanos).In(r.zone).Format(local))
		require.LessOrEqual(t, got.Nanos, at.UnixNano())
	})
}

// FuzzText checks that nothing panics, and that RFC 3339 means what the time package says.
func FuzzText(f *testing.F) {
	f.Add("2027-01-03T13:05:00.5+01:00", "%F %T")
	f.Add("2027-01-03 13..14Z", "[%s.%f")
	builtIn := readerOf(f, "", "Europe/Paris")
	f.Fuzz(func(t *testing.T, text, format string) {
		if r, err := NewReader(format, time.UTC); err == nil {
			r.Parse([]byte(text))
			r.ParseStart([]byte(text))
		}
		if r, err := ParseRange(text, builtIn.zone); err == nil {
			require.LessOrEqual(t, r.From, r.To)
		}
		got, ok := builtIn.Parse([]byte(text))
		if want, err := time.Parse(time.RFC3339, text); err == nil && ok {
			require.Equal(t, want.UnixNano(), got.Nanos)
		}
	})
}

func BenchmarkParseStart(b *testing.B) {
	for _, text := range []string{"2027-01-03T13:05:00.123Z a", "2027-07-03 13:05:00,123 a", "1798981500012 a", "\tat"} {
		b.Run(text, func(b *testing.B) {
			r, line := readerOf(b, "", "Europe/Paris"), []byte(text)
			for b.Loop() {
				r.ParseStart(line)
			}
		})
	}
}
