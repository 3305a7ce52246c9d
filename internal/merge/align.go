package merge

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"seqfs/index/source"
	"seqfs/seqfile"
	"seqfs/seqfile/attrs"
)

// alignAttributes makes a group's entries mean in the output what they meant in its inputs. Records find their entries
// by path and by turn, so a record with no entry, or an entry with no record, would shift those of its namesakes.
// It reads the inputs' keys, and gives exactly one entry to each file whose path any input describes.
func (g *group) alignAttributes(sorted bool) error {
	a := &g.attributes
	described := map[string]bool{}
	for _, entries := range a.inputs {
		for _, entry := range entries {
			if entry.Mode.IsRegular() {
				described[entry.Path] = true
			} else {
				a.always = append(a.always, entry)
			}
		}
	}
	if len(described) == 0 {
		return nil
	}
	var files []attrs.Entry
	err := g.eachBatch(func(src *source.Source, batch []source.Opened) error {
		for _, o := range batch {
			t := tally{described: described, wholeFiles: g.holdsWholeFiles(), room: attrs.MaxEntries + 1 - len(files)}
			if err := t.read(o.File, src.Options().Salvage); err != nil {
				return err
			}
			files, a.inputs = t.appendEntries(files, a.inputs[0], o.Part), a.inputs[1:]
		}
		return nil
	})
	if sorted {
		slices.SortStableFunc(files, func(a, b attrs.Entry) int { return strings.Compare(a.Path, b.Path) })
	}
	switch {
	case len(files) > attrs.MaxEntries:
		*a = attributes{tooLarge: true}
	case g.holdsWholeFiles():
		a.files, a.reach, a.count = files, len(files), len(a.always)+len(files)
		a.notePrivate()
	default:
		a.always = append(a.always, files...)
	}
	return err
}

// A tally lists the files of one input that need an entry.
type tally struct {
	described  map[string]bool
	wholeFiles bool // else all records of a path are one file
	room       int  // for paths

	paths     []string
	hasLosses bool
}

func (t *tally) read(f *seqfile.File, salvage bool) error {
	// Damage to values costs records too, so salvaging reads what the copy will.
	options := seqfile.ScanOptions{SkipValues: func(*seqfile.File) bool { return !salvage }}
	if salvage {
		options.Salvage = func(seqfile.Loss) { t.hasLosses = true }
	}
	listed := map[string]bool{}
	for block, err := range blocksOf([]*seqfile.File{f}, options) {
		if err != nil {
			return err
		}
		for i := 0; i < block.Len() && len(t.paths) < t.room; i++ {
			path, err := textType.Content(block.Key(i))
			if !t.wholeFiles {
				path, _, _ = bytes.Cut(path, []byte("\t"))
			}
			if err != nil || !t.described[string(path)] || listed[string(path)] {
				continue
			}
			t.paths = append(t.paths, string(path))
			if !t.wholeFiles {
				listed[string(path)] = true
			}
		}
	}
	return nil
}

// appendEntries appends what each file shows in the tree of the input, which has some entries of its own.
func (t *tally) appendEntries(dst, own []attrs.Entry, part source.Part) []attrs.Entry {
	inseparable := t.hasLosses || !t.wholeFiles // no record can be told from its namesakes
	queues := map[string][]attrs.Entry{}
	for _, entry := range own {
		switch queue := queues[entry.Path]; {
		case !entry.Mode.IsRegular():
		case inseparable && len(queue) > 0:
			queue[0] = attrs.Combine(queue[0], entry)
		default:
			queues[entry.Path] = append(queue, entry)
		}
	}
	// A file with no entry has its part's time, and is as private.
	bare := attrs.Entry{Mode: 0o644 &^ (part.Withheld & 0o077), ModTime: time.Unix(0, part.ModTime)}
	for _, path := range t.paths {
		entry := bare
		if queue := queues[path]; len(queue) > 0 {
			entry, queues[path] = queue[0], queue[min(1, len(queue)-1):] // the last serves all further records
		}
		entry.Path = path
		dst = append(dst, entry)
	}
	return dst
}
