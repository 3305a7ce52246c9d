package index

import (
	"encoding/binary"
	"slices"

	"seqfs/internal/parallel"
	"seqfs/internal/scratch"
	"seqfs/internal/sorter"
)

// writeKeys merges and encodes ranges of keys on all cores, and joins them.
func (w *writer) writeKeys() error {
	ranges, err := w.built.postings.Ranges()
	if err != nil {
		return err
	}
	encode := func(r sorter.Range) (*keyChunk, error) { return encodeKeys(r, w.tree) }
	for chunk, err := range parallel.Map(parallel.Cores(), parallel.Each(ranges), encode, (*keyChunk).Release) {
		if err != nil {
			return err
		}
		err = w.writeChunk(chunk)
		chunk.Release()
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) writeChunk(c *keyChunk) error {
	m := &w.manifest
	if m.Keys+c.keys > maxCount {
		return tooMany("distinct keys")
	}
	if err := w.keyStarts.Grow(len(c.starts.Items) * keyStartSize); err != nil {
		return err
	}
	for i, offset := range c.starts.Items {
		w.keyStarts.Items = le.AppendUint64(w.keyStarts.Items, uint64(w.out.size-m.Ends[keySection-1]+offset))
		w.keyStarts.Items = le.AppendUint32(w.keyStarts.Items, uint32(int(m.Keys)+i*keysPerStart))
	}
	m.Keys += c.keys
	m.TextSize += c.textSize
	return w.write(c.entries.Items)
}

// A keyChunk is a stretch of the keys section.
type keyChunk struct {
	entries        scratch.Buffer
	starts         scratch.Slice[int] // the offset in entries of every keysPerStart-th key
	keys, textSize int64
	lastName       []byte
}

func (c *keyChunk) Release() {
	c.entries.Release()
	c.starts.Release()
}

func encodeKeys(postings sorter.Range, t *tree) (*keyChunk, error) {
	c := new(keyChunk)
	var name []byte
	var spans scratch.Slice[Span]
	defer spans.Release()
	endKey := func() error {
		if len(spans.Items) == 0 {
			return nil
		}
		t.arrange(spans.Items)
		return c.add(name, spans.Items)
	}
	err := postings.Each(func(key, value []byte) error {
		span := getSpan(value)
		if string(key) != string(name) {
			if err := endKey(); err != nil {
				return err
			}
			name, spans.Items = key, spans.Items[:0]
		} else if span == spans.Items[len(spans.Items)-1] {
			return nil // a line that has the key twice
		}
		return spans.Add(span)
	})
	if err == nil {
		err = endKey()
	}
	if err != nil {
		c.Release()
		return nil, err
	}
	return c, nil
}

func (c *keyChunk) add(name []byte, spans []Span) error {
	shared := 0
	if c.keys%keysPerStart == 0 {
		if err := c.starts.Add(len(c.entries.Items)); err != nil {
			return err
		}
	} else {
		for shared < min(len(name), len(c.lastName)) && name[shared] == c.lastName[shared] {
			shared++
		}
	}
	c.lastName = name
	c.keys++
	c.textSize += int64(len(name))

	if err := c.entries.Grow(2*binary.MaxVarintLen64 + len(name) + 1); err != nil {
		return err
	}
	out := binary.AppendUvarint(c.entries.Items, uint64(shared))
	out = append(binary.AppendUvarint(out, uint64(len(name)-shared)), name[shared:]...)
	c.entries.Items = append(out, 0) // the list's size, which most often fits one byte
	list := len(c.entries.Items)
	if err := appendList(&c.entries, spans); err != nil {
		return err
	}
	size := len(c.entries.Items) - list
	if size < 0x80 {
		c.entries.Items[list-1] = byte(size)
		return nil
	}
	if err := c.entries.Grow(binary.MaxVarintLen64); err != nil {
		return err
	}
	c.entries.Items = slices.Replace(c.entries.Items, list-1, list, binary.AppendUvarint(nil, uint64(size))...)
	return nil
}
