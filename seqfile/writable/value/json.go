package value

import (
	"encoding/base64"
	"math"
	"strconv"
	"strings"
)

// Base64Suffix ends the name of a JSON member whose strings are in base64.
const Base64Suffix = "_base64"

// A textMode says how JSON shows strings and bytes.
type textMode uint8

const (
	checked textMode = iota // as they are, if they are UTF-8
	encoded                 // in base64
	loose                   // as they are
)

// AppendMember appends "name":value. So that a member keeps its type from record to record, bytes that are not UTF-8
// move the nearest member that holds them, a field or a map's entry, to its name plus _base64. All strings within a
// member that has moved are in base64. NaN and the infinities are strings.
func (v Value) AppendMember(dst []byte, name string) []byte {
	dst = appendName(dst, name)
	if out, ok := v.appendJSON(append(dst, '"', ':'), checked); ok {
		return out
	}
	return v.appendMoved(dst)
}

// AppendJSON appends the value alone. If it would have to move, it has no name to change, and becomes {"base64":...}.
func (v Value) AppendJSON(dst []byte) []byte {
	if out, ok := v.appendJSON(dst, checked); ok {
		return out
	}
	dst, _ = v.appendJSON(append(dst, `{"base64":`...), encoded)
	return append(dst, '}')
}

// AppendLooseJSON appends the value with every member under its own name, and bytes as they are. So it suits a search,
// but may not be UTF-8.
func (v Value) AppendLooseJSON(dst []byte) []byte {
	dst, _ = v.appendJSON(dst, loose)
	return dst
}

// appendName appends a name that is UTF-8, and leaves its quotes open for a suffix.
func appendName(dst []byte, name string) []byte {
	dst, _ = appendEscaped(append(dst, '"'), name)
	return dst
}

// appendMoved completes a member whose name is still open.
func (v Value) appendMoved(dst []byte) []byte {
	dst, _ = v.appendJSON(append(dst, Base64Suffix+`":`...), encoded)
	return dst
}

// appendJSON reports false if the value fails the check.
func (v Value) appendJSON(dst []byte, mode textMode) ([]byte, bool) {
	switch n := v.root(); n.kind {
	case Null:
		return append(dst, "null"...), true
	case Int:
		return strconv.AppendInt(dst, int64(n.number), 10), true
	case String, Bytes, Opaque:
		dst, ok := n.appendText(append(dst, '"'), mode)
		return append(dst, '"'), ok
	case List:
		return v.appendArray(dst, mode)
	case Map, Struct:
		return v.appendObject(dst, mode)
	case Float32, Float64:
		if math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0) {
			return append(v.appendNumber(append(dst, '"')), '"'), true
		}
	}
	return v.appendNumber(dst), true
}

// appendText appends the inside of a string.
func (n *node) appendText(dst []byte, mode textMode) ([]byte, bool) {
	switch {
	case mode == loose:
		return jsonEscapes.append(dst, n.data), true
	case mode == encoded:
		return base64.StdEncoding.AppendEncode(dst, n.data), true
	case n.kind == Opaque:
		return dst, false
	}
	return AppendEscaped(dst, n.data)
}

func (v Value) appendArray(dst []byte, mode textMode) (_ []byte, ok bool) {
	dst = append(dst, '[')
	for rest := v.children(); len(rest) > 0; {
		var item Value
		item, rest = cut(rest)
		if dst, ok = item.appendJSON(dst, mode); !ok {
			return dst, false
		}
		if len(rest) > 0 {
			dst = append(dst, ',')
		}
	}
	return append(dst, ']'), true
}

func (v Value) appendObject(dst []byte, mode textMode) (_ []byte, ok bool) {
	dst = append(dst, '{')
	isStruct, anyMoved := v.Kind() == Struct, false
	for rest := v.children(); len(rest) > 0; {
		var member Value
		if member, rest = cut(rest); isStruct {
			dst = appendName(dst, member.nodes[0].name)
		} else {
			if dst, ok = member.appendKey(append(dst, '"'), mode); !ok {
				return dst, false
			}
			member, rest = cut(rest)
		}
		nameEnd := len(dst)
		if dst, ok = member.appendJSON(append(dst, '"', ':'), mode); !ok {
			dst, anyMoved = member.appendMoved(dst[:nameEnd]), true
		}
		if len(rest) > 0 {
			dst = append(dst, ',')
		}
	}
	return append(dst, '}'), !anyMoved || !v.namesClash()
}

// appendKey appends a map's key as the inside of a string. A key that is not a string is spelled in JSON.
func (v Value) appendKey(dst []byte, mode textMode) ([]byte, bool) {
	switch {
	case v.isText():
		return v.root().appendText(dst, mode)
	case v.Kind() == Null:
		return append(dst, "null"...), true
	case !v.isNested():
		return v.appendNumber(dst), true
	}
	text, ok := v.appendJSON(nil, mode)
	dst, _ = AppendEscaped(dst, text)
	return dst, ok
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
