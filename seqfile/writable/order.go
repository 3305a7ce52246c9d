package writable

import (
	"encoding/binary"
	"math"
)

// AppendSortKey appends bytes that compare, bytewise, as Hadoop compares the value with others of its class. It reports
// false if the class has no known order or the value is malformed.
func (t *Type) AppendSortKey(dst, serialized []byte) ([]byte, bool) {
	if t.form <= formRest || t.decode != nil {
		return dst, false
	}
	body, err := t.body(serialized)
	if err != nil {
		return dst, false
	}
	const signBit = 1 << 63
	switch {
	case t.form.isInteger():
		return binary.BigEndian.AppendUint64(dst, uint64(t.form.integer(body))^signBit), true
	case t.form.isFloat():
		// This puts -0.0 before 0.0 and NaN last, as Double.compare does.
		bits := math.Float64bits(oneNaN(t.form.float(body)))
		if bits&signBit != 0 {
			return binary.BigEndian.AppendUint64(dst, ^bits), true
		}
		return binary.BigEndian.AppendUint64(dst, bits|signBit), true
	}
	return append(dst, body...), true
}
