package writable

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"unicode/utf16"
	"unicode/utf8"
)

// appendFromJavaUTF appends the body of a UTF8 or writeUTF string as standard UTF-8. Only NUL and surrogate pairs are
// spelled differently; every other byte passes through, so that a malformed string loses nothing.
func appendFromJavaUTF(dst, body []byte) []byte {
	copied := 0
	for i := 0; i < len(body); i++ {
		switch rest := body[i:]; {
		case rest[0] == 0xc0 && len(rest) >= 2 && rest[1] == 0x80:
			dst = append(append(dst, body[copied:i]...), 0)
			copied = i + 2
		case rest[0] == 0xed && len(rest) >= 6:
			if r := utf16.DecodeRune(surrogate(rest), surrogate(rest[3:])); r != utf8.RuneError {
				dst = utf8.AppendRune(append(dst, body[copied:i]...), r)
				copied = i + 6
				i += 5
			}
		}
	}
	return append(dst, body[copied:]...)
}

// surrogate decodes the three bytes of a UTF-16 unit from U+D000 to U+DFFF, and gives 0 for any others.
func surrogate(b []byte) rune {
	if b[0] != 0xed || b[1]&0xc0 != 0x80 || b[2]&0xc0 != 0x80 {
		return 0
	}
	return 0xd000 | rune(b[1]&0x3f)<<6 | rune(b[2]&0x3f)
}

// appendJavaUTF serializes s as a UTF8 or as writeUTF does.
func (f form) appendJavaUTF(dst []byte, s string) ([]byte, error) {
	if !utf8.ValidString(s) {
		return nil, errors.New("the text is not valid UTF-8")
	}
	start := len(dst)
	dst = append(dst, 0, 0)
	for _, r := range s {
		switch {
		case r == 0 && f == formJavaUTF:
			dst = append(dst, 0xc0, 0x80)
		case r > 0xffff:
			high, low := utf16.EncodeRune(r)
			dst = appendSurrogate(appendSurrogate(dst, high), low)
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	size := len(dst) - start - 2
	if size > math.MaxUint16 {
		return nil, fmt.Errorf("%d bytes are too many for utf, which holds %d: use text", size, math.MaxUint16)
	}
	binary.BigEndian.PutUint16(dst[start:], uint16(size))
	return dst, nil
}

func appendSurrogate(dst []byte, unit rune) []byte {
	return append(dst, 0xed, 0x80|byte(unit>>6)&0x3f, 0x80|byte(unit)&0x3f)
}
