package writable

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"math"
	"unicode/utf8"
)

// AppendJSON appends a value as JSON, losing none of its content. After an error it returns dst as it was.
//
//	NullWritable        null
//	booleans, numbers   true, 12, 1.5; "NaN", "Infinity" and "-Infinity" are strings
//	strings and bytes   as AppendJSONString writes them
//	MD5Hash             a string of hex digits
//	a schema            an object with a member for each field
//	containers          {"text": as AppendJava prints it, "base64": the serialized bytes}
//	an opaque class     {"base64": the serialized bytes}
func (t *Type) AppendJSON(dst, serialized []byte) ([]byte, error) {
	switch {
	case t.form == formOpaque:
		return appendBase64Member(append(dst, '{'), serialized), nil
	case t.form == formSchema:
		out := append(dst, '{')
		err := t.eachField(serialized, func(i int, body []byte) {
			out = append(t.fields[i].form.appendJSON(append(out, t.fields[i].jsonKey...), body), ',')
		})
		if err != nil {
			return dst, err
		}
		return append(out[:len(out)-1], '}'), nil
	case t.form.container():
		text, err := t.AppendJava(nil, serialized)
		if err != nil {
			return dst, err
		}
		dst = appendQuoted(append(dst, `{"text":`...), bytes.ToValidUTF8(text, []byte("\ufffd")))
		return appendBase64Member(append(dst, ','), serialized), nil
	}
	return t.print(dst, serialized, form.appendJSON)
}

// AppendJSONString appends b as a JSON string. Bytes that are not UTF-8 cannot be one, and become {"base64": ...}.
func AppendJSONString(dst, b []byte) []byte {
	if !utf8.Valid(b) {
		return appendBase64Member(append(dst, '{'), b)
	}
	return appendQuoted(dst, b)
}

func (f form) appendJSON(dst, body []byte) []byte {
	switch {
	case f == formNull:
		return append(dst, "null"...)
	case f == formText || f == formBytes:
		return AppendJSONString(dst, body)
	case f == formUTF8 || f == formJavaUTF:
		return AppendJSONString(dst, appendFromJavaUTF(nil, body))
	case f == formMD5, f.isFloat() && (math.IsNaN(f.float(body)) || math.IsInf(f.float(body), 0)):
		return append(f.appendJava(append(dst, '"'), body), '"')
	}
	return f.appendJava(dst, body)
}

func appendQuoted(dst, text []byte) []byte {
	return append(appendEscaped(append(dst, '"'), text), '"')
}

// jsonEscapes holds the escape of each byte that needs one.
var jsonEscapes = func() (escapes [256]string) {
	for c := range byte(' ') {
		escapes[c] = fmt.Sprintf(`\u%04x`, c)
	}
	escapes['"'], escapes['\\'], escapes['\n'], escapes['\r'], escapes['\t'] = `\"`, `\\`, `\n`, `\r`, `\t`
	return escapes
}()

// appendEscaped appends the inside of a JSON string. text must be UTF-8. Unlike encoding/json, it does not allocate.
func appendEscaped(dst, text []byte) []byte {
	copied := 0
	for i, c := range text {
		if escape := jsonEscapes[c]; escape != "" {
			dst, copied = append(append(dst, text[copied:i]...), escape...), i+1
		}
	}
	return append(dst, text[copied:]...)
}

const base64Opening, base64Closing = `"base64":"`, `"}`

// appendBase64Member appends the last member of an object, and closes the object.
func appendBase64Member(dst, b []byte) []byte {
	return append(base64.StdEncoding.AppendEncode(append(dst, base64Opening...), b), base64Closing...)
}
