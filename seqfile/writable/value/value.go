// Package value is the one model into which every structured key or value is decoded, and prints it as a line or as
// JSON.
//
// A Value is a slice of nodes in prefix order, and its strings point into the serialized bytes wherever they can. So a
// [Builder] that is reused decodes record after record without allocating.
package value

import (
	"iter"
	"math"
)

// A Kind says which of a Value's methods has its content.
type Kind uint8

// The kinds.
const (
	Null    Kind = iota
	Bool         // Bool
	Int          // Int
	Float32      // Float
	Float64      // Float
	String       // Bytes, which are meant to be UTF-8. Decimals, dates and times are strings too.
	Bytes        // Bytes
	Opaque       // Bytes, which are the serialized form of an unknown class
	List         // Items
	Map          // Entries, in stored order
	Struct       // Fields
)

type node struct {
	kind   Kind
	inner  int32 // how many nodes after this one belong to it
	number uint64
	data   []byte
	name   string // in a Struct
}

// A Value is a decoded key or value. The zero Value is null.
type Value struct{ nodes []node }

var null node

func (v Value) root() *node {
	if len(v.nodes) == 0 {
		return &null
	}
	return &v.nodes[0]
}

// Kind returns the kind of the value.
func (v Value) Kind() Kind { return v.root().kind }

// Bool returns the content of a Bool.
func (v Value) Bool() bool { return v.root().number != 0 }

// Int returns the content of an Int.
func (v Value) Int() int64 { return int64(v.root().number) }

// Float returns the content of a Float32 or Float64.
func (v Value) Float() float64 { return math.Float64frombits(v.root().number) }

// Bytes returns the content of a String, Bytes or Opaque, and of any other kind what [Builder.Annotate] was given.
func (v Value) Bytes() []byte { return v.root().data }

// children returns the nodes of all that a value holds.
func (v Value) children() []node { return v.nodes[min(1, len(v.nodes)):] }

// cut splits nodes after their first value.
func cut(nodes []node) (first Value, rest []node) {
	end := 1 + nodes[0].inner
	return Value{nodes[:end]}, nodes[end:]
}

// Items yields the items of a List.
func (v Value) Items() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		for rest := v.children(); len(rest) > 0; {
			var item Value
			if item, rest = cut(rest); !yield(item) {
				return
			}
		}
	}
}

// Entries yields the keys and values of a Map.
func (v Value) Entries() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for rest := v.children(); v.Kind() == Map && len(rest) > 0; {
			var key, item Value
			key, rest = cut(rest)
			if item, rest = cut(rest); !yield(key, item) {
				return
			}
		}
	}
}

// Fields yields the names and values of a Struct.
func (v Value) Fields() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for rest := v.children(); v.Kind() == Struct && len(rest) > 0; {
			var field Value
			if field, rest = cut(rest); !yield(field.root().name, field) {
				return
			}
		}
	}
}

// Field returns the field of a Struct that has a name, or the entry of a Map that has it as its key.
func (v Value) Field(name string) (Value, bool) {
	for fieldName, field := range v.Fields() {
		if fieldName == name {
			return field, true
		}
	}
	for key, item := range v.Entries() {
		if key.isText() && string(key.Bytes()) == name {
			return item, true
		}
	}
	return Value{}, false
}

func (v Value) isText() bool   { return String <= v.Kind() && v.Kind() <= Opaque }
func (v Value) isNested() bool { return v.Kind() >= List }
