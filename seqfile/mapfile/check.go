package mapfile

import (
	"bytes"
	"cmp"
	"iter"

	"seqfs/seqfile"
)

// syncSize is the size of the sync that an index entry may point to instead of the record after it.
const syncSize = 20

// Check reads every key of a MapFile and returns its first fault, if any. Keys out of order, a nil index and an entry
// that does not lead to its key match ErrInconsistent. Keys of a class whose order is unknown pass in any order.
func Check(data, index *seqfile.File) error {
	c := NewChecker(data, index)
	keep := func(b *seqfile.Block) (*seqfile.Block, error) { return b, nil }
	for b, err := range seqfile.Scan([]*seqfile.File{data}, keysOnly, keep, nil) {
		if c.fault = cmp.Or(c.fault, err); c.fault != nil {
			break
		}
		c.Add(b)
	}
	return c.Close()
}

// A Checker does the work of Check for a caller that reads data anyway.
type Checker struct {
	data, index *seqfile.File
	keys        *ascent
	fault       error

	entry     indexEntry
	pending   bool // entry has yet to meet its key
	nextEntry func() (indexEntry, error, bool)
	stop      func()
}

// NewChecker returns a checker that must be given every block of data, and be closed.
func NewChecker(data, index *seqfile.File) *Checker {
	c := &Checker{data: data, index: index, keys: newAscent(data), stop: func() {}}
	if index == nil {
		c.fault = inconsistent(data, "the index is missing, so Hadoop's MapFile.Reader cannot open it")
		return c
	}
	c.nextEntry, c.stop = iter.Pull2(indexEntries(data, index))
	c.entry, c.fault, c.pending = c.nextEntry()
	return c
}

// Add takes the next block of data, which needs no values.
func (c *Checker) Add(b *seqfile.Block) {
	for i := 0; i < b.Len() && c.fault == nil; i++ {
		if !c.keys.next(b.Key(i)) {
			c.fault = inconsistent(c.data, "a key at offset %d is below the one before it "+
				"(unless the writer had its own comparator)", b.Offset(i))
		}
		for c.pending && c.fault == nil && c.entry.leadsTo(b, i) {
			c.entry, c.fault, c.pending = c.nextEntry()
		}
	}
}

// Close returns the first fault.
func (c *Checker) Close() error {
	c.stop()
	if c.pending && c.fault == nil {
		return inconsistent(c.index, "the entry for offset %d does not find its key there", c.entry.offset)
	}
	return c.fault
}

func (e indexEntry) leadsTo(b *seqfile.Block, i int) bool {
	gap := b.Offset(i) - e.offset
	atSync := gap == syncSize && b.File.Header.Compression != seqfile.PerBlock
	return (gap == 0 || atSync) && bytes.Equal(e.key, b.Key(i))
}
