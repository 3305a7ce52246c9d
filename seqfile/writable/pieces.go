package writable

import (
	"encoding/base64"
	"io"
	"unicode/utf8"

	"seqfs/seqfile/writable/value"
)

// pieceSize is how much content is printed at a time. As a multiple of three, it needs no base64 padding.
const pieceSize = 3 << 15

// Write writes what Append would append. The type must be Verbatim. It needs little memory, however large the value is.
func (t *Type) Write(w io.Writer, format Format, serialized []byte) error {
	content, err := t.Content(serialized)
	switch {
	case err != nil:
		return err
	case format == Java && t.form != formText:
		return pieces{separator: " ", print: value.AppendHex}.write(w, content)
	}
	_, err = w.Write(content)
	return err
}

// WriteMember is to AppendMember as Write is to Append.
func (t *Type) WriteMember(w io.Writer, name string, serialized []byte) error {
	content, err := t.Content(serialized)
	if err != nil {
		return err
	}
	escape := func(dst, piece []byte) []byte {
		dst, _ = value.AppendEscaped(dst, piece)
		return dst
	}
	member := pieces{opening: `"` + name + `":"`, closing: `"`, print: escape, wholeRunes: true}
	if t.form == formOpaque || !utf8.Valid(content) {
		member.opening = `"` + name + value.Base64Suffix + `":"`
		member.print, member.wholeRunes = base64.StdEncoding.AppendEncode, false
	}
	return member.write(w, content)
}

// pieces says how to print content bit by bit.
type pieces struct {
	opening, separator, closing string
	print                       func(dst, piece []byte) []byte
	wholeRunes                  bool
}

func (p pieces) write(w io.Writer, content []byte) error {
	text := []byte(p.opening)
	for len(content) > pieceSize {
		n := pieceSize
		for p.wholeRunes && !utf8.RuneStart(content[n]) {
			n--
		}
		text = append(p.print(text, content[:n]), p.separator...)
		if _, err := w.Write(text); err != nil {
			return err
		}
		text, content = text[:0], content[n:]
	}
	_, err := w.Write(append(p.print(text, content), p.closing...))
	return err
}
