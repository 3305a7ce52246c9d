package writable

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"
	"strconv"
	"unicode/utf8"
)

// AppendRaw appends a value as the tree shows it: strings and opaque classes as their bytes, NullWritable as nothing,
// a schema as TAB-separated fields with \t, \n and \\ escaped, and the rest as Java prints them.
// After an error it returns dst as it was.
func (t *Type) AppendRaw(dst, serialized []byte) ([]byte, error) {
	if t.Verbatim() {
		content, err := t.Content(serialized)
		return append(dst, content...), err
	}
	return t.print(dst, serialized, form.appendRaw)
}

// AppendFile appends a value as the content of a file: as AppendRaw does, but with no escapes.
func (t *Type) AppendFile(dst, serialized []byte) ([]byte, error) {
	if t.form != formSchema {
		return t.AppendRaw(dst, serialized)
	}
	out := dst
	err := t.eachField(serialized, func(i int, body []byte) { out = append(t.fields[i].form.appendRaw(out, body), '\t') })
	if err != nil {
		return dst, err
	}
	return out[:len(out)-1], nil
}

// AppendJava appends a value as its Java toString method prints it, except that invalid UTF-8 passes through, floats
// have their shortest digits, containers list their content in stored order, and an opaque class prints as hex.
// After an error it returns dst as it was.
func (t *Type) AppendJava(dst, serialized []byte) ([]byte, error) {
	if t.form == formText || t.form == formOpaque {
		content, err := t.Content(serialized)
		return t.form.appendJava(dst, content), err
	}
	return t.print(dst, serialized, form.appendJava)
}

// A style prints the body of a scalar, or the whole of an opaque value.
type style func(f form, dst, body []byte) []byte

func (t *Type) print(dst, serialized []byte, scalar style) ([]byte, error) {
	switch {
	case t.form == formSchema:
		return t.appendFields(dst, serialized, scalar)
	case t.form.container():
		out, err := t.form.appendContainer(dst, serialized)
		if errors.Is(err, errUndecodable) {
			return scalar(formOpaque, dst, serialized), nil
		}
		return out, t.named(err)
	}
	body, err := t.body(serialized)
	if err != nil {
		return dst, err
	}
	return scalar(t.form, dst, body), nil
}

func (f form) appendRaw(dst, body []byte) []byte {
	if f <= formBytes {
		return append(dst, body...)
	}
	return f.appendJava(dst, body)
}

func (f form) appendJava(dst, body []byte) []byte {
	switch f {
	case formText:
		return append(dst, body...)
	case formOpaque, formBytes:
		return appendSpacedHex(dst, body)
	case formNull:
		return append(dst, "(null)"...)
	case formUTF8, formJavaUTF:
		return appendFromJavaUTF(dst, body)
	case formFloat, formDouble:
		return appendJavaFloat(dst, f.float(body), f.bits())
	case formBoolean:
		return strconv.AppendBool(dst, body[0] != 0)
	case formChar:
		return utf8.AppendRune(dst, rune(binary.BigEndian.Uint16(body)))
	case formMD5:
		return hex.AppendEncode(dst, body)
	}
	return strconv.AppendInt(dst, f.integer(body), 10)
}

func appendSpacedHex(dst, b []byte) []byte {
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
