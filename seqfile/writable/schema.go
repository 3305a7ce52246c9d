package writable

import (
	"bytes"
	"fmt"
	"strings"
)

// A field is one member of a custom Writable.
type field struct {
	name    string
	jsonKey []byte // the name, quoted, and a colon
	typeName
}

// ParseSchema returns the Type of a custom Writable that writes the fields of spec, "name:type,...", one after another.
// The types are utf (DataOutput.writeUTF), text, bytes, boolean, byte, short, int, long, vint, vlong, float and double.
func ParseSchema(spec string) (*Type, error) {
	t := &Type{form: formSchema}
	seen := map[string]bool{}
	for item := range strings.SplitSeq(spec, ",") {
		colon := strings.LastIndexByte(item, ':')
		name := strings.TrimSpace(item[:max(colon, 0)])
		if name == "" {
			return nil, fmt.Errorf("schema field %d is %q: write it as name:type", len(t.fields)+1, item)
		}
		if seen[name] {
			return nil, fmt.Errorf("the schema has two fields named %q", name)
		}
		seen[name] = true
		typ, err := findTypeName(strings.TrimSpace(item[colon+1:]))
		if err != nil {
			return nil, fmt.Errorf("schema field %q: %w", name, err)
		}
		jsonKey := append(appendQuoted(nil, []byte(strings.ToValidUTF8(name, "\ufffd"))), ':')
		t.fields = append(t.fields, field{name, jsonKey, typ})
	}
	return t, nil
}

func (f *field) named(err error) error {
	return fmt.Errorf("field %q (%s): %w", f.name, f.typeName.name, err)
}

// eachField visits the body of each field. The fields must fill serialized.
func (t *Type) eachField(serialized []byte, visit func(i int, body []byte)) error {
	for i := range t.fields {
		body, rest, err := t.fields[i].form.cut(serialized)
		if err != nil {
			return t.fields[i].named(err)
		}
		visit(i, body)
		serialized = rest
	}
	if len(serialized) > 0 {
		return t.fields[len(t.fields)-1].named(fmt.Errorf("it is the last, but %d bytes follow it", len(serialized)))
	}
	return nil
}

func (t *Type) appendFields(dst, serialized []byte, scalar style) ([]byte, error) {
	out := dst
	err := t.eachField(serialized, func(i int, body []byte) {
		out = append(escapeFrom(scalar(t.fields[i].form, out, body), len(out)), '\t')
	})
	if err != nil {
		return dst, err
	}
	return out[:len(out)-1], nil
}

// escapeFrom escapes TAB, LF and backslash in b[start:].
func escapeFrom(b []byte, start int) []byte {
	first := bytes.IndexAny(b[start:], "\t\n\\")
	if first < 0 {
		return b
	}
	// The escaped text grows after the plain text, and then moves down over it.
	start, end := start+first, len(b)
	for _, c := range b[start:end] {
		switch c {
		case '\t':
			b = append(b, `\t`...)
		case '\n':
			b = append(b, `\n`...)
		case '\\':
			b = append(b, `\\`...)
		default:
			b = append(b, c)
		}
	}
	return append(b[:start], b[end:]...)
}
