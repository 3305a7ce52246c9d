package seqfile

import (
	"encoding/binary"
	"errors"

	"seqfs/internal/scratch"
	"seqfs/seqfile/writable"
)

// A decoder turns one frame into a Block.
type decoder struct {
	*frame
	block  *Block
	item   int64 // the offset to blame for damage
	stream stream
}

// decode uses the frame up, and always returns a block, to be released. After an error that holds the whole records
// before the error, if any.
// Without wantValues it learns the sizes of the values in the cheapest way, and may leave them unread.
func (f *frame) decode(wantValues bool) (*Block, error) {
	d := decoder{frame: f, block: &Block{File: f.file}, item: f.offset}
	var err error
	if f.file.Header.Compression == PerBlock {
		if err = d.decodeBlock(wantValues); err != nil {
			d.block.Release()
		}
	} else if err = d.decodeRun(wantValues); err != nil {
		f.data, f.large = f.data[:d.wholeRecordsSize()], 0
	}
	d.block.Extent = f.extent()
	if f.file.Header.Compression == PerBlock {
		f.buffer.Release()
	} else {
		d.block.stored = f.buffer
	}
	return d.block, err
}

func (d *decoder) decodeBlock(wantValues bool) error {
	b := d.block
	if d.isBlank() {
		b.blanks = d.count
		return d.check(bounds{}, true)
	}
	var sizes scratch.Buffer
	defer sizes.Release()

	const longestVInt = 5
	if err := d.expand(&sizes, d.sections[0], 0, d.count*longestVInt); err != nil {
		return err
	}
	if len(sizes.Items) < d.count {
		return d.damage(BadLength, "a block of %d records has fewer keys", d.count)
	}
	if err := b.records.Grow(d.count); err != nil {
		return err
	}
	records := b.records.Items[:d.count]
	keysSize, ok := layOut(sizes.Items, records, MaxKeySize, false)
	if !ok {
		return d.damage(BadLength, "the key sizes do not fit a block of %d records, or a key is over %d bytes",
			d.count, MaxKeySize)
	}
	if err := d.expandExactly(&b.keyBuffer, d.sections[1], 0, keysSize); err != nil {
		return err
	}

	sizes.Items = sizes.Items[:0]
	if err := d.expand(&sizes, d.sections[2], 0, d.count*longestVInt); err != nil {
		return err
	}
	valuesSize, ok := layOut(sizes.Items, records, MaxValueSize, true)
	if !ok {
		return d.damage(BadLength, "the value sizes do not fit a block of %d records", d.count)
	}
	if wantValues {
		if err := d.expandExactly(&b.valueBuffer, d.sections[3], d.large, valuesSize); err != nil {
			return err
		}
	}

	b.records.Items, b.keys, b.values = records, b.keyBuffer.Items, b.valueBuffer.Items
	for i := range records {
		if err := d.check(records[i], wantValues); err != nil {
			return err
		}
	}
	return nil
}

// isBlank reports whether a block holds very many records and not one byte. Hadoop ends a block when its keys and
// values are large enough, so null records make one block however many they are, and a table of them would be huge.
func (d *decoder) isBlank() bool {
	const many = 1 << 16
	return d.count >= many && d.large == 0 && d.holdsZeros(d.sections[0], d.count) && d.holdsZeros(d.sections[1], 0) &&
		d.holdsZeros(d.sections[2], d.count) && d.holdsZeros(d.sections[3], 0)
}

// layOut places the records' keys or values end to end, given a list of their sizes, and returns the total.
func layOut(sizes []byte, records []bounds, limit int64, values bool) (total int, ok bool) {
	for i := range records {
		size, n := writable.ReadVLong(sizes)
		end := total + int(size)
		if n == 0 || size < 0 || size > limit || end > MaxBlockSize {
			return 0, false
		}
		if values {
			records[i].value, records[i].valueEnd = uint32(total), uint32(end)
		} else {
			records[i].key, records[i].keyEnd = uint32(total), uint32(end)
		}
		sizes, total = sizes[n:], end
	}
	return total, len(sizes) == 0
}

// decodeRun walks records whose framing nextRun has checked.
func (d *decoder) decodeRun(wantValues bool) error {
	b := d.block
	if err := b.records.Grow(d.count); err != nil {
		return err
	}
	b.keys, b.values = d.data, d.data
	for at := 0; at < len(d.data); {
		size := int(int32(binary.BigEndian.Uint32(d.data[at:])))
		if size == syncEscape {
			at += syncSize
			continue
		}
		d.item = d.offset + int64(at)
		key := at + recordPrefixSize
		keyEnd, end := key+int(binary.BigEndian.Uint32(d.data[at+4:])), key+size-d.large
		if size == 0 && (d.file.keyType.Kind() != writable.Null || d.file.valueType.Kind() != writable.Null) {
			return d.damage(BadLength, "a record has no bytes")
		}
		record := bounds{uint32(key), uint32(keyEnd), uint32(keyEnd), uint32(end)}
		hasValue := true
		if d.file.codec != nil || d.large > 0 {
			var err error
			if hasValue, err = d.decodeValue(&record, wantValues); err != nil {
				return err
			}
		}
		if err := d.check(record, hasValue); err != nil {
			return err
		}
		b.records.Items, at = append(b.records.Items, record), end
	}
	return nil
}

// decodeValue moves a record's value from its stored form to the block's buffer, or only learns its size.
func (d *decoder) decodeValue(record *bounds, wantValue bool) (hasValue bool, err error) {
	stored, buffer := d.data[record.value:record.valueEnd], &d.block.valueBuffer
	if !wantValue && len(stored)+d.large >= d.file.Header.Compression.runSize() {
		if size, ok := d.plainSize(stored); ok {
			record.value, record.valueEnd = 0, uint32(size)
			return false, nil
		}
	}
	start := len(buffer.Items)
	err = d.expand(buffer, stored, d.large, min(MaxValueSize, MaxBlockSize-start))
	d.block.values = buffer.Items
	record.value, record.valueEnd = uint32(start), uint32(len(buffer.Items))
	return true, err
}

// wholeRecordsSize returns how many stored bytes of a damaged run come before the damage.
func (d *decoder) wholeRecordsSize() int {
	if d.block.Len() == 0 {
		return 0
	}
	last := int(d.block.Offset(d.block.Len()-1) - d.block.Extent.Offset)
	return last + recordPrefixSize + int(binary.BigEndian.Uint32(d.data[last:]))
}

// check compares a record's extent with what its classes need.
func (d *decoder) check(r bounds, hasValue bool) error {
	if err := d.file.keyType.Check(d.block.keys[r.key:r.keyEnd]); err != nil {
		return d.damage(BadLength, "key: %v", err)
	}
	var err error
	if valueType := d.file.valueType; hasValue {
		err = valueType.Check(d.block.values[r.value:r.valueEnd])
	} else if _, ok := valueType.ContentSize(int(r.valueEnd - r.value)); !ok && valueType.Verbatim() {
		err = errors.New("its class cannot have its size")
	}
	if err != nil {
		return d.damage(BadLength, "value: %v", err)
	}
	return nil
}

func (d *decoder) damage(cause Cause, format string, args ...any) error {
	return d.file.damage(d.item, cause, format, args...)
}
