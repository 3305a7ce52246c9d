package value

import (
	"bytes"
	"math"
	"slices"
	"strconv"
)

// A Style says how a line shows strings and bytes.
type Style struct {
	Escape bool // write TAB, line feed and backslash as \t, \n and \\
	Hex    bool // write bytes as AppendHex does
}

// AppendLine appends the value as one line, without a line feed. The fields of a struct stand between TABs, null is \N,
// and a nested value is JSON.
func (v Value) AppendLine(dst []byte, style Style) []byte {
	if v.Kind() != Struct {
		return v.appendCell(dst, style)
	}
	separator := ""
	for _, field := range v.Fields() {
		dst, separator = field.appendCell(append(dst, separator...), style), "\t"
	}
	return dst
}

func (v Value) appendCell(dst []byte, style Style) []byte {
	switch {
	case v.Kind() == Null:
		return append(dst, `\N`...)
	case v.isNested():
		return v.AppendJSON(dst)
	case !v.isText():
		return v.appendNumber(dst)
	case style.Hex && v.Kind() != String:
		return AppendHex(dst, v.Bytes())
	case style.Escape:
		return lineEscapes.append(dst, v.Bytes())
	}
	return append(dst, v.Bytes()...)
}

// appendNumber prints a number or a boolean.
func (v Value) appendNumber(dst []byte) []byte {
	switch v.Kind() {
	case Bool:
		return strconv.AppendBool(dst, v.Bool())
	case Float32:
		return AppendFloat(dst, v.Float(), 32)
	case Float64:
		return AppendFloat(dst, v.Float(), 64)
	}
	return strconv.AppendInt(dst, v.Int(), 10)
}

// AppendHex appends bytes as BytesWritable.toString prints them: pairs of hex digits, with spaces between.
func AppendHex(dst, b []byte) []byte {
	if len(b) == 0 {
		return dst
	}
	const digits = "0123456789abcdef"
	dst = slices.Grow(dst, 3*len(b))
	for _, c := range b {
		dst = append(dst, digits[c>>4], digits[c&15], ' ')
	}
	return dst[:len(dst)-1]
}

// AppendFloat prints v as Double.toString or Float.toString do from Java 19 on.
func AppendFloat(dst []byte, v float64, bits int) []byte {
	switch size := math.Abs(v); {
	case math.IsNaN(v):
		return append(dst, "NaN"...)
	case math.IsInf(v, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(v, -1):
		return append(dst, "-Infinity"...)
	case size == 0 || 1e-3 <= size && size < 1e7:
		start := len(dst)
		dst = strconv.AppendFloat(dst, v, 'f', -1, bits)
		if bytes.IndexByte(dst[start:], '.') < 0 {
			dst = append(dst, ".0"...)
		}
		return dst
	}
	var buf [32]byte
	text := strconv.AppendFloat(buf[:0], v, 'e', -1, bits)
	if bytes.IndexByte(text, '.') < 0 {
		// Java computes at least two digits, so the smallest double is 4.9E-324 and not 5.0E-324.
		text = strconv.AppendFloat(buf[:0], v, 'e', 1, bits)
	}
	digits, exponent, _ := bytes.Cut(text, []byte("e"))
	dst = append(append(dst, digits...), 'E')
	if exponent[0] == '-' {
		dst = append(dst, '-')
	}
	return append(dst, bytes.TrimLeft(exponent, "+-0")...)
}
