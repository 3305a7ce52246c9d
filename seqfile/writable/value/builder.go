package value

import (
	"math"
	"slices"
)

// A Builder makes a Value from its parts, given in the order in which they are printed. The zero Builder is empty.
type Builder struct {
	nodes []node
	name  string // of the next value
}

// Value returns what has been built. It is valid until the Builder is used again.
func (b *Builder) Value() Value { return Value{b.nodes} }

// Len returns the number of values so far, at all depths.
func (b *Builder) Len() int { return len(b.nodes) }

// Truncate forgets all but the first n values.
func (b *Builder) Truncate(n int) { b.nodes, b.name = b.nodes[:n], "" }

// Name names the next value, which is a field of a Struct.
func (b *Builder) Name(name string) *Builder {
	b.name = name
	return b
}

func (b *Builder) add(kind Kind, number uint64, data []byte) {
	// Filling the node in place takes half the time of copying one there.
	at := len(b.nodes)
	if at == cap(b.nodes) {
		b.nodes = slices.Grow(b.nodes, 1)
	}
	b.nodes = b.nodes[:at+1]
	n := &b.nodes[at]
	n.kind, n.inner, n.number, n.data, n.name = kind, 0, number, data, b.name
}

// Null adds a null.
func (b *Builder) Null() { b.add(Null, 0, nil) }

// Bool adds a boolean.
func (b *Builder) Bool(v bool) {
	var number uint64
	if v {
		number = 1
	}
	b.add(Bool, number, nil)
}

// Int adds an integer.
func (b *Builder) Int(v int64) { b.add(Int, uint64(v), nil) }

// Float32 adds a number that prints with the digits of a 32-bit float.
func (b *Builder) Float32(v float32) { b.add(Float32, math.Float64bits(float64(v)), nil) }

// Float64 adds a number.
func (b *Builder) Float64(v float64) { b.add(Float64, math.Float64bits(v), nil) }

// String adds text, without copying it.
func (b *Builder) String(text []byte) { b.add(String, 0, text) }

// Bytes adds bytes, without copying them.
func (b *Builder) Bytes(data []byte) { b.add(Bytes, 0, data) }

// Opaque adds the bytes of an unknown class, without copying them.
func (b *Builder) Opaque(data []byte) { b.add(Opaque, 0, data) }

// Annotate attaches a note to the List or Null just added. Lines and JSON do not show it.
func (b *Builder) Annotate(note []byte) { b.nodes[len(b.nodes)-1].data = note }

// Open starts a List, a Struct, or a Map, whose keys and values alternate. Close ends it.
func (b *Builder) Open(kind Kind) (opened int) {
	b.add(kind, 0, nil)
	return len(b.nodes) - 1
}

// Close ends what Open started.
func (b *Builder) Close(opened int) { b.nodes[opened].inner = int32(len(b.nodes) - opened - 1) }
