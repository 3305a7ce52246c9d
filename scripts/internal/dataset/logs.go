package dataset

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"
)

// The shape of the benchmark's log set.
const (
	LogFiles     = 20_000
	LinesPerFile = 100 // on average

	filesPerFolder = 500
	logKeys        = 1_000_000
)

// Repeats make an entry more likely.
var (
	levels    = []string{"INFO", "INFO", "INFO", "INFO", "INFO", "DEBUG", "WARN", "ERROR"}
	methods   = []string{"GET", "GET", "GET", "GET", "POST", "POST", "PUT", "DELETE"}
	statuses  = []string{"200", "200", "200", "200", "200", "200", "201", "304", "404", "503"}
	resources = []string{"orders", "users", "carts", "search", "items", "login", "invoices", "stock"}
)

// Logs yields web server logs, 500 to a folder and in order of their paths. A line is about 90 bytes: a key below
// 1,000,000, a TAB, and a request that ends in a trace=HEX field which no other line has.
func Logs(seed uint64, count int) Files {
	return func(yield func(string, []byte) bool) {
		log := logger{
			random: rand.New(rand.NewPCG(seed, 0)),
			now:    time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC),
		}
		var data []byte
		for i := range count {
			data = data[:0]
			for range LinesPerFile/2 + log.random.IntN(LinesPerFile+1) {
				data = log.appendLine(data)
			}
			if !yield(fmt.Sprintf("host%04d/app_%07d.log", i/filesPerFolder, i), data) {
				return
			}
		}
	}
}

type logger struct {
	random *rand.Rand
	now    time.Time
	lines  uint64
}

func (l *logger) appendLine(b []byte) []byte {
	l.lines++
	l.now = l.now.Add(time.Duration(l.random.IntN(1500)) * time.Millisecond)

	b = append(strconv.AppendInt(b, int64(l.random.IntN(logKeys)), 10), '\t')
	b = append(l.now.AppendFormat(b, time.RFC3339), ' ')
	b = append(append(b, pick(l.random, levels)...), ' ')
	b = append(append(b, pick(l.random, methods)...), " /api/v1/"...)
	b = append(append(b, pick(l.random, resources)...), '/')
	b = append(strconv.AppendInt(b, int64(l.random.IntN(200)), 10), ' ')
	b = append(append(b, pick(l.random, statuses)...), " took="...)
	b = append(strconv.AppendInt(b, int64(l.random.ExpFloat64()*60), 10), "ms trace="...)
	return append(appendTrace(b, l.lines), '\n')
}

// appendTrace scrambles n into 12 hex digits. Each step can be undone, so no two numbers share a trace.
func appendTrace(b []byte, n uint64) []byte {
	const mask = 1<<48 - 1
	for range 2 {
		n = n * 0x9e3779b97f4b & mask
		n ^= n >> 24
	}
	var id [8]byte
	binary.BigEndian.PutUint64(id[:], n)
	return hex.AppendEncode(b, id[2:])
}
