package writable

import (
	"encoding/binary"
	"math"
)

func (f form) isInteger() bool { return formByte <= f && f <= formVLong }
func (f form) isFloat() bool   { return f == formFloat || f == formDouble }

// bits returns the width of a number form's values.
func (f form) bits() int {
	switch f {
	case formVInt:
		return 32
	case formVLong:
		return 64
	}
	return 8 * widths[f]
}

// integer decodes the body of an integer form.
func (f form) integer(body []byte) int64 {
	if f == formVInt || f == formVLong {
		v, _ := ReadVLong(body)
		return v
	}
	v := int64(int8(body[0]))
	for _, c := range body[1:] {
		v = v<<8 | int64(c)
	}
	return v
}

// float decodes the body of a float form.
func (f form) float(body []byte) float64 {
	if f == formFloat {
		return float64(math.Float32frombits(binary.BigEndian.Uint32(body)))
	}
	return math.Float64frombits(binary.BigEndian.Uint64(body))
}

// appendInteger serializes v, which must fit the form.
func (f form) appendInteger(dst []byte, v int64) []byte {
	if f == formVInt || f == formVLong {
		return AppendVLong(dst, v)
	}
	for shift := f.bits() - 8; shift >= 0; shift -= 8 {
		dst = append(dst, byte(v>>shift))
	}
	return dst
}

// appendFloat serializes v.
func (f form) appendFloat(dst []byte, v float64) []byte {
	v = oneNaN(v)
	if f == formFloat {
		return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(v)))
	}
	return binary.BigEndian.AppendUint64(dst, math.Float64bits(v))
}

// oneNaN replaces every NaN by the one that Java writes.
func oneNaN(v float64) float64 {
	if math.IsNaN(v) {
		return math.Float64frombits(0x7ff8 << 48)
	}
	return v
}
