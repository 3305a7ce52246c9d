package merge

import (
	"io/fs"
	"slices"

	"seqfs/seqfile"
	"seqfs/seqfile/attrs"
	"seqfs/seqfile/writable"
)

// A header is written before it is known how many files its part will hold. With the entries of all files to come, the
// headers would grow as the square of the source. So each has those of a few times as many as the last part held, and
// a part ends early if they run out.
const (
	reachFactor = 4
	leastReach  = 1 << 10
)

var textType = writable.ForClass(writable.TextClass)

// attributes are the times, modes and links that pack left in the inputs' headers.
type attributes struct {
	inputs   [][]attrs.Entry // as each input has them, until they are aligned
	count    int
	text     int // the bytes of all paths and targets
	tooLarge bool

	always  []attrs.Entry // of directories, links and files of lines, which any part may need
	files   []attrs.Entry // of the records from the current part on that are whole files, in their order
	reach   int           // how many of those the current part's header has
	used    int           // and how many its records have taken
	private []attrs.Entry // see notePrivate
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
	a.inputs, a.count = append(a.inputs, entries), a.count+len(entries)
	if a.count > attrs.MaxEntries || a.text > attrs.MaxText {
		*a = attributes{tooLarge: true}
	}
	return err
}

// notePrivate picks a file that the group may not read, and one that others may not. Such a file makes all parts
// private, and a private part that does not say why shows all its files as private. So each names these two.
func (a *attributes) notePrivate() {
	for _, read := range []fs.FileMode{0o040, 0o004} {
		if i := slices.IndexFunc(a.files, func(e attrs.Entry) bool { return e.Mode&read == 0 }); i >= 0 {
			a.private = append(a.private, a.files[i])
		}
	}
}

// putIn adds the entries of the next part to its header, or fails with attrs.ErrTooLarge.
func (a *attributes) putIn(header *seqfile.Header) error {
	if a.tooLarge {
		return attrs.ErrTooLarge
	}
	entries := slices.Concat(a.always, a.files[:a.reach])
	if len(entries) < a.count { // coming after their namesakes, they belong to no record
		entries = append(entries, a.private...)
	}
	value, err := attrs.Encode(entries)
	if err != nil {
		return err
	}
	return attrs.Put(header, value)
}

// take notes a record of the current part, and reports whether that has room for another.
func (a *attributes) take(key []byte) (hasRoom bool) {
	if a.used == len(a.files) {
		return true
	}
	if path, err := textType.Content(key); err == nil && string(path) == a.files[a.used].Path {
		a.used++
	}
	return a.used < a.reach || a.used == len(a.files)
}

// endPart drops the entries that were taken.
func (a *attributes) endPart() {
	a.files = a.files[a.used:]
	a.reach, a.used = min(len(a.files), max(leastReach, reachFactor*a.used)), 0
}
