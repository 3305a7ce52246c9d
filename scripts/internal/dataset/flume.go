package dataset

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"seqfs/seqfile/writable"
)

// The shape of the week of logs. Ten hosts each roll a part every ten minutes, which makes 10,080 parts.
const (
	HoursPerWeek  = 7 * 24
	EventsPerWeek = 3_000_000

	hosts        = 10
	roll         = 10 * time.Minute
	rollsPerHour = int(time.Hour / roll)
	users        = 50_000
)

// FlumeStart is when the logs begin.
var FlumeStart = time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)

// Flume is a directory of logs as Flume's HDFS sink writes it: LongWritable keys that hold epoch milliseconds, and
// BytesWritable values. A longer one starts with the events of a shorter one.
type Flume struct {
	Seed  uint64
	Hours int
	Flat  bool // all parts in one directory, and not in YYYY/MM/DD/HH
}

// An Event is one record. Its Body is a line of JSON that holds the other fields, and a ctx.user that is someone else.
// In half of the errors a stack trace follows, none of whose lines starts with a brace.
type Event struct {
	Time    time.Time
	Host    int
	Level   string
	User    int
	Request string // three to seven events on any hosts have it, within two seconds; the last of a roll may have fewer
	Body    []byte
}

// Timeline yields every event in order of time, with ties in order of their parts' names.
func (f Flume) Timeline() iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for n := range f.Hours * rollsPerHour {
			for _, event := range f.events(n) {
				if !yield(event) {
					return
				}
			}
		}
	}
}

// Path returns the path of the part that holds an event.
func (f Flume) Path(e Event) string {
	opened := e.Time.Truncate(roll)
	name := fmt.Sprintf("web%02d.%d", e.Host, opened.UnixMilli())
	if f.Flat {
		return name
	}
	return opened.Format("2006/01/02/15/") + name
}

// WriteParts stores the SequenceFiles below dir.
func (f Flume) WriteParts(dir string) error {
	return f.eachPart(func(path string, events []Event) error {
		records := func(yield func(key, value []byte) bool) {
			var key, value []byte
			for _, e := range events {
				key = binary.BigEndian.AppendUint64(key[:0], uint64(e.Time.UnixMilli()))
				value = writable.AppendBytes(value[:0], e.Body)
				if !yield(key, value) {
					return
				}
			}
		}
		return writeArchive(filepath.Join(dir, path), "org.apache.hadoop.io.LongWritable", writable.BytesClass, records)
	})
}

// WriteText stores, in place of each part, the bodies of its events with a line feed after each.
func (f Flume) WriteText(dir string) error {
	return f.eachPart(func(path string, events []Event) error {
		var text []byte
		for _, e := range events {
			text = append(append(text, e.Body...), '\n')
		}
		return Write(dir, One(path, text))
	})
}

// eachPart calls visit on all cores.
func (f Flume) eachPart(visit func(path string, events []Event) error) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for n := range f.Hours * rollsPerHour {
		group.Go(func() error {
			var parts [hosts][]Event
			for _, e := range f.events(n) {
				parts[e.Host] = append(parts[e.Host], e)
			}
			for _, events := range parts {
				if err := visit(f.Path(events[0]), events); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// events returns those of the nth roll, in the timeline's order. Each roll has a generator of its own.
func (f Flume) events(n int) []Event {
	const rollsPerWeek, longestRequest = HoursPerWeek * rollsPerHour, 2 * time.Second
	random := rand.New(rand.NewPCG(f.Seed, uint64(n)))
	within := func(d time.Duration) time.Duration {
		return time.Duration(random.Int64N(d.Milliseconds())) * time.Millisecond
	}
	first, end := n*EventsPerWeek/rollsPerWeek, (n+1)*EventsPerWeek/rollsPerWeek
	events := make([]Event, 0, end-first)
	for len(events) < cap(events) {
		begun := FlumeStart.Add(time.Duration(n)*roll + within(roll-longestRequest))
		e := Event{User: random.IntN(users), Request: string(appendTrace(nil, uint64(1+first+len(events))))}
		for range min(3+random.IntN(5), cap(events)-len(events)) {
			e.Time, e.Host, e.Level = begun.Add(within(longestRequest)), random.IntN(hosts), pick(random, levels)
			e.Body = e.body(random)
			events = append(events, e)
		}
	}
	slices.SortStableFunc(events, func(a, b Event) int { return cmp.Or(a.Time.Compare(b.Time), a.Host-b.Host) })
	return events
}

func (e Event) body(random *rand.Rand) []byte {
	b := e.Time.AppendFormat(append(make([]byte, 0, 224), `{"time":"`...), "2006-01-02T15:04:05.000Z")
	b = fmt.Appendf(b, `","level":"%s","host":"web%02d","ctx":{"user":{"id":%d}},"user":{"id":%d},"request":"%s",`,
		e.Level, e.Host, users+random.IntN(users), e.User, e.Request)
	b = fmt.Appendf(b, `"message":"%s /api/v1/%s/%d %s took %d ms"}`, pick(random, methods), pick(random, resources),
		random.IntN(200), pick(random, statuses), int(random.ExpFloat64()*60))
	if e.Level == "ERROR" && random.IntN(2) == 0 {
		b = fmt.Appendf(b, "\njava.lang.IllegalStateException: no %s", pick(random, words))
		for range 2 + random.IntN(5) {
			b = fmt.Appendf(b, "\n\tat com.example.%s.Handler.%s(Handler.java:%d)",
				pick(random, resources), pick(random, words), 1+random.IntN(400))
		}
	}
	return b
}
