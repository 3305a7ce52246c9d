package merge

import (
	"slices"

	"seqfs/seqfile"
	"seqfs/seqfile/attrs"
	"seqfs/seqfile/writable"
)

// attributes are the times, modes and links that pack left in the inputs' headers, less those of the files that earlier
// parts of the output hold.
type attributes struct {
	entries  []attrs.Entry
	shares   []int // how many of the entries each input brought
	text     int   // the bytes of all paths and targets
	tooLarge bool

	copied map[string]int // the records of each path in the current part, if there may be another part
}

// add takes the value of the next input. After an error, that input has brought nothing.
func (a *attributes) add(value string) error {
	if a.tooLarge {
		return nil
	}
	entries, err := attrs.Decode(value)
	for _, entry := range entries {
		a.text += len(entry.Path) + len(entry.Target)
	}
	a.entries, a.shares = append(a.entries, entries...), append(a.shares, len(entries))
	if len(a.entries) > attrs.MaxEntries || a.text > attrs.MaxText {
		*a = attributes{tooLarge: true}
	}
	return err
}

// putIn adds the entries to a header, or fails with attrs.ErrTooLarge.
func (a *attributes) putIn(header *seqfile.Header) error {
	if a.tooLarge {
		return attrs.ErrTooLarge
	}
	value, err := attrs.Encode(a.entries)
	if err != nil {
		return err
	}
	return attrs.Put(header, value)
}

// count notes the record of a whole file. The nth record of a path has its nth entry, so the next part must not have
// the entries that this one uses up.
func (a *attributes) count(key []byte) {
	if path, err := textType.Content(key); err == nil && len(a.entries) > 0 {
		if a.copied == nil {
			a.copied = map[string]int{}
		}
		a.copied[string(path)]++
	}
}

var textType = writable.ForClass(writable.TextClass)

// endPart drops the entries of the files that were counted.
func (a *attributes) endPart() {
	a.entries = slices.DeleteFunc(a.entries, func(entry attrs.Entry) bool {
		isCopied := entry.Mode.IsRegular() && a.copied[entry.Path] > 0
		if isCopied {
			a.copied[entry.Path]--
		}
		return isCopied
	})
	clear(a.copied)
}
