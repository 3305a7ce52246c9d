package mapfile

import (
	"bytes"
	"errors"
	"iter"

	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

// Find yields every record of data that has the given key, in order. A record's bytes are valid until the next one is
// asked for, and the sequence ends after an error.
//
// It reads the index, the first block of data, and the few index intervals around the key. It scans all of data instead
// if index is nil, damaged or wrong about data, if the key class has no known order, or if any key that it meets is out
// of order. A custom comparator that agrees with the class's order on all of those keys cannot be noticed.
func Find(data, index *seqfile.File, serializedKey []byte) iter.Seq2[seqfile.Record, error] {
	return func(yield func(seqfile.Record, error) bool) {
		first, count, err := locate(data, index, serializedKey)
		records := data.RecordsFrom(first)
		switch {
		case errors.Is(err, ErrInconsistent) || errors.Is(err, seqfile.ErrDamaged):
			records, count = data.Records(), -1
		case err != nil:
			yield(seqfile.Record{}, err)
			return
		case count == 0:
			return
		}
		for record, err := range records {
			if err != nil || bytes.Equal(record.Key, serializedKey) {
				if count--; !yield(record, err) || count == 0 {
					return
				}
			}
		}
	}
}

// locate returns where the records with a key start and how many there are. It looks before Find yields anything,
// because a record cannot be taken back when the index turns out to be wrong.
func locate(data, index *seqfile.File, key []byte) (first int64, count int, err error) {
	target, ordered := writable.ForClass(data.Header.KeyClass).AppendSortKey(nil, key)
	if index == nil || !ordered {
		return 0, 0, ErrInconsistent
	}
	around, err := bracket(data, index, target)
	if err != nil {
		return 0, 0, err
	}
	if around.low != nil {
		if err := checkFirstBlock(data); err != nil {
			return 0, 0, err
		}
	}

	keys, confirmed := newAscent(data), around.low == nil
	for record, err := range data.RecordsFrom(around.offset) {
		if err != nil {
			return 0, 0, err
		}
		if !keys.next(record.Key) {
			return 0, 0, ErrInconsistent
		}
		confirmed = confirmed || bytes.Equal(record.Key, around.low)
		if bytes.Equal(record.Key, key) {
			if count++; count == 1 {
				first = record.Offset
			}
		}
		if around.high != nil && bytes.Compare(keys.sortKey, around.high) >= 0 {
			break
		}
	}
	if !confirmed {
		return 0, 0, ErrInconsistent
	}
	return first, count, nil
}

// A stretch is the part of data in which the index places a key.
type stretch struct {
	offset int64
	low    []byte // the serialized key that the index promises at offset; nil at the top of data
	high   []byte // the sort key at which to stop; nil at the end of data
}

// bracket reads the whole index, so that disorder anywhere in it shows. The stretch starts at the last entry strictly
// below the target, as duplicates may precede an equal entry. It ends at the second entry above the target, so that it
// holds enough keys to show their order even when the target is below them all.
func bracket(data, index *seqfile.File, target []byte) (stretch, error) {
	s, keys, above := stretch{offset: data.Header.Size}, newAscent(data), 0
	for entry, err := range indexEntries(data, index) {
		if err != nil {
			return s, err
		}
		if !keys.next(entry.key) {
			return s, ErrInconsistent
		}
		switch bytes.Compare(keys.sortKey, target) {
		case -1:
			s.offset, s.low = entry.offset, append(s.low[:0], entry.key...)
		case +1:
			if above++; above == 2 {
				s.high = bytes.Clone(keys.sortKey)
			}
		}
	}
	return s, nil
}

// checkFirstBlock samples the order of data away from the key. Numbers kept as text in numeric order, for one, look
// sorted in an index of "0", "128" and "256", and between its later entries too.
func checkFirstBlock(data *seqfile.File) error {
	keys, sorted := newAscent(data), true
	err := data.Sample(func(b *seqfile.Block, _ bool) bool {
		for i := 0; i < b.Len() && sorted; i++ {
			sorted = keys.next(b.Key(i))
		}
		return false
	})
	if err == nil && !sorted {
		return ErrInconsistent
	}
	return err
}
