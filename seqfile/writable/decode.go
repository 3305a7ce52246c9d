package writable

import (
	"cmp"
	"fmt"
	"strings"

	"seqfs/seqfile/writable/value"
)

// Decode returns a key or value as typed data, whole even if the Spec names a Field. Its strings and bytes may point
// into serialized.
func (t *Type) Decode(serialized []byte) (value.Value, error) { return t.read(new(reader), serialized) }

func (t *Type) read(r *reader, serialized []byte) (value.Value, error) {
	r.reset(serialized)
	if t.decode == nil {
		if _, err := t.body(serialized); err != nil {
			return value.Value{}, err
		}
		r.scalar(t.form)
		return r.Value(), nil
	}
	t.decode(r)
	if r.end(); !r.ok() {
		return value.Value{}, t.named(r.err)
	}
	return r.Value(), nil
}

// Visit passes what Decode would return to use, which must not keep it. Unlike Decode, it recycles its memory.
func (t *Type) Visit(serialized []byte, use func(value.Value) error) error {
	r := readers.Get().(*reader)
	defer readers.Put(r)
	v, err := t.read(r, serialized)
	if err != nil {
		return err
	}
	return use(v)
}

// IsString reports whether a value, or the field that shows in its place, is one string or a run of bytes.
func (t *Type) IsString(serialized []byte) (is bool) {
	if t.decode == nil {
		return t.Kind() == String
	}
	err := t.Visit(serialized, func(v value.Value) error {
		v, err := selectField(v, cmp.Or(t.field, t.defaultField))
		is = v.Kind() == value.String || v.Kind() == value.Bytes
		return err
	})
	return is && err == nil
}

// IsDocument reports whether values of the class are whole files, whatever they hold.
func (t *Type) IsDocument() bool {
	return t.defaultField != "" && cmp.Or(t.field, t.defaultField) == t.defaultField
}

// selectField returns the field of v that a name or a path of names, such as "address.city", leads to. A null or a map
// on the way may lack it, which gives null. A struct may not.
func selectField(v value.Value, path string) (value.Value, error) {
	for path != "" && v.Kind() != value.Null {
		if field, ok := v.Field(path); ok {
			return field, nil
		}
		name, rest, _ := strings.Cut(path, ".")
		field, ok := v.Field(name)
		if !ok && v.Kind() != value.Map {
			return v, noSuchField(v, name)
		}
		v, path = field, rest
	}
	return v, nil
}

func noSuchField(v value.Value, name string) error {
	var names []string
	for name := range v.Fields() {
		names = append(names, name)
	}
	if names == nil {
		return fmt.Errorf("it has no field %q, nor any other", name)
	}
	return fmt.Errorf("it has no field %q, only %s", name, strings.Join(names, ", "))
}
