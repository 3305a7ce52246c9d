package seqfile

import (
	"fmt"
	"hash/crc32"
	"io"

	"seqfs/internal/scratch"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// A Record is a serialized key and value. Its slices belong to the block that it came from.
type Record struct {
	Key, Value []byte
	Offset     int64 // of the record, or under PerBlock of its block
}

// An Extent says where a block is stored, so that [File.ReadBlock] can read it again.
type Extent struct {
	Offset, Size int64
	Checksum     uint32 // CRC-32C of the stored bytes, apart from values of more than 8 MiB
}

// A Block is a series of records that are decoded together.
type Block struct {
	File   *File
	Extent Extent

	keys, values []byte // stored bytes, or the buffers below
	stored       *scratch.Shared
	records      scratch.Slice[bounds]
	blanks       int // the number of records, in place of their table, if all are empty
	keyBuffer    scratch.Buffer
	valueBuffer  scratch.Buffer
}

// bounds locates a record in a Block's keys and values.
type bounds struct{ key, keyEnd, value, valueEnd uint32 }

// ReadBlock reads a block that a scan found. If the stored bytes differ from what the scan saw, the error matches
// ErrChanged. Release the block when done.
func (f *File) ReadBlock(extent Extent) (*Block, error) {
	stored, err := f.readFrame(extent)
	if err != nil {
		return nil, err
	}
	block, err := stored.decode(true)
	if err != nil {
		block.Release()
		return nil, err
	}
	return block, nil
}

// OpenLarge is for a block that a scan found, if that is one uncompressed record with a value of more than 8 MiB. It
// returns the block without its values, and a reader of the serialized value where it lies. For any other block it
// returns neither.
func (f *File) OpenLarge(extent Extent) (*Block, *io.SectionReader, error) {
	if f.Header.Compression != None || extent.Size <= largeValueSize {
		return nil, nil, nil
	}
	stored, err := f.readFrame(extent)
	if err != nil || stored.large == 0 {
		return nil, nil, err
	}
	value := io.NewSectionReader(checkedReader{f}, stored.offset+int64(len(stored.data)), int64(stored.large))
	block, err := stored.decode(false)
	if err != nil {
		block.Release()
		return nil, nil, err
	}
	return block, value, nil
}

// A checkedReader gives all that is asked for, or an error that names the file.
type checkedReader struct{ file *File }

func (r checkedReader) ReadAt(p []byte, offset int64) (int, error) {
	if err := r.file.readAt(p, offset); err != nil {
		return 0, err
	}
	return len(p), nil
}

// CheckBlock fails as ReadBlock would if the stored bytes differ from what a scan saw, and decodes nothing. It cannot
// vouch for a value that the checksum leaves out, so it fails for such a block too.
func (f *File) CheckBlock(extent Extent) error {
	stored, err := f.readFrame(extent)
	if err != nil {
		return err
	}
	stored.buffer.Release()
	if stored.large > 0 {
		return f.changed(extent)
	}
	return nil
}

func (f *File) readFrame(extent Extent) (*frame, error) {
	if extent.Offset < 0 || extent.Size < 0 || extent.Size > f.Size-extent.Offset {
		return nil, f.changed(extent)
	}
	w := f.window(extent.Offset, extent.Offset+extent.Size, int(min(extent.Size, maxReadSize)))
	defer w.close()
	stored := w.nextFrame()
	if w.err != nil {
		return nil, w.err
	}
	if stored == nil || stored.extent() != extent {
		return nil, f.changed(extent)
	}
	return stored, nil
}

func (f *File) changed(extent Extent) error {
	return fmt.Errorf("%s: block at offset %d: %w", f.Name, extent.Offset, ErrChanged)
}

func (f *frame) extent() Extent {
	return Extent{f.offset, int64(len(f.data) + f.large), crc32.Checksum(f.data, castagnoli)}
}

// Len returns the number of records.
func (b *Block) Len() int { return len(b.records.Items) + b.blanks }

func (b *Block) bounds(i int) bounds {
	if i < b.blanks {
		return bounds{}
	}
	return b.records.Items[i]
}

// Record returns record i. It needs a block that has its values.
func (b *Block) Record(i int) Record { return Record{b.Key(i), b.Value(i), b.Offset(i)} }

// Key returns the serialized key of record i.
func (b *Block) Key(i int) []byte {
	r := b.bounds(i)
	return b.keys[r.key:r.keyEnd]
}

// Value returns the serialized value of record i. It needs a block that has its values.
func (b *Block) Value(i int) []byte {
	r := b.bounds(i)
	return b.values[r.value:r.valueEnd]
}

// Values returns bytes that hold every value. It needs a block that has its values.
func (b *Block) Values() []byte { return b.values }

// ValueRange returns where in Values the value of record i lies. It also works on a block without its values.
func (b *Block) ValueRange(i int) (start, end int) {
	r := b.bounds(i)
	return int(r.value), int(r.valueEnd)
}

// Offset returns where record i is stored, or under PerBlock where its block is.
func (b *Block) Offset(i int) int64 {
	if b.File.Header.Compression == PerBlock {
		return b.Extent.Offset
	}
	return b.Extent.Offset + int64(b.records.Items[i].key) - recordPrefixSize
}

// Footprint returns the bytes that the block occupies on the heap and in temporary files.
func (b *Block) Footprint() (heap, disk int) {
	if b.stored != nil {
		heap = cap(b.stored.Bytes)
	}
	for _, part := range []interface{ Footprint() (int, int) }{&b.records, &b.keyBuffer, &b.valueBuffer} {
		h, d := part.Footprint()
		heap, disk = heap+h, disk+d
	}
	return heap, disk
}

// KeepOnlyValues frees all that Values does not need. Only Values, Footprint and Release work afterwards.
func (b *Block) KeepOnlyValues() {
	b.records.Release()
	b.keyBuffer.Release()
	if len(b.valueBuffer.Items) > 0 { // else the values lie among the keys
		b.stored.Release()
		b.keys, b.stored = nil, nil
	}
}

// Release recycles the block's memory, which ends the life of its records.
func (b *Block) Release() {
	b.records.Release()
	b.keyBuffer.Release()
	b.valueBuffer.Release()
	b.stored.Release()
	b.keys, b.values, b.stored, b.blanks = nil, nil, nil, 0
}
