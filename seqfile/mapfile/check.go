package mapfile

import (
	"bytes"
	"iter"

	"seqfs/seqfile"
)

// syncSize is the size of the sync that an index entry may point to instead of the record after it.
const syncSize = 20

// Check reads every key of a MapFile and returns its first fault, if any. Keys out of order, a nil index and an entry
// that does not lead to its key match ErrInconsistent. Keys of a class whose order is unknown pass in any order.
func Check(data, index *seqfile.File) error {
	if index == nil {
		return inconsistent(data, "the index is missing, so Hadoop's MapFile.Reader cannot open it")
	}
	nextEntry, stop := iter.Pull2(indexEntries(data, index))
	defer stop()
	entry, indexErr, pending := nextEntry()

	keys := newAscent(data)
	keysOnly := seqfile.ScanOptions{SkipValues: func(*seqfile.File) bool { return true }}
	keep := func(b *seqfile.Block) (*seqfile.Block, error) { return b, nil }
	for b, err := range seqfile.Scan([]*seqfile.File{data}, keysOnly, keep, nil) {
		if err != nil {
			return err
		}
		for i := range b.Len() {
			if !keys.next(b.Key(i)) {
				return inconsistent(data, "a key at offset %d is below the one before it "+
					"(unless the writer had its own comparator)", b.Offset(i))
			}
			for pending && indexErr == nil && entry.leadsTo(b, i) {
				entry, indexErr, pending = nextEntry()
			}
		}
	}
	if pending && indexErr == nil {
		return inconsistent(index, "the entry for offset %d does not find its key there", entry.offset)
	}
	return indexErr
}

func (e indexEntry) leadsTo(b *seqfile.Block, i int) bool {
	gap := b.Offset(i) - e.offset
	atSync := gap == syncSize && b.File.Header.Compression != seqfile.PerBlock
	return (gap == 0 || atSync) && bytes.Equal(e.key, b.Key(i))
}
