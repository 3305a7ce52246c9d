package value

import (
	"encoding/base64"
	"math"
	"strings"
	"unicode/utf8"
)

// Base64Suffix ends the name of a JSON member whose strings are in base64.
const Base64Suffix = "_base64"

// AppendMember appends "name":value. So that a member keeps its type from record to record, bytes that are not UTF-8
// move the nearest member that holds them, a field or a map's entry, to its name plus _base64. All strings within a
// member that has moved are in base64. NaN and the infinities are strings.
func (v Value) AppendMember(dst []byte, name string) []byte {
	dst, _ = v.appendAfterName(appendName(dst, name))
	return dst
}

// AppendJSON appends the value alone. If it would have to move, it has no name to change, and becomes {"base64":...}.
func (v Value) AppendJSON(dst []byte) []byte {
	if out, ok := v.appendJSON(dst, false); ok {
		return out
	}
	dst, _ = v.appendJSON(append(dst, `{"base64":`...), true)
	return append(dst, '}')
}

// AppendEscaped appends the inside of a JSON string. text must be UTF-8. Unlike encoding/json, it does not allocate.
func AppendEscaped(dst, text []byte) []byte { return jsonEscapes.append(dst, text) }

var jsonEscapes = func() (e escapes) {
	const digits = "0123456789abcdef"
	for c := range ' ' {
		e[c] = `\u00` + string([]byte{digits[c>>4], digits[c&15]})
	}
	e['"'], e['\\'], e['\n'], e['\r'], e['\t'] = `\"`, `\\`, `\n`, `\r`, `\t`
	return e
}()

// appendName appends a name that is UTF-8, and leaves its quotes open for a suffix.
func appendName(dst []byte, name string) []byte { return AppendEscaped(append(dst, '"'), []byte(name)) }

// appendAfterName completes a member whose name is still open.
func (v Value) appendAfterName(dst []byte) (out []byte, moved bool) {
	if out, ok := v.appendJSON(append(dst, '"', ':'), false); ok {
		return out, false
	}
	out, _ = v.appendJSON(append(dst, Base64Suffix+`":`...), true)
	return out, true
}

// appendJSON reports false if the value can only be written encoded, with all its strings in base64.
func (v Value) appendJSON(dst []byte, encoded bool) ([]byte, bool) {
	switch v.Kind() {
	case Null:
		return append(dst, "null"...), true
	case String, Bytes, Opaque:
		dst, ok := v.appendText(append(dst, '"'), encoded)
		return append(dst, '"'), ok
	case List:
		return v.appendArray(dst, encoded)
	case Map, Struct:
		return v.appendObject(dst, encoded)
	case Float32, Float64:
		if math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0) {
			return append(v.appendNumber(append(dst, '"')), '"'), true
		}
	}
	return v.appendNumber(dst), true
}

// appendText appends the inside of a string.
func (v Value) appendText(dst []byte, encoded bool) ([]byte, bool) {
	switch {
	case encoded:
		return base64.StdEncoding.AppendEncode(dst, v.Bytes()), true
	case v.Kind() == Opaque || !utf8.Valid(v.Bytes()):
		return dst, false
	}
	return AppendEscaped(dst, v.Bytes()), true
}

func (v Value) appendArray(dst []byte, encoded bool) (_ []byte, ok bool) {
	dst = append(dst, '[')
	for rest := v.children(); len(rest) > 0; {
		var item Value
		item, rest = cut(rest)
		if dst, ok = item.appendJSON(dst, encoded); !ok {
			return dst, false
		}
		if len(rest) > 0 {
			dst = append(dst, ',')
		}
	}
	return append(dst, ']'), true
}

func (v Value) appendObject(dst []byte, encoded bool) (_ []byte, ok bool) {
	dst = append(dst, '{')
	anyMoved := false
	for rest := v.children(); len(rest) > 0; {
		var member Value
		if member, rest = cut(rest); v.Kind() == Struct {
			dst = appendName(dst, member.root().name)
		} else {
			if dst, ok = member.appendKey(append(dst, '"'), encoded); !ok {
				return dst, false
			}
			member, rest = cut(rest)
		}
		if encoded {
			dst, _ = member.appendJSON(append(dst, '"', ':'), true)
		} else {
			var moved bool
			dst, moved = member.appendAfterName(dst)
			anyMoved = anyMoved || moved
		}
		if len(rest) > 0 {
			dst = append(dst, ',')
		}
	}
	return append(dst, '}'), !anyMoved || !v.namesClash()
}

// appendKey appends a map's key as the inside of a string. A key that is not a string is spelled in JSON.
func (v Value) appendKey(dst []byte, encoded bool) ([]byte, bool) {
	switch {
	case v.isText():
		return v.appendText(dst, encoded)
	case v.Kind() == Null:
		return append(dst, "null"...), true
	case !v.isNested():
		return v.appendNumber(dst), true
	}
	text, ok := v.appendJSON(nil, encoded)
	return AppendEscaped(dst, text), ok
}

// namesClash reports whether one member's name is another's plus _base64, so that a move could hide one of them.
func (v Value) namesClash() bool {
	stems := map[string]bool{}
	for name := range v.names {
		if stem, ok := strings.CutSuffix(name, Base64Suffix); ok {
			stems[stem] = true
		}
	}
	if len(stems) == 0 {
		return false
	}
	for name := range v.names {
		if stems[name] {
			return true
		}
	}
	return false
}

// names yields the names of a Struct's fields, or a Map's keys.
func (v Value) names(yield func(string) bool) {
	for name := range v.Fields() {
		if !yield(name) {
			return
		}
	}
	for key := range v.Entries() {
		if !yield(string(key.Bytes())) {
			return
		}
	}
}
