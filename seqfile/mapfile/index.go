// Package mapfile reads, checks and writes MapFiles, and their variants SetFile, ArrayFile and BloomMapFile.
//
// A MapFile is a directory of two SequenceFiles:
//
//	data   the records, in ascending order of key; keys may repeat
//	index  some of those keys, usually every 128th, each with a LongWritable offset into data
//
// An offset is that of the key's record or of a sync just before it. Under block compression it is that of the block
// that holds the key. The order is the key class's own, unless the writer used a comparator, which is not recorded.
package mapfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"

	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

// ErrInconsistent matches the errors about a MapFile whose files are readable, but out of order or at odds.
var ErrInconsistent = errors.New("inconsistent MapFile")

func inconsistent(f *seqfile.File, format string, args ...any) error {
	return fmt.Errorf("%s: %w: %s", f.Name, ErrInconsistent, fmt.Sprintf(format, args...))
}

// An indexEntry says where in data a serialized key is.
type indexEntry struct {
	key    []byte
	offset int64
}

// indexEntries yields the entries of an index, each valid until the next. It ends with an error at the first one that
// cannot belong to data.
func indexEntries(data, index *seqfile.File) iter.Seq2[indexEntry, error] {
	return func(yield func(indexEntry, error) bool) {
		class := func(name string) string { return writable.ForClass(name).Class() }
		if h := index.Header; class(h.KeyClass) != class(data.Header.KeyClass) || class(h.ValueClass) != writable.LongClass {
			yield(indexEntry{},
				inconsistent(index, "it maps %q to %q, not the data's keys to offsets", h.KeyClass, h.ValueClass))
			return
		}
		previous := data.Header.Size
		for record, err := range index.RecordsFrom(index.Header.Size) {
			if err != nil {
				yield(indexEntry{}, err)
				return
			}
			offset := int64(binary.BigEndian.Uint64(record.Value))
			if offset < previous || offset >= data.Size {
				yield(indexEntry{}, inconsistent(index, "an entry points backwards or outside the data, to offset %d", offset))
				return
			}
			if previous = offset; !yield(indexEntry{record.Key, offset}, nil) {
				return
			}
		}
	}
}

// An ascent follows a series of keys that ought to be in order.
type ascent struct {
	keyType         *writable.Type
	sortKey, before []byte // of the latest key and of the one before it
}

func newAscent(data *seqfile.File) *ascent {
	return &ascent{keyType: writable.ForClass(data.Header.KeyClass)}
}

// next takes a serialized key, and reports false if it is below the last. Keys whose order is unknown are all equal.
func (a *ascent) next(key []byte) bool {
	a.before, a.sortKey = a.sortKey, a.before
	a.sortKey, _ = a.keyType.AppendSortKey(a.sortKey[:0], key)
	return bytes.Compare(a.before, a.sortKey) <= 0
}
