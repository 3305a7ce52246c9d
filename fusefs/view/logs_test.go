package view_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/index/layout"
	"seqfs/internal/seqtest/archive"
	"seqfs/seqfile"
	"seqfs/seqfile/codec"
	"seqfs/seqfile/writable"
)

// This file invents logs. Each piece of text is written from its facts, so the model parses nothing.

// A style is a kind of log, and the flags that read it.
type style struct {
	name, time, user, tag string // the last three are selectors
	// format takes a time, a user, and tags as words and as a JSON array.
	format string
	stamps []string // layouts of times; "" is epoch milliseconds
}

const zoneless = "2006-01-02 15:04:05,000"

var styles = []style{
	{"log4j", "start", `regex:user=(\w+)`, `regex:tag=(\w+)`, "%[1]s INFO user=%[2]s%[3]s", []string{zoneless}},
	{"mixed", "start", "field:2", `regex:tag=(\w+)`, "%[1]s |%[2]s|%[3]s", []string{zoneless, time.RFC3339Nano}},
	{"apache", `regex:\[(.*?)\]`, `regex:- (\w+) \[`, `regex:tag=(\w+)`, "::1 - %[2]s [%[1]s] GET%[3]s",
		[]string{"02/Jan/2006:15:04:05 -0700"}},
	{"json", "json:at", "json:user.id", "json:tags",
		`{"ctx":{"user":{"id":"u0"},"at":"2001-01-01T00:00:00Z"},"at":"%[1]s","user":{"id":"%[2]s"},"tags":%[4]s}`,
		[]string{zoneless, time.RFC3339Nano}},
	{"table", "field:3", "field:2", `regex:tag=(\w+)`, "x|%[2]s|%[1]s|%[3]s", []string{"", zoneless}},
	{"flume", "", "json:user.id", "json:tags", `{"user":{"id":"%[2]s"},"tags":%[4]s}`, []string{""}},
}

func (s *style) keysAreTimes() bool { return s.time == "" }

func (s *style) continues() bool { return s.time == "start" || strings.HasPrefix(s.time, "regex:") }

// A line is the least that a filter shows: a record, or under the files layout a line of one.
type line struct {
	text   string
	time   time.Time // zero if it has none
	values []string  // as paths, such as by-user/u1
}

type record struct {
	file, key string // the file is empty under the records layout
	lines     []*line
	unended   bool // a whole file that lacks its last line feed
}

type part struct {
	path    string // once it is closed
	stored  string // its path now
	archive *archive.Growing
	records []*record // the whole ones

	blocks    bool
	torn      []byte // the rest of a piece that is half written
	tornCount int    // of the last records, which are in that piece
	dead      bool   // nothing more will be appended
}

// logs is a source, and what was written to it.
type logs struct {
	*style
	t       *testing.T
	random  *rand.Rand
	dir     string
	options layout.Options
	zone    *time.Location
	now     time.Time
	ordered bool // times never go back
	serial  int
	parts   []*part
}

// newLogs goes through the styles and layouts with the seed, and sets the clock to just before a change of zone.
func newLogs(t *testing.T, seed uint64) *logs {
	l := &logs{style: &styles[int(seed)%len(styles)], t: t, random: rand.New(rand.NewPCG(seed, 1)), dir: t.TempDir()}
	change := pick(l.random, []string{
		"Europe/Berlin 2027-03-28T01:00:00Z", "Europe/Berlin 2027-10-31T01:00:00Z", "Asia/Kathmandu 2027-01-03T18:15:00Z",
		"America/New_York 2027-11-07T06:00:00Z", "America/Santiago 2027-09-05T04:00:00Z",
	})
	zone, instant, _ := strings.Cut(change, " ")
	var err error
	l.zone, err = time.LoadLocation(zone)
	require.NoError(t, err)
	l.now, err = time.Parse(time.RFC3339, instant)
	require.NoError(t, err)
	l.options = layout.Options{
		Kind:       []layout.Kind{layout.Records, layout.Lines, layout.Files}[int(seed)/len(styles)%3],
		ValuesOnly: l.random.IntN(3) == 0,
		Lookups:    []layout.Lookup{{Name: "user", Selectors: []string{l.user}}, {Name: "tag", Selectors: []string{l.tag}}},
		Time:       l.time, TimeZone: zone,
	}
	if l.keysAreTimes() {
		l.options.Kind = layout.Records
	}
	if l.user == "field:2" {
		l.options.Delimiter = "|"
	}
	t.Logf("%s, %s, values only: %v, %s", l.name, l.options.Kind, l.options.ValuesOnly, change)
	return l
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// someTime is within two hours of the clock, and coarse enough for ties.
func (l *logs) someTime() time.Time {
	fraction := pick(l.random, []time.Duration{0, 0, 0, time.Millisecond, 999 * time.Millisecond})
	return l.now.Add(time.Duration(l.random.IntN(48)-24)*5*time.Minute + fraction)
}

// spell returns a time as text, and the instant that this text means.
func (l *logs) spell(at time.Time, stamp string) (string, time.Time) {
	switch {
	case stamp == "":
		return fmt.Sprint(at.UnixMilli()), at
	case strings.Contains(stamp, "07"):
		if !strings.Contains(stamp, ".9") {
			at = at.Truncate(time.Second)
		}
		return at.In(time.FixedZone("", pick(l.random, []int{0, 3600, -12600}))).Format(stamp), at
	}
	text := at.In(l.zone).Format(stamp)
	if earlier := at.Add(-time.Hour); earlier.In(l.zone).Format(stamp) == text {
		return text, earlier
	}
	return text, at
}

func (l *logs) newLine(isTrace bool) *line {
	l.serial++
	var words string
	made, quoted := new(line), []string{}
	for range l.random.IntN(3) {
		tag := fmt.Sprint("t", l.random.IntN(5))
		words, quoted, made.values = words+" tag="+tag, append(quoted, `"`+tag+`"`), append(made.values, "by-tag/"+tag)
	}
	if isTrace {
		made.text = fmt.Sprintf("\tat Main.run(line %d)%s", l.serial, words)
		if strings.HasPrefix(l.tag, "json:") {
			made.values = nil
		}
		return made
	}
	at := l.someTime()
	if l.ordered {
		at = l.now.Add(time.Duration(l.serial) * time.Second)
	}
	stamp, at := l.spell(at, pick(l.random, l.stamps))
	user := fmt.Sprint("u", l.random.IntN(4))
	made.text = fmt.Sprintf(l.format+" #%[5]d", stamp, user, words, "["+strings.Join(quoted, ",")+"]", l.serial)
	made.time, made.values = at, append(made.values, "by-user/"+user)
	return made
}

func (l *logs) newRecord() *record {
	r := &record{key: fmt.Sprint("k", l.random.IntN(3)), lines: []*line{l.newLine(l.random.IntN(3) == 0)}}
	first, packedDir := r.lines[0], pick(l.random, []string{"", "a/", "a/b/", "c/"})
	if l.options.Kind == layout.Files {
		r.file = fmt.Sprintf("%sf%d.log", packedDir, l.serial)
		r.key, r.unended = r.file, l.random.IntN(2) == 0
		for range l.random.IntN(6) {
			r.lines = append(r.lines, l.newLine(l.random.IntN(2) == 0))
		}
		return r
	}
	if l.options.Kind == layout.Lines {
		r.file = fmt.Sprintf("%sf%d.log", packedDir, l.random.IntN(2))
	}
	if l.random.IntN(5) == 0 && !first.time.IsZero() {
		trace := l.newLine(true)
		first.text, first.values = first.text+"\n"+trace.text, append(first.values, trace.values...)
	}
	if l.keysAreTimes() {
		r.key = fmt.Sprint(max(first.time.UnixMilli(), 7))
	}
	return r
}

func (l *logs) serialize(r *record) archive.Record {
	key, value := r.key, r.lines[0].text
	switch l.options.Kind {
	case layout.Lines:
		key = r.file + "\t" + r.key
	case layout.Files:
		for _, next := range r.lines[1:] {
			value += "\n" + next.text
		}
		if !r.unended {
			value += "\n"
		}
	}
	stored := archive.Record{Key: writable.AppendText(nil, []byte(key)), Value: writable.AppendText(nil, []byte(value))}
	if l.keysAreTimes() {
		stored.Key = binary.BigEndian.AppendUint64(nil, uint64(max(r.lines[0].time.UnixMilli(), 7)))
	}
	return stored
}

// create writes the header of a part, under a name such as "_%s.tmp". It takes the place of any part of that path.
func (l *logs) create(final, nameFormat string) *part {
	header := seqfile.Header{KeyClass: writable.TextClass, ValueClass: writable.TextClass}
	if l.keysAreTimes() {
		header.KeyClass = writable.LongClass
	}
	if l.random.IntN(4) > 0 {
		snappy, err := codec.ForName("snappy")
		require.NoError(l.t, err)
		header.Compression, header.Codec = seqfile.PerBlock, snappy.Class
	}
	p := &part{path: final, archive: archive.NewGrowing(l.t, header), blocks: header.Compression == seqfile.PerBlock}
	p.stored = filepath.Join(l.dir, path.Dir(final), fmt.Sprintf(nameFormat, path.Base(final)))
	l.remove(func(old *part) bool { return old.path == final })
	require.NoError(l.t, os.MkdirAll(filepath.Dir(p.stored), 0o777))
	require.NoError(l.t, os.WriteFile(p.stored, p.archive.Start, 0o666))
	l.parts = append(l.parts, p)
	return p
}

func (l *logs) remove(unwanted func(*part) bool) {
	l.parts = slices.DeleteFunc(l.parts, func(p *part) bool {
		if unwanted(p) {
			require.NoError(l.t, os.Remove(p.stored))
		}
		return unwanted(p)
	})
}

// grow ends the piece that is half written, and adds another, or with tear only some of it.
func (l *logs) grow(p *part, tear bool) {
	count := 1
	if p.blocks || !tear {
		count += l.random.IntN(8)
	}
	var stored []archive.Record
	for range count {
		r := l.newRecord()
		p.records, stored = append(p.records, r), append(stored, l.serialize(r))
	}
	piece := p.archive.Piece(l.t, stored...)
	cut := len(piece)
	if p.tornCount = 0; tear {
		cut, p.tornCount = l.random.IntN(len(piece)), count
	}
	appendTo(l.t, p.stored, slices.Concat(p.torn, piece[:cut]))
	p.torn = piece[cut:]
}

func appendTo(t testing.TB, path string, data []byte) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)
	_, err = f.Write(data)
	require.NoError(t, err)
	require.NoError(t, f.Close())
}
