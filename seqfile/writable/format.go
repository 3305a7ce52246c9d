package writable

import (
	"encoding/base64"
	"io"
	"unicode/utf8"
)

// A Format is one of the ways to print a value.
type Format uint8

// The formats of AppendRaw, AppendJava and AppendJSON.
const (
	Raw Format = iota
	Java
	JSON
)

// pieceSize is how much content Write prints at a time. As a multiple of three, it needs no base64 padding.
const pieceSize = 3 << 15

// Append appends a value in the given format.
func (t *Type) Append(dst []byte, format Format, serialized []byte) ([]byte, error) {
	switch format {
	case Raw:
		return t.AppendRaw(dst, serialized)
	case Java:
		return t.AppendJava(dst, serialized)
	}
	return t.AppendJSON(dst, serialized)
}

// Write writes what Append would append. For a Verbatim type it needs little memory, however large the value is.
func (t *Type) Write(w io.Writer, format Format, serialized []byte) error {
	if !t.Verbatim() || len(serialized) <= pieceSize {
		text, err := t.Append(nil, format, serialized)
		if err == nil {
			_, err = w.Write(text)
		}
		return err
	}
	content, err := t.Content(serialized)
	if err != nil {
		return err
	}
	switch {
	case format == Raw || format == Java && t.form == formText:
		_, err := w.Write(content)
		return err
	case format == Java:
		return pieces{separator: " ", print: appendSpacedHex}.write(w, content)
	case t.form != formOpaque && utf8.Valid(content):
		return pieces{opening: `"`, closing: `"`, print: appendEscaped, wholeRunes: true}.write(w, content)
	}
	encoded := pieces{opening: "{" + base64Opening, closing: base64Closing, print: base64.StdEncoding.AppendEncode}
	return encoded.write(w, content)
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
