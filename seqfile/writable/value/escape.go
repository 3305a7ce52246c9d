package value

import (
	"slices"
	"unicode/utf8"
)

var lineEscapes = escapes{'\t': `\t`, '\n': `\n`, '\\': `\\`}

// escapes holds the spelling of each byte that cannot stand for itself.
type escapes [256]string

func (e *escapes) append(dst, text []byte) []byte {
	copied := 0
	for i, c := range text {
		if escape := e[c]; escape != "" {
			dst, copied = append(append(dst, text[copied:i]...), escape...), i+1
		}
	}
	return append(dst, text[copied:]...)
}

var jsonEscapes = func() (e escapes) {
	const digits = "0123456789abcdef"
	for c := range ' ' {
		e[c] = `\u00` + string([]byte{digits[c>>4], digits[c&15]})
	}
	e['"'], e['\\'], e['\n'], e['\r'], e['\t'] = `\"`, `\\`, `\n`, `\r`, `\t`
	return e
}()

// What a byte asks of a JSON string that holds it.
const (
	needsEscape = 1 << iota
	needsCheck  // it is not ASCII
)

var jsonNeeds = func() (needs [256]uint8) {
	for c := range needs {
		if jsonEscapes[c] != "" {
			needs[c] = needsEscape
		} else if c >= utf8.RuneSelf {
			needs[c] = needsCheck
		}
	}
	return needs
}()

// AppendEscaped appends the inside of a JSON string, or reports false if text is not UTF-8. Unlike encoding/json, it
// does not allocate.
func AppendEscaped(dst, text []byte) ([]byte, bool) { return appendEscaped(dst, text) }

// appendEscaped copies while it looks, with no branch on the bytes, since most strings are short and need nothing.
func appendEscaped[T string | []byte](dst []byte, text T) ([]byte, bool) {
	start := len(dst)
	dst = slices.Grow(dst, len(text))[:start+len(text)]
	copied := dst[start:][:len(text)]
	var needs uint8
	for i := range copied {
		c := text[i]
		copied[i] = c
		needs |= jsonNeeds[c]
	}
	switch {
	case needs&needsCheck != 0 && !utf8.Valid(copied):
		return dst[:start], false
	case needs&needsEscape != 0:
		return jsonEscapes.append(dst[:start], []byte(text)), true
	}
	return dst, true
}
