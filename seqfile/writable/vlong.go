package writable

import "math/bits"

// A vint or vlong from -112 to 127 is its own single byte. Any other starts with a byte that gives its sign and width,
// followed by that many big-endian bytes; those of a negative number are inverted.
const (
	positiveBase = -112 // a first byte n below this announces a positive number of n bytes
	negativeBase = -120 // a first byte n below this announces a negative number of n bytes
)

// ReadVLong decodes the vint or vlong at the start of b and returns it with its size, which is 0 if b is too short.
func ReadVLong(b []byte) (v int64, n int) {
	// A call would cost more than the whole inlining budget has left, so the long form is decoded here too.
	if len(b) == 0 {
		return
	}
	if int8(b[0]) >= positiveBase {
		return int64(int8(b[0])), 1
	}
	n = 9 - int(b[0]&7)
	if n > len(b) {
		return 0, 0
	}
	for _, c := range b[1:n] {
		v = v<<8 | int64(c)
	}
	if int8(b[0]) < negativeBase {
		v = ^v
	}
	return
}

// AppendVLong appends v as a vlong, which is also its encoding as a vint.
func AppendVLong(dst []byte, v int64) []byte {
	width := VLongSize(v) - 1
	if width == 0 {
		return append(dst, byte(v))
	}
	base := positiveBase
	if v < 0 {
		base, v = negativeBase, ^v
	}
	dst = append(dst, byte(base-width))
	for shift := 8 * (width - 1); shift >= 0; shift -= 8 {
		dst = append(dst, byte(v>>shift))
	}
	return dst
}

// VLongSize returns the number of bytes that AppendVLong writes for v.
func VLongSize(v int64) int {
	if positiveBase <= v && v <= 127 {
		return 1
	}
	return 1 + (bits.Len64(uint64(max(v, ^v)))+7)/8
}
