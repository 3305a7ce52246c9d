package seqfile

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"

	"seqfs/seqfile/codec"
	"seqfs/seqfile/writable"
)

// writerCodec returns the codec to write with, which is nil under None.
func (h Header) writerCodec() (*codec.Codec, error) {
	switch h.Compression {
	case None:
		return nil, nil
	case PerRecord, PerBlock:
		c, err := codec.ForClass(cmp.Or(h.Codec, codec.Default.Class))
		if err != nil {
			return nil, err
		}
		return codec.ForName(c.Name) // which refuses a codec that can only read
	}
	return nil, fmt.Errorf("unknown compression type %d", uint8(h.Compression))
}

// encode returns the header in the latest version.
func (h Header) encode(c *codec.Codec) ([]byte, error) {
	if h.KeyClass == "" || h.ValueClass == "" {
		return nil, errors.New("the header needs a key class and a value class")
	}
	if h.KeyClass == rcFileKey {
		return nil, errors.New("that key class would mark the archive as a Hive RCFile")
	}
	b := append([]byte(magic), latestVersion)
	appendString := func(s string) { b = writable.AppendText(b, []byte(s)) }
	appendString(h.KeyClass)
	appendString(h.ValueClass)
	flags := [...][]byte{None: {0, 0}, PerRecord: {1, 0}, PerBlock: {1, 1}}
	b = append(b, flags[h.Compression]...)
	if c != nil {
		appendString(c.Class)
	}
	b = binary.BigEndian.AppendUint32(b, uint32(len(h.Metadata)))
	for _, name := range slices.Sorted(maps.Keys(h.Metadata)) {
		appendString(name)
		appendString(h.Metadata[name])
	}
	if b = append(b, h.Marker[:]...); len(b) > MaxHeaderSize {
		return nil, fmt.Errorf("the header would take %d bytes: the limit is %d", len(b), MaxHeaderSize)
	}
	return b, nil
}
