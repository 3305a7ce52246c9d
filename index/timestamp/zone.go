package timestamp

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"os"
	"strings"
	"time"
	_ "time/tzdata" // for hosts and containers that have no zone files
)

const secondsPerDay = 24 * 60 * 60

// LoadZone finds a zone by its IANA name or its offset, such as +02:00. The empty name is the local zone. Two zones
// have the same identity, on any hosts, if their clocks agree from 1970 to 2100.
func LoadZone(name string) (zone *time.Location, identity string, err error) {
	zone, err = findZone(name)
	if err != nil {
		return nil, "", fmt.Errorf("unknown time zone %q: want UTC, an offset such as +02:00 or a name such as "+
			"Europe/Paris", name)
	}
	return zone, identify(zone), nil
}

func findZone(name string) (*time.Location, error) {
	c := cursor{rest: []byte(strings.ToUpper(name))}
	offset, isOffset := c.offset()
	switch {
	case isOffset && c.done():
		return time.FixedZone(name, offset), nil
	case name != "" && !strings.EqualFold(name, "local"):
		return time.LoadLocation(name)
	case time.Local.String() == "UTC":
		// Go takes a TZ that names no zone for UTC, but other programs read a rule in it.
		return zoneOfRule(cmp.Or(os.Getenv("TZ"), "UTC0"))
	}
	return time.Local, nil
}

// zoneOfRule makes a zone of a POSIX rule such as CET-1CEST,M3.5.0,M10.5.0/3, or UTC if it is none. The time package
// reads those only at the end of a zone file (RFC 8536), so this is the least such file.
func zoneOfRule(rule string) (*time.Location, error) {
	const (
		sizes = "\x00\x00\x00\x01\x00\x00\x00\x04" // one offset, and four bytes of names
		utc   = "\x00\x00\x00\x00\x00\x00UTC\x00"
	)
	section := "TZif2" + strings.Repeat("\x00", 31) + sizes + utc
	return time.LoadLocationFromTZData(rule, []byte(section+section+"\n"+rule+"\n"))
}

// identify hashes each change of a zone's offset.
func identify(zone *time.Location) string {
	hash := sha256.New()
	previous := secondsPerDay
	for at := time.Unix(0, 0).In(zone); at.Year() < 2100; {
		if _, offset := at.Zone(); offset != previous {
			hash.Write(fmt.Appendln(nil, at.Unix(), offset))
			previous = offset
		}
		_, end := at.ZoneBounds()
		if end.IsZero() {
			break
		}
		if !end.After(at) { // as on the last day of a leap year
			end = at.Add(time.Hour)
		}
		at = end
	}
	return hex.EncodeToString(hash.Sum(nil)[:12])
}

func offsetAt(zone *time.Location, unix int64) int64 {
	_, offset := time.Unix(unix, 0).In(zone).Zone()
	return int64(offset)
}

// instantOf returns the first Unix second at which a zone's clocks show wall, itself in seconds since 1970. If they
// skipped it, the answer is when a clock that nobody had put forward would have shown it.
func instantOf(wall int64, zone *time.Location) (unix int64, skipped bool) {
	before := wall - offsetAt(zone, wall-secondsPerDay)
	if before+offsetAt(zone, before) == wall {
		return before, false
	}
	after := wall - offsetAt(zone, wall+secondsPerDay)
	if after+offsetAt(zone, after) == wall {
		return after, false
	}
	return before, true
}
