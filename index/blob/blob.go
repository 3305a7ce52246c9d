// Package blob keeps the bytes of an index in a form that can be queried as it lies, and trusted a piece at a time.
//
// A blob never changes. It is stored in chunks, each with a checksum that also covers the blob's random ID and the
// chunk's place, so no chunk can pass for another:
//
//	chunk    up to 4096 bytes | u32 CRC-32C of: u64 ID | u64 chunk number | those bytes
//	content  section | section | ... | for each section: u64 its end
//
// Fixed-width integers are little-endian, here and in all that an index stores. A chunk is copied out and checked when
// it is first used, and only the copy is read. So opening costs nothing, and whatever happens to the file later gives a
// fault, never other bytes.
//
// Queries read thousands of small fields, so a fault is a panic. Every call into an index runs under [Catch].
package blob

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"sync"
	"sync/atomic"
)

const (
	chunkSize       = 4096
	storedChunkSize = chunkSize + crc32.Size

	// cacheBudget bounds the checked chunks that the whole process keeps.
	cacheBudget   = 16 << 20
	chunkOverhead = 64
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// ErrInvalid means that an index is damaged, or disagrees with its source.
var ErrInvalid = errors.New("the index is not valid")

type fault struct{ err error }

// Fail ends the query in progress with err.
func Fail(err error) { panic(fault{err}) }

// Check ends the query in progress unless ok. A file can be made to pass its checksums, so what it says is checked too.
func Check(ok bool) {
	if !ok {
		Fail(ErrInvalid)
	}
}

// Catch, when deferred, turns a fault into an error.
func Catch(err *error) {
	switch cause := recover().(type) {
	case nil:
	case fault:
		*err = cause.err
	default:
		panic(cause)
	}
}

// An ID tells a blob from every other.
type ID uint64

// NewID returns an ID that no blob has.
func NewID() ID { return ID(rand.Uint64()) }

func (id ID) checksum(chunk int64, content []byte) uint32 {
	var place [16]byte
	le.PutUint64(place[:], uint64(id))
	le.PutUint64(place[8:], uint64(chunk))
	return crc32.Update(crc32.Checksum(place[:], castagnoli), castagnoli, content)
}

// A Blob reads stored chunks. It is safe for concurrent use, and holds nothing that has to be closed.
type Blob struct {
	id     ID
	stored *io.SectionReader
	size   int64
	chunks []atomic.Pointer[[]byte]
}

// Open returns the blob that stored should hold. It reads nothing.
func Open(id ID, stored *io.SectionReader) *Blob {
	count := (stored.Size() + storedChunkSize - 1) / storedChunkSize
	return &Blob{id, stored, max(stored.Size()-count*crc32.Size, 0), make([]atomic.Pointer[[]byte], count)}
}

// StoredSize returns the size of the blob as it is stored.
func (b *Blob) StoredSize() int64 { return b.stored.Size() }

// Whole returns the content of a blob that was written without sections.
func (b *Blob) Whole() Section { return Section{b, 0, b.size} }

// Sections returns the sections of a blob that has count of them.
func (b *Blob) Sections(count int) []Section {
	ends := b.Whole().Bytes(b.size-8*int64(count), 8*count)
	sections, start := make([]Section, count), int64(0)
	for i := range sections {
		end := int64(le.Uint64(ends[8*i:]))
		sections[i], start = b.Whole().Slice(start, end-start), end
	}
	Check(start == b.size-8*int64(count)) // a blob that is cut between two chunks passes its checksums
	return sections
}

// CopyTo checks every chunk, and writes the blob as it is stored.
func (b *Blob) CopyTo(dst io.Writer) (err error) {
	defer Catch(&err)
	w := NewWriter(b.id, dst)
	for chunk := range b.chunks {
		w.Add(b.load(int64(chunk)))
	}
	_, err = w.Close()
	return err
}

// from returns the content from offset to the end of its chunk.
func (b *Blob) from(offset int64) []byte {
	slot := &b.chunks[offset/chunkSize]
	content := slot.Load()
	if content == nil {
		content = new(b.load(offset / chunkSize))
		cache.add(slot, content)
	}
	return (*content)[offset%chunkSize:]
}

func (b *Blob) load(chunk int64) []byte {
	start := chunk * storedChunkSize
	size := min(storedChunkSize, b.stored.Size()-start) - crc32.Size
	Check(size > 0)
	content, sum := make([]byte, size), make([]byte, crc32.Size) // apart, the two fill Go's size classes exactly
	b.readAt(content, start)
	b.readAt(sum, start+size)
	if b.id.checksum(chunk, content) != le.Uint32(sum) {
		Fail(fmt.Errorf("%w: bad checksum at offset %d", ErrInvalid, start))
	}
	return content
}

func (b *Blob) readAt(p []byte, offset int64) {
	if n, err := b.stored.ReadAt(p, offset); n < len(p) {
		Fail(fmt.Errorf("%w: reading at offset %d: %v", ErrInvalid, offset, err)) //nolint:errorlint // hides io.EOF
	}
}

var cache chunkCache

// A chunkCache drops the oldest chunks first. A hit costs it nothing, and a miss about a microsecond.
type chunkCache struct {
	mu    sync.Mutex
	slots []*atomic.Pointer[[]byte]
	size  int
}

func (c *chunkCache) add(slot *atomic.Pointer[[]byte], content *[]byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slot.CompareAndSwap(nil, content) {
		return
	}
	c.slots = append(c.slots, slot)
	c.size += len(*content) + chunkOverhead
	for c.size > cacheBudget {
		dropped := c.slots[0].Swap(nil)
		c.size -= len(*dropped) + chunkOverhead
		c.slots[0], c.slots = nil, c.slots[1:]
	}
}
