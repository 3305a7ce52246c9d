package blob

import "encoding/binary"

// A Section is a range of a blob's content. Reading beyond it is a fault. The zero value is empty.
type Section struct {
	blob       *Blob
	start, end int64
}

// Size returns the number of bytes.
func (s Section) Size() int64 { return s.end - s.start }

// Slice returns size bytes from offset on.
func (s Section) Slice(offset, size int64) Section {
	Check(offset >= 0 && size >= 0 && size <= s.Size()-offset)
	return Section{s.blob, s.start + offset, s.start + offset + size}
}

// Bytes returns size bytes from offset on. They stay valid, and the caller must not change them.
func (s Section) Bytes(offset int64, size int) []byte {
	s = s.Slice(offset, int64(size))
	if size == 0 {
		return nil
	}
	if first := s.blob.from(s.start); len(first) >= size {
		return first[:size:size]
	}
	joined := make([]byte, 0, size)
	for len(joined) < size {
		next := s.blob.from(s.start + int64(len(joined)))
		joined = append(joined, next[:min(len(next), size-len(joined))]...)
	}
	return joined
}

// Rows returns the length of a table whose rows have a fixed size.
func (s Section) Rows(size int) int { return int(s.Size() / int64(size)) }

// Row returns row i of such a table.
func (s Section) Row(i, size int) []byte { return s.Bytes(int64(i)*int64(size), size) }

// Uint32 returns item i of an array of u32.
func (s Section) Uint32(i int) uint32 { return le.Uint32(s.Row(i, 4)) }

// Uint64 returns item i of an array of u64.
func (s Section) Uint64(i int) uint64 { return le.Uint64(s.Row(i, 8)) }

// Reader reads the section from offset on.
func (s Section) Reader(offset int64) Reader { return Reader{unread: s.Slice(offset, s.Size()-offset)} }

// A Reader consumes varints and strings. A copy moves on its own.
type Reader struct {
	ready  []byte // the rest of the chunk in hand
	unread Section
}

// Len returns the number of bytes that are left.
func (r *Reader) Len() int64 { return int64(len(r.ready)) + r.unread.Size() }

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if len(r.ready) == 0 {
		r.fill()
	}
	b := r.ready[0]
	r.ready = r.ready[1:]
	return b
}

func (r *Reader) fill() {
	Check(r.unread.Size() > 0)
	chunk := r.unread.blob.from(r.unread.start)
	r.ready = chunk[:min(int64(len(chunk)), r.unread.Size())]
	r.unread.start += int64(len(r.ready))
}

// Uvarint reads an unsigned varint.
func (r *Reader) Uvarint() (value uint64) {
	if value, size := binary.Uvarint(r.ready); size > 0 {
		r.ready = r.ready[size:]
		return value
	}
	for shift := 0; ; shift += 7 { // it straddles two chunks
		Check(shift < 64)
		b := r.Byte()
		value |= uint64(b&0x7f) << shift
		if b < 0x80 {
			return value
		}
	}
}

// Varint reads a signed varint.
func (r *Reader) Varint() int64 {
	zigzag := r.Uvarint()
	return int64(zigzag>>1) ^ -int64(zigzag&1)
}

// Count reads the number of items that follow, each of at least a byte.
func (r *Reader) Count() int {
	count := r.Uvarint()
	Check(count <= uint64(r.Len()))
	return int(count)
}

// Section passes over size bytes, and returns them unread.
func (r *Reader) Section(size int64) Section {
	rest := Section{r.unread.blob, r.unread.start - int64(len(r.ready)), r.unread.end}
	taken := rest.Slice(0, size)
	if size <= int64(len(r.ready)) {
		r.ready = r.ready[size:]
	} else {
		*r = rest.Reader(size)
	}
	return taken
}

// Bytes reads a uvarint size and that many bytes, which the caller must not change.
func (r *Reader) Bytes() []byte {
	size := r.Count()
	if size > len(r.ready) {
		return r.Section(int64(size)).Bytes(0, size)
	}
	taken := r.ready[:size:size]
	r.ready = r.ready[size:]
	return taken
}
