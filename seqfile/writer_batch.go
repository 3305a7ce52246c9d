package seqfile

import (
	"cmp"
	"encoding/binary"
	"fmt"

	"seqfs/internal/scratch"
	"seqfs/seqfile/codec"
	"seqfs/seqfile/writable"
)

var errTooLargeCompressed = fmt.Errorf("%w: a value grew past 2 GiB when compressed", ErrTooLarge)

// A writeBatch is the records between two syncs. It gathers them in the four buffers of a block, whatever the
// compression type.
type writeBatch struct {
	count                              int
	keySizes, keys, valueSizes, values scratch.Buffer

	// The stored form is one after the other. Keeping a block's values apart saves a copy of the bulk.
	encoded, lastStream scratch.Buffer
}

func (b *writeBatch) size() int {
	return len(b.keySizes.Items) + len(b.keys.Items) + len(b.valueSizes.Items) + len(b.values.Items)
}

// cost is the batch's share of writeBudget.
func (b *writeBatch) cost() int64 { return int64(min(b.size(), writeBudget)) }

// add appends a record and returns the room for its value.
func (b *writeBatch) add(key []byte, valueSize int) ([]byte, error) {
	err := cmp.Or(
		appendVInt(&b.keySizes, len(key)), b.keys.Append(key...),
		appendVInt(&b.valueSizes, valueSize), b.values.Grow(valueSize),
	)
	if err != nil {
		return nil, err
	}
	b.count++
	start := len(b.values.Items)
	b.values.Items = b.values.Items[:start+valueSize]
	return b.values.Items[start:], nil
}

func (b *writeBatch) firstKey() []byte {
	size, _ := writable.ReadVLong(b.keySizes.Items)
	return b.keys.Items[:size]
}

func (b *writeBatch) release() {
	for _, buffer := range []*scratch.Buffer{&b.keySizes, &b.keys, &b.valueSizes, &b.values, &b.encoded, &b.lastStream} {
		buffer.Release()
	}
}

func (b *writeBatch) encode(compression Compression, c *codec.Codec) error {
	if compression == PerBlock {
		return b.encodeBlock(c)
	}
	return b.encodeRecords(c)
}

func (b *writeBatch) encodeBlock(c *codec.Codec) error {
	if err := appendVInt(&b.encoded, b.count); err != nil {
		return err
	}
	for _, plain := range [...][]byte{b.keySizes.Items, b.keys.Items, b.valueSizes.Items, b.values.Items} {
		if err := b.encoded.Append(b.lastStream.Items...); err != nil {
			return err
		}
		b.lastStream.Items = b.lastStream.Items[:0]
		if err := compress(&b.lastStream, c, plain); err != nil {
			return err
		}
		if len(b.lastStream.Items) > maxRecordSize {
			return errTooLargeCompressed
		}
		if err := appendVInt(&b.encoded, len(b.lastStream.Items)); err != nil {
			return err
		}
	}
	return nil
}

func (b *writeBatch) encodeRecords(c *codec.Codec) error {
	keys := splitter{b.keySizes.Items, b.keys.Items}
	values := splitter{b.valueSizes.Items, b.values.Items}
	for range b.count {
		key, start := keys.next(), len(b.encoded.Items)
		var prefix [recordPrefixSize]byte // filled in once the stored size is known
		err := cmp.Or(b.encoded.Append(prefix[:]...), b.encoded.Append(key...), compress(&b.encoded, c, values.next()))
		if err != nil {
			return err
		}
		size := len(b.encoded.Items) - start - recordPrefixSize
		if size > maxRecordSize {
			return errTooLargeCompressed
		}
		binary.BigEndian.PutUint32(b.encoded.Items[start:], uint32(size))
		binary.BigEndian.PutUint32(b.encoded.Items[start+4:], uint32(len(key)))
	}
	return nil
}

// A splitter takes apart items that lie end to end, given a list of their sizes.
type splitter struct{ sizes, items []byte }

func (s *splitter) next() []byte {
	size, n := writable.ReadVLong(s.sizes)
	item := s.items[:size]
	s.sizes, s.items = s.sizes[n:], s.items[size:]
	return item
}

// compress appends plain as one stream of c, or as it is if c is nil.
func compress(dst *scratch.Buffer, c *codec.Codec, plain []byte) error {
	if c == nil {
		return dst.Append(plain...)
	}
	stream := c.NewWriter(dst)
	if _, err := stream.Write(plain); err != nil {
		return err
	}
	return stream.Close()
}

func appendVInt(dst *scratch.Buffer, n int) error {
	const longestVInt = 5
	if err := dst.Grow(longestVInt); err != nil {
		return err
	}
	dst.Items = writable.AppendVLong(dst.Items, int64(n))
	return nil
}
