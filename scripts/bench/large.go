package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/dustin/go-humanize"

	"seqfs/scripts/internal/dataset"
)

const (
	largeRecords = 100_000_000
	largeSet     = "data/logs100m"

	// The large sets draw on the same keys as the log set, so a key there has a hundred lines. rareKey is planted
	// as often as logKey occurs in the log set.
	rareKey, rareKeyLines = "1000000", 2
	rareText              = "trace=abcd"
)

func largeRows() []row {
	indexing := func(set string) job {
		return job{forgetIndexes, "seqfs index " + set,
			check{"seqfs get " + set + " " + rareKey + " | sed 's/\t/:/'", "cat " + set + "/_rare_key"}}
	}
	// Both rows about reading come from one pass over the 9 GB.
	readAll := sync.OnceValue(readLargeSet)

	return []row{
		timing("100 million records: index", indexing(largeSet),
			peer{"10 million records", within(12), indexing("data/logs10m").seconds}),
		{"100 million records: peak memory of indexing", inBytes, peakIndexingMemory,
			[]peer{limit("the limit", 512*humanize.MiByte)}},
		{"100 million records: index bytes a record, beyond names and keys", inNumbers,
			fromInfo(largeSet, func(s summary) float64 { return (s.IndexSize - s.IndexTextSize) / s.Records }),
			[]peer{limit("the limit", 10)}},
		timing("100 million records: `grep -r '' by-key/K`", keyQuery(largeSet, rareKey, "cat "+largeSet+"/_rare_key"),
			peer{"the log set", within(3), logKeyQuery.seconds}),
		{"100 million records: mount's memory after reading all", inBytes,
			func() (float64, error) { return readAll().memory, readAll().err },
			[]peer{limit("the cache and 64 MiB", (256+64)*humanize.MiByte)}},
		{"100 million records: blocks decoded in reading all", inNumbers,
			func() (float64, error) { return readAll().decoded, readAll().err },
			[]peer{{"each block once", 1, blockCount(largeSet)}}},
	}
}

// Anonymous memory leaves out the mapped index, whose pages the kernel can drop.
const anonymousKiB = `awk '/^RssAnon/ {print $2}' /proc/$pid/status`

// The kernel keeps no peak of anonymous memory, so this looks at it 50 times a second.
var peakIndexingMemory = printedBy(forgetIndexes + `
	seqfs index ` + largeSet + ` >&2 & pid=$!
	peak=0
	while now=$(` + anonymousKiB + `) && [[ $now ]]; do
		peak=$((now > peak ? now : peak))
		sleep 0.02
	done
	wait $pid && echo $((peak * 1024))`)

type fullRead struct {
	memory, decoded float64
	err             error
}

// readLargeSet greps every file with the server in the foreground, where it tells at its exit what it decoded.
func readLargeSet() (r fullRead) {
	_, figures, err := job{
		before: "seqfs index " + largeSet,
		timed: `seqfs mount -f ` + largeSet + ` mnt >out/log 2>&1 & pid=$!
			until findmnt --mountpoint mnt >/dev/null; do kill -0 $pid; sleep 0.05; done
			grep -rh ` + rareText + ` mnt
			` + anonymousKiB + ` >&2
			seqfs unmount mnt 2>>out/log && wait $pid
			grep -o 'decoded [0-9]* blocks' out/log >&2`,
		check: prints("cat " + largeSet + "/_rare_text"),
	}.run(func() float64 { return 0 })
	if r.err = err; err == nil {
		_, r.err = fmt.Sscanf(figures, "%f\ndecoded %f blocks", &r.memory, &r.decoded)
		r.memory *= humanize.KiByte
	}
	return r
}

// writeLargeSet streams logs straight into an archive. No original files exist to check answers against, so it notes
// the right answers beside the archive, under names that seqfs skips.
func writeLargeSet(dir string, records int) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	var keyLines, textLines []byte
	count := records / dataset.LinesPerFile
	err := writeLines(filepath.Join(dir, "logs.seq"), func(yield func(string, []byte) bool) {
		i := 0
		for name, data := range dataset.Logs(1, count) {
			if i++; i%(count/rareKeyLines) == 0 {
				data = fmt.Appendf(data, "%s\tplanted in file %d\n", rareKey, i)
				keyLines = fmt.Appendf(keyLines, "%s:planted in file %d\n", name, i)
			}
			for line := range bytes.Lines(data) {
				if bytes.Contains(line, []byte(rareText)) {
					textLines = append(textLines, line...)
				}
			}
			if !yield(name, data) {
				return
			}
		}
	})
	return errors.Join(err,
		os.WriteFile(filepath.Join(dir, "_rare_key"), keyLines, 0o644),
		os.WriteFile(filepath.Join(dir, "_rare_text"), textLines, 0o644))
}
