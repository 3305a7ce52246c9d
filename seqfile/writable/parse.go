package writable

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Parse appends the serialized form of a value given as text: one field, or one for each of a schema's (see
// [ParseColumns]). Strings,
// bytes and opaque classes are taken as they are; numbers and booleans may have spaces around them.
// After an error it returns dst as it was.
func (t *Type) Parse(dst []byte, fields ...string) ([]byte, error) {
	if want := max(len(t.columns), 1); len(fields) != want {
		return dst, fmt.Errorf("got %d fields, want %d", len(fields), want)
	}
	if t.columns == nil {
		out, err := t.form.parse(dst, fields[0])
		if err != nil {
			return dst, err
		}
		return out, nil
	}
	out := dst
	for i, text := range fields {
		var err error
		if out, err = t.columns[i].form.parse(out, text); err != nil {
			return dst, fmt.Errorf("field %q (%s): %w", t.columns[i].Name, t.columns[i].Type, err)
		}
	}
	return out, nil
}

func (f form) parse(dst []byte, text string) ([]byte, error) {
	switch {
	case len(text) > math.MaxInt32:
		return nil, errors.New("a value must be under 2 GiB")
	case f <= formRest:
		return append(dst, text...), nil
	case f == formText:
		return AppendText(dst, []byte(text)), nil
	case f == formBytes:
		return AppendBytes(dst, []byte(text)), nil
	case f == formUTF8 || f == formJavaUTF:
		return f.appendJavaUTF(dst, text)
	case f.isInteger():
		return f.parseInteger(dst, strings.TrimSpace(text))
	case f.isFloat():
		return f.parseFloat(dst, strings.TrimSpace(text))
	case f == formBoolean:
		v, err := strconv.ParseBool(strings.TrimSpace(text))
		if err != nil {
			return nil, fmt.Errorf("%.40q is not true or false", text)
		}
		if v {
			return append(dst, 1), nil
		}
		return append(dst, 0), nil
	case f == formMD5:
		out, err := hex.AppendDecode(dst, []byte(text))
		if err != nil || len(out)-len(dst) != widths[f] {
			return nil, fmt.Errorf("%.40q is not 32 hex digits", text)
		}
		return out, nil
	case f == formNull && text == "":
		return dst, nil
	}
	return nil, fmt.Errorf("%.40q cannot be read as a value of this class", text)
}

func (f form) parseInteger(dst []byte, text string) ([]byte, error) {
	v, err := strconv.ParseInt(text, 10, f.bits())
	switch {
	case errors.Is(err, strconv.ErrRange):
		lowest := int64(-1) << (f.bits() - 1)
		return nil, fmt.Errorf("%.40q is outside the range %d to %d", text, lowest, ^lowest)
	case err != nil:
		return nil, fmt.Errorf("%.40q is not a whole number", text)
	}
	return f.appendInteger(dst, v), nil
}

func (f form) parseFloat(dst []byte, text string) ([]byte, error) {
	v, err := strconv.ParseFloat(text, f.bits())
	switch {
	case errors.Is(err, strconv.ErrRange):
		return nil, fmt.Errorf("%.40q is too large for a %d-bit float", text, f.bits())
	case err != nil || strings.Contains(text, "_"): // Go reads 1_0 as 10; Java and people do not
		return nil, fmt.Errorf("%.40q is not a number", text)
	}
	return f.appendFloat(dst, v), nil
}
