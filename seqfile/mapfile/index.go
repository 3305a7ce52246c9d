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
		h := index.Header
		if classOf(h.KeyClass) != classOf(data.Header.KeyClass) || classOf(h.ValueClass) != writable.LongClass {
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

// MayBeIndex reports whether index is, or once was, the index of data, and not a file with records of its own. Data is
// nil if its header cannot be read. MayBeIndex looks at the first entry alone; Check looks at all.
func MayBeIndex(data, index *seqfile.File) (bool, error) {
	if classOf(index.Header.ValueClass) != writable.LongClass || data == nil {
		return classOf(index.Header.ValueClass) == writable.LongClass, nil
	}
	for entry, err := range indexEntries(data, index) {
		if err != nil || entry.offset == data.Header.Size {
			return !errors.Is(err, ErrInconsistent), unlessBadData(err)
		}
		// MapFile.fix leaves out the first key.
		return entry.findsKey(data)
	}
	return true, nil
}

func (e indexEntry) findsKey(data *seqfile.File) (bool, error) {
	for record, err := range data.RecordsFrom(e.offset) {
		if err != nil || record.Offset > e.offset+syncSize {
			return false, unlessBadData(err)
		}
		if bytes.Equal(record.Key, e.key) {
			return true, nil
		}
	}
	return false, nil
}

// unlessBadData keeps only a failure of the storage.
func unlessBadData(err error) error {
	if errors.Is(err, ErrInconsistent) || errors.Is(err, seqfile.ErrDamaged) {
		return nil
	}
	return err
}

func classOf(alias string) string { return writable.ForClass(alias).Class() }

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
