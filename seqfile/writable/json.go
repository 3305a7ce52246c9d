package writable

import (
	"seqfs/seqfile/writable/value"
)

// AppendJSON appends all that Decode gives, as [value.Value.AppendJSON] does.
func (t *Type) AppendJSON(dst, serialized []byte) ([]byte, error) {
	err := t.Visit(serialized, func(v value.Value) error {
		dst = v.AppendJSON(dst)
		return nil
	})
	return dst, err
}

// AppendMember appends a value, or the Field of it that the Spec names, as [value.Value.AppendMember] does. The name
// must need no escape.
func (t *Type) AppendMember(dst []byte, name string, serialized []byte) ([]byte, error) {
	// Text and integers are most of all keys and values, and need no model.
	switch {
	case t.form == formText || t.form == formBytes:
		content, err := t.Content(serialized)
		if out, isUTF8 := value.AppendEscaped(append(appendName(dst, name), '"'), content); isUTF8 && err == nil {
			return append(out, '"'), nil
		}
	case t.form.isInteger():
		if body, err := t.body(serialized); err == nil {
			return t.form.appendJava(appendName(dst, name), body), nil
		}
	}
	err := t.Visit(serialized, func(v value.Value) error {
		v, err := selectField(v, t.field)
		if err == nil {
			dst = v.AppendMember(dst, name)
		}
		return err
	})
	return dst, err
}

func appendName(dst []byte, name string) []byte {
	return append(append(append(dst, '"'), name...), '"', ':')
}

// AppendJSONString appends b as a JSON string. Bytes that are not UTF-8 cannot be one, and become {"base64": ...}.
func AppendJSONString(dst, b []byte) []byte {
	dst, _ = (&Type{form: formRest}).AppendJSON(dst, b)
	return dst
}
