package merge

import (
	"bytes"
	"time"

	"seqfs/index/source"
	"seqfs/seqfile"
	"seqfs/seqfile/attrs"
)

// alignAttributes makes a group's entries mean in the output what they meant in its inputs. Records find their entries
// by path and by turn, so a record with no entry, or an entry with no record, would shift those of its namesakes.
func (g *group) alignAttributes() error {
	a := &g.attributes
	described := map[string]bool{}
	for _, entry := range a.entries {
		if entry.Mode.IsRegular() {
			described[entry.Path] = true
		}
	}
	if len(described) == 0 {
		return nil
	}
	var aligned []attrs.Entry
	entries, shares := a.entries, a.shares
	err := g.eachBatch(func(src *source.Source, batch []source.Opened) error {
		for _, o := range batch {
			t := tally{Opened: o, wholeFiles: g.holdsWholeFiles(), records: map[string]int{}}
			if err := t.count(described, src.Options().Salvage); err != nil {
				return err
			}
			aligned = t.appendEntries(aligned, entries[:shares[0]])
			entries, shares = entries[shares[0]:], shares[1:]
		}
		return nil
	})
	a.entries, a.shares = aligned, nil
	return err
}

// A tally says how many entries the records of one input need.
type tally struct {
	source.Opened
	wholeFiles bool           // else all records of a path are one file
	paths      []string       // in the order of their first records
	records    map[string]int // by path
	hasLosses  bool
}

// count reads the input's keys, and notes those of the described paths.
func (t *tally) count(described map[string]bool, salvage bool) error {
	// Damage to values costs records too, so salvaging reads what the copy will.
	options := seqfile.ScanOptions{SkipValues: func(*seqfile.File) bool { return !salvage }}
	if salvage {
		options.Salvage = func(seqfile.Loss) { t.hasLosses = true }
	}
	for block, err := range blocksOf([]*seqfile.File{t.File}, options) {
		if err != nil {
			return err
		}
		for i := range block.Len() {
			path, err := textType.Content(block.Key(i))
			if !t.wholeFiles {
				path, _, _ = bytes.Cut(path, []byte("\t"))
			}
			if err != nil || !described[string(path)] || !t.wholeFiles && t.records[string(path)] > 0 {
				continue
			}
			if t.records[string(path)] == 0 {
				t.paths = append(t.paths, string(path))
			}
			t.records[string(path)]++
		}
	}
	return nil
}

// appendEntries appends the input's own entries, with exactly one for each file that was counted.
func (t *tally) appendEntries(dst, own []attrs.Entry) []attrs.Entry {
	last := map[string]attrs.Entry{} // by path, the entry of any record after those that have their own
	inseparable := t.hasLosses || !t.wholeFiles
	for _, entry := range own {
		if !entry.Mode.IsRegular() {
			continue
		}
		if earlier, found := last[entry.Path]; found && inseparable {
			entry = attrs.Combine(earlier, entry)
		}
		last[entry.Path] = entry
	}
	for _, entry := range own {
		if entry.Mode.IsRegular() {
			if t.records[entry.Path] == 0 {
				continue
			}
			t.records[entry.Path]--
			if inseparable {
				entry = last[entry.Path]
			}
		}
		dst = append(dst, entry)
	}
	for _, path := range t.paths {
		entry, found := last[path]
		if !found { // such a file shows its part's time, and is as private
			entry = attrs.Entry{Path: path, Mode: 0o644 &^ (t.Part.Withheld & 0o077), ModTime: time.Unix(0, t.Part.ModTime)}
		}
		for range min(t.records[path], attrs.MaxEntries+1-len(dst)) { // enough for Encode to refuse
			dst = append(dst, entry)
		}
	}
	return dst
}
