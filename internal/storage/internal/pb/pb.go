// Package pb reads and extends protocol buffers by field number, for the few of Hadoop's that seqfs looks into.
// The HDFS library keeps its generated types to itself.
package pb

import (
	"errors"
	"iter"

	"google.golang.org/protobuf/encoding/protowire"
)

var errMalformed = errors.New("malformed protocol buffer")

// A Message is an encoded message. Its With methods append a field, as append does. Its other methods return the last
// field of a number, or the zero value if there is none.
type Message []byte

// A Field is the number of a field.
type Field = protowire.Number

// WithInt adds an integer of any varint type but sint, or an enum.
func (m Message) WithInt(field Field, v int64) Message {
	return protowire.AppendVarint(protowire.AppendTag(m, field, protowire.VarintType), uint64(v))
}

// WithBool adds a bool.
func (m Message) WithBool(field Field, v bool) Message {
	return m.WithInt(field, int64(protowire.EncodeBool(v)))
}

// With adds bytes or a message.
func (m Message) With(field Field, v []byte) Message {
	return protowire.AppendBytes(protowire.AppendTag(m, field, protowire.BytesType), v)
}

// Delimited returns m after its length.
func (m Message) Delimited() []byte { return protowire.AppendBytes(nil, m) }

// CutDelimited takes a message that follows its length off the start of b, and checks that its fields are whole.
func CutDelimited(b []byte) (m Message, rest []byte, err error) {
	m, n := protowire.ConsumeBytes(b)
	if n < 0 {
		return nil, nil, errMalformed
	}
	return m, b[n:], m.check()
}

// check fails unless m consists of whole fields.
func (m Message) check() error {
	for len(m) > 0 {
		_, _, n := protowire.ConsumeField(m)
		if n < 0 {
			return errMalformed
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

// Int returns an integer of any varint type but sint, or an enum.
func (m Message) Int(field Field) (v int64) {
	for kind, value := range m.values(field) {
		if kind == protowire.VarintType {
			bits, _ := protowire.ConsumeVarint(value)
			v = int64(bits)
		}
	}
	return v
}

// Get returns bytes or a message. It is nil only if the field is missing.
func (m Message) Get(field Field) (v Message) {
	if all := m.All(field); len(all) > 0 {
		v = all[len(all)-1]
	}
	return v
}

// Text returns a string.
func (m Message) Text(field Field) string { return string(m.Get(field)) }
