package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"seqfs/scripts/internal/dataset"
)

// The large sets draw on the same keys as the log set, so a key there has a hundred lines. rareKey is planted as
// often as logKey occurs in the log set.
const (
	rareKey, rareKeyLines = "1000000", 2
	rareText              = "trace=abcd"
)

// lessDirectories cuts the path in front of each line of grep down to the file's name.
const lessDirectories = ` | sed 's|^[^:]*/||'`

func largeRows() []row {
	rareLines := func(set string) string { return "cat " + set + "/_rare_key" + lessDirectories }
	query := func(source, key, want string) job {
		j := keyQuery(source, key, want)
		j.check.got = "cat out/stdout" + lessDirectories + " | sort"
		return j
	}
	indexing := func(set, watch string) job {
		found := "cold seqfs get " + set + " " + rareKey + ` | sed 's/\t/:/'` + lessDirectories
		return job{"", "XDG_CACHE_HOME=$PWD/out/cache seqfs index " + set + watch, check{found, rareLines(set)}}
	}
	var rows []row
	for _, s := range []struct{ name, set, tenth string }{
		{"100 million records", "data/logs100m", "data/logs10m"},
		{"100 million in 1,000 directories", "data/spread100m", "data/spread10m"},
	} {
		rows = append(rows,
			seconds.of(s.name+": index", indexing(s.set, ""), peer{"a tenth of them", indexing(s.tenth, "")}),
			memory.of(s.name+": memory of indexing", indexing(s.set, " & peaks $! $!")))
	}

	const set, million = "data/logs100m", "data/million"
	readAll := job{"seqfs index " + set, observe("grep -rh "+rareText+" mnt", set), prints("cat " + set + "/_rare_text")}
	// The million parts begin with the same files as the sample.
	mountMillion := job{"", "cold " + observe("cat mnt/d00000/file_0*", million), prints("cat data/sample/file_0*")}
	return slices.Concat(rows, []row{
		number.of("100 million records: index bytes a record, beyond names and keys",
			fromInfo(set, "(.index_size - .index_text_size) / .records")),
		seconds.of("100 million records: `grep -r '' by-key/K`", query(set, rareKey, rareLines(set)),
			peer{"the log set", logKeyQuery}),
		memory.of("100 million records: memory in reading all", readAll),
		decoded.of("100 million records: blocks decoded in reading all", readAll,
			peer{"each block once", fromInfo(set, ".blocks")}),

		seconds.of("10,000 directories: `grep -r '' by-key/K`",
			query("data/dirs", logKey, linesWithKey(logs, logKey)+lessDirectories), peer{"the log set", logKeyQuery}),
	}, sinceRelease(
		memory.of("a million parts: memory of a first mount", mountMillion),
		descriptors.of("a million parts: descriptors", mountMillion),
	))
}

// writeLargeSet streams logs straight into one archive in each directory. No original files exist to check answers
// against, so it notes the right answers beside them, under names that seqfs skips.
func writeLargeSet(dir string, millions, directories int) error {
	var keyLines, textLines []byte
	count := millions * 1_000_000 / dataset.LinesPerFile / *shrink
	files := func(yield func(string, []byte) bool) {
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
	}
	partName := inDirectoriesOf(1)
	if directories == 1 {
		partName = func(int) string { return "logs.seq" }
	}
	err := writeParts(dir, files, max(count/directories, 1), partName)
	return errors.Join(err,
		os.WriteFile(filepath.Join(dir, "_rare_key"), keyLines, 0o644),
		os.WriteFile(filepath.Join(dir, "_rare_text"), textLines, 0o644))
}
