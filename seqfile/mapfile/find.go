package mapfile

import (
	"bytes"
	"iter"

	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

// Find yields every record of data that has the given key, in order. A record's bytes are valid until the next one is
// asked for, and the sequence ends after an error.
//
// If the index leads to the key, Find reads the index, the first block of data, and a few index intervals around the
// key. Otherwise it scans all of data: the writer may have had an order of its own, so a miss proves nothing.
func Find(data, index *seqfile.File, serializedKey []byte) iter.Seq2[seqfile.Record, error] {
	return func(yield func(seqfile.Record, error) bool) {
		first, count, err := locate(data, index, serializedKey)
		records := data.RecordsFrom(first)
		if err = unlessBadData(err); err != nil {
			yield(seqfile.Record{}, err)
			return
		}
		if count == 0 {
			if lacks(data, serializedKey) {
				return
			}
			records, count = data.Records(), -1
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

// Leads reports whether the index leads to a key, so that Find would not have to scan.
func Leads(data, index *seqfile.File, serializedKey []byte) (bool, error) {
	_, count, err := locate(data, index, serializedKey)
	return count > 0, unlessBadData(err)
}

var keysOnly = seqfile.ScanOptions{SkipValues: func(*seqfile.File) bool { return true }}

// lacks reports whether every key of data can be read, and none is the given one.
func lacks(data *seqfile.File, key []byte) bool {
	search := func(b *seqfile.Block) (found bool, _ error) {
		for i := 0; i < b.Len() && !found; i++ {
			found = bytes.Equal(b.Key(i), key)
		}
		return found, nil
	}
	for found, err := range seqfile.Scan([]*seqfile.File{data}, keysOnly, search, nil) {
		if found || err != nil {
			return false
		}
	}
	return true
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

// bracket reads the whole index, so that disorder anywhere in it shows. The stretch reaches to the second distinct key
// of the index on each side of the target. So it holds enough keys to show their order, and under an order for which
// different keys are equal, such as one that ignores case, it reaches past a long run of the target's twin.
func bracket(data, index *seqfile.File, target []byte) (stretch, error) {
	s, keys, above := stretch{offset: data.Header.Size}, newAscent(data), 0
	latest := s // the start of a stretch at the latest entry below the target
	for entry, err := range indexEntries(data, index) {
		if err != nil {
			return s, err
		}
		if !keys.next(entry.key) {
			return s, ErrInconsistent
		}
		isNew := !bytes.Equal(keys.before, keys.sortKey)
		switch order := bytes.Compare(keys.sortKey, target); {
		case order < 0:
			if isNew {
				s.offset, s.low = latest.offset, append(s.low[:0], latest.low...)
			}
			latest.offset, latest.low = entry.offset, append(latest.low[:0], entry.key...)
		case order > 0 && isNew:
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
