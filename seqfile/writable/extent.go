package writable

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"seqfs/seqfile/writable/value"
)

var (
	errShort       = errors.New("the bytes end too soon")
	errNotVerbatim = errors.New("writable: the type has no verbatim content")
)

// widths holds the size of each fixed-width form.
var widths = [...]int{
	formNull: 0, formBoolean: 1, formByte: 1, formShort: 2, formChar: 2,
	formInt: 4, formFloat: 4, formLong: 8, formDouble: 8, formMD5: 16,
}

// AppendText appends content as a serialized Text.
func AppendText(dst, content []byte) []byte {
	return append(AppendVLong(dst, int64(len(content))), content...)
}

// AppendBytes appends content as a serialized BytesWritable.
func AppendBytes(dst, content []byte) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(content))), content...)
}

// Content returns the part of serialized that AppendRaw would append, for a Verbatim type. It fails if the length
// prefix disagrees with the bytes that follow it.
func (t *Type) Content(serialized []byte) ([]byte, error) {
	size := len(serialized)
	switch {
	case t.form == formText && size > 0 && int(int8(serialized[0])) == size-1:
		return serialized[1:], nil
	case t.form == formBytes && size >= 4 && int(int32(binary.BigEndian.Uint32(serialized))) == size-4:
		return serialized[4:], nil
	case t.form <= formRest:
		return serialized, nil
	case !t.Verbatim():
		return nil, errNotVerbatim
	}
	return t.body(serialized)
}

// ContentSize returns the length of the Content of a Verbatim type from its serialized size alone. It reports false if
// no value of the type has that size.
func (t *Type) ContentSize(serializedSize int) (int, bool) {
	switch t.form {
	case formText:
		for prefix := 1; prefix <= min(5, serializedSize); prefix++ {
			if size := serializedSize - prefix; VLongSize(int64(size)) == prefix {
				return size, true
			}
		}
	case formBytes:
		return max(serializedSize-4, 0), serializedSize >= 4
	case formNull:
		return 0, serializedSize == 0
	case formOpaque, formRest:
		return serializedSize, serializedSize >= 0
	}
	return 0, false
}

// SerializedSize returns the whole size of the Text or Binary value that starts with head, which needs at most nine
// bytes. It reports false for other types and for a length prefix that is incomplete or impossible.
func (t *Type) SerializedSize(head []byte) (int, bool) {
	if t.form != formText && t.form != formBytes {
		return 0, false
	}
	prefix, size, err := t.form.extent(head)
	return prefix + size, err == nil
}

// Check tests the structure of a serialized value: length prefixes agree, widths are right and nothing is left over.
// Every value of an opaque class passes.
func (t *Type) Check(serialized []byte) (err error) {
	switch {
	case t.Verbatim():
		_, err = t.Content(serialized)
	case t.decode != nil:
		err = t.Visit(serialized, func(value.Value) error { return nil })
	default:
		_, err = t.body(serialized)
	}
	return err
}

// body returns a scalar without its length prefix. The scalar must fill serialized.
func (t *Type) body(serialized []byte) ([]byte, error) {
	body, rest, err := t.form.cut(serialized)
	if err == nil && len(rest) > 0 {
		err = fmt.Errorf("it takes %d of the record's %d bytes", len(serialized)-len(rest), len(serialized))
	}
	if err != nil {
		return nil, t.named(err)
	}
	return body, nil
}

// cut splits b after its first scalar, and drops the scalar's length prefix.
func (f form) cut(b []byte) (body, rest []byte, err error) {
	prefix, size, err := f.extent(b)
	switch {
	case err != nil:
		return nil, nil, err
	case size <= len(b)-prefix:
		return b[prefix : prefix+size], b[prefix+size:], nil
	case prefix > 0:
		return nil, nil, fmt.Errorf("its length prefix says %d bytes, but %d follow", size, len(b)-prefix)
	}
	return nil, nil, fmt.Errorf("it needs %d bytes, but has %d", size, len(b))
}

// extent returns the sizes of the length prefix and of the body of the scalar that starts b.
func (f form) extent(b []byte) (prefix, size int, err error) {
	var length int64
	switch f {
	case formOpaque, formRest:
		return 0, len(b), nil
	case formVInt, formVLong:
		v, n := ReadVLong(b)
		if n == 0 {
			return 0, 0, errShort
		}
		if f == formVInt && v != int64(int32(v)) {
			return 0, 0, fmt.Errorf("%d is too large for a vint", v)
		}
		return 0, n, nil
	case formText:
		// A padded prefix is refused because ContentSize could not see it.
		if length, prefix = ReadVLong(b); prefix > VLongSize(length) {
			return 0, 0, errors.New("its length prefix is malformed")
		}
	case formBytes:
		if len(b) >= 4 {
			length, prefix = int64(int32(binary.BigEndian.Uint32(b))), 4
		}
	case formUTF8, formJavaUTF:
		if len(b) >= 2 {
			length, prefix = int64(binary.BigEndian.Uint16(b)), 2
		}
	default:
		return 0, widths[f], nil
	}
	if prefix == 0 {
		return 0, 0, errShort
	}
	if length < 0 || length > math.MaxInt32-int64(prefix) {
		return 0, 0, fmt.Errorf("its length prefix says %d bytes", length)
	}
	return prefix, int(length), nil
}
