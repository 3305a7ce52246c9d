// Package pb builds and reads protocol buffers by field number. Hadoop's messages are many, and seqfs needs a few fields
// of each, so generated code would cost far more than it gave.
package pb

import (
	"errors"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

// ErrMalformed means that bytes are not the message that they should be.
var ErrMalformed = errors.New("malformed protocol buffer")

// A Message is an encoded message. Its With methods append a field, as append does. Its other methods return the last
// field of a number, or the zero value if there is none.
type Message []byte

// A Field is the number of a field.
type Field = protowire.Number

// WithInt adds an integer of any varint type but sint, or an enum.
func (m Message) WithInt(field Field, v int64) Message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(v))
}

// WithSint adds a sint32 or a sint64.
func (m Message) WithSint(field Field, v int64) Message {
	return m.WithInt(field, int64(protowire.EncodeZigZag(v)))
}

// WithBool adds a bool.
func (m Message) WithBool(field Field, v bool) Message {
	return m.WithInt(field, int64(protowire.EncodeBool(v)))
}

// WithFixed32 adds a fixed32 or a sfixed32.
func (m Message) WithFixed32(field Field, v int32) Message {
	return protowire.AppendFixed32(protowire.AppendTag(m, field, protowire.Fixed32Type), uint32(v))
}

// WithFixed64 adds a fixed64 or a sfixed64.
func (m Message) WithFixed64(field Field, v int64) Message {
	return protowire.AppendFixed64(protowire.AppendTag(m, field, protowire.Fixed64Type), uint64(v))
}

// With adds bytes or a message.
func (m Message) With(field Field, v []byte) Message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), v)
}

// WithText adds a string.
func (m Message) WithText(field Field, v string) Message { return m.With(field, []byte(v)) }

// Delimited returns m after its length.
func (m Message) Delimited() []byte { return protowire.AppendBytes(nil, m) }

// CutDelimited takes a message that follows its length off the start of b, and checks that its fields are whole.
func CutDelimited(b []byte) (m Message, rest []byte, err error) {
	m, n := protowire.ConsumeBytes(b)
	if n < 0 {
		return nil, nil, ErrMalformed
	}
	return m, b[n:], m.Check()
}

// Check fails unless m consists of whole fields.
func (m Message) Check() error {
	for len(m) > 0 {
		_, _, n := protowire.ConsumeField(m)
		if n < 0 {
			return ErrMalformed
		}
		m = m[n:]
	}
	return nil
}

// values yields the wire type and the encoded value of each field of a number.
func (m Message) values(field Field) iter.Seq2[protowire.Type, []byte] {
	return func(yield func(protowire.Type, []byte) bool) {
		for rest := m; len(rest) > 0; {
			number, kind, n := protowire.ConsumeField(rest)
			if n < 0 {
				return
			}
			if _, _, tag := protowire.ConsumeTag(rest); number == field && !yield(kind, rest[tag:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}

// Ints returns every integer of a repeated field that is not packed.
func (m Message) Ints(field Field) (all []int64) {
	for kind, value := range m.values(field) {
		switch kind {
		case protowire.VarintType:
			v, _ := protowire.ConsumeVarint(value)
			all = append(all, int64(v))
		case protowire.Fixed32Type:
			v, _ := protowire.ConsumeFixed32(value)
			all = append(all, int64(int32(v)))
		case protowire.Fixed64Type:
			v, _ := protowire.ConsumeFixed64(value)
			all = append(all, int64(v))
		}
	}
	return all
}

// All returns every message, string or run of bytes of a repeated field. They share m's memory.
func (m Message) All(field Field) (all []Message) {
	for kind, value := range m.values(field) {
		if kind == protowire.BytesType {
			v, _ := protowire.ConsumeBytes(value)
			all = append(all, v[:len(v):len(v)])
		}
	}
	return all
}

// Int returns an integer of any type but sint, or an enum.
func (m Message) Int(field Field) int64 { return last(m.Ints(field)) }

// Sint returns a sint32 or a sint64.
func (m Message) Sint(field Field) int64 { return protowire.DecodeZigZag(uint64(m.Int(field))) }

// Bool returns a bool.
func (m Message) Bool(field Field) bool { return m.Int(field) != 0 }

// Get returns bytes or a message. It is nil only if the field is missing.
func (m Message) Get(field Field) Message { return last(m.All(field)) }

// Text returns a string.
func (m Message) Text(field Field) string { return string(m.Get(field)) }

func last[T any](all []T) (v T) {
	if len(all) > 0 {
		v = all[len(all)-1]
	}
	return v
}
