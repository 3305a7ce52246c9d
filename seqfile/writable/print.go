package writable

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"strconv"
	"unicode/utf8"

	"seqfs/seqfile/writable/value"
)

// A Format is one of the ways to print a value.
type Format uint8

// The formats of AppendRaw, AppendJava and AppendFile.
const (
	Raw Format = iota
	Java
	File
)

// AppendRaw appends a value as a line of the tree shows it: strings and opaque classes as their bytes, NullWritable as
// nothing, Hadoop's other classes as Java prints them, and the rest as [value.Value.AppendLine] does, with escapes in
// fields.
func (t *Type) AppendRaw(dst, serialized []byte) ([]byte, error) {
	return t.Append(dst, Raw, serialized)
}

// AppendFile appends a value as the content of a file: as AppendRaw does, but with no escapes, and null as nothing.
func (t *Type) AppendFile(dst, serialized []byte) ([]byte, error) {
	return t.Append(dst, File, serialized)
}

// AppendJava appends one of Hadoop's classes as its toString method prints it, except that invalid UTF-8 passes
// through, floats have their shortest digits, and containers list their content in stored order. An opaque class and a
// schema's bytes print as hex, and the rest as in AppendRaw.
func (t *Type) AppendJava(dst, serialized []byte) ([]byte, error) {
	return t.Append(dst, Java, serialized)
}

// Append appends a value in the given format. After an error it returns dst as it was, as all Append methods do.
func (t *Type) Append(dst []byte, format Format, serialized []byte) ([]byte, error) {
	switch {
	case t.decode != nil:
		return t.appendDecoded(dst, format, serialized)
	case t.Verbatim():
		content, err := t.Content(serialized)
		if err != nil || format != Java {
			return append(dst, content...), err
		}
		return t.form.appendJava(dst, content), nil
	}
	body, err := t.body(serialized)
	if err != nil {
		return dst, err
	}
	return t.form.appendJava(dst, body), nil
}

func (t *Type) appendDecoded(dst []byte, format Format, serialized []byte) ([]byte, error) {
	err := t.Visit(serialized, func(v value.Value) (err error) {
		dst, err = t.appendLine(dst, format, v)
		return err
	})
	return dst, err
}

func (t *Type) appendLine(dst []byte, format Format, v value.Value) ([]byte, error) {
	field := cmp.Or(t.field, t.defaultField)
	if field == "" && t.toString != nil && (format == Java || t.form.container() && v.Kind() != value.Opaque) {
		return t.toString(dst, v), nil
	}
	v, err := selectField(v, field)
	if err != nil || format == File && v.Kind() == value.Null {
		return dst, err
	}
	isField := !t.plain || field != "" || v.Kind() == value.Struct
	return v.AppendLine(dst, value.Style{Escape: format != File && isField, Hex: format == Java && t.schema}), nil
}

func (f form) appendJava(dst, body []byte) []byte {
	switch f {
	case formText:
		return append(dst, body...)
	case formOpaque, formRest, formBytes:
		return value.AppendHex(dst, body)
	case formNull:
		return append(dst, "(null)"...)
	case formUTF8, formJavaUTF:
		return appendFromJavaUTF(dst, body)
	case formFloat, formDouble:
		return value.AppendFloat(dst, f.float(body), f.bits())
	case formBoolean:
		return strconv.AppendBool(dst, body[0] != 0)
	case formChar:
		return utf8.AppendRune(dst, rune(binary.BigEndian.Uint16(body)))
	case formMD5:
		return hex.AppendEncode(dst, body)
	}
	return strconv.AppendInt(dst, f.integer(body), 10)
}
