package writable

import (
	"bytes"
	"cmp"
	"encoding/hex"
	"slices"
	"unicode/utf16"

	"seqfs/seqfile/writable/value"
)

// A TypedBytesWritable of Hadoop Streaming is a BytesWritable that holds one item: a code, then what that calls for.
const (
	typedVector   = 8  // int32 count, items
	typedList     = 9  // items, typedListEnd
	typedMap      = 10 // int32 count, keys and values in turn
	typedString   = 7  // int32 length, UTF-8
	typedListEnd  = 255
	typedFirstOwn = 50 // the codes from here to typedLastOwn are an application's own, and hold bytes
	typedLastOwn  = 200
)

// typedScalars holds the form of each of the lowest codes.
var typedScalars = [...]form{formBytes, formByte, formBoolean, formInt, formLong, formFloat, formDouble}

func typedBytes(r *reader) { r.within(r.body(formBytes), typedItem) }

func typedItem(r *reader) {
	switch code := int(uint8(r.integer(formByte))); {
	case r.err != nil:
	case code < len(typedScalars):
		r.scalar(typedScalars[code])
	case code == typedString:
		r.String(r.body(formBytes))
	case code == typedVector:
		r.collect(value.List, r.integer(formInt), typedItem)
	case code == typedMap:
		r.collect(value.Map, r.integer(formInt), typedEntry)
	case code == typedList:
		opened := r.open(value.List)
		for r.ok() && !bytes.HasPrefix(r.in, []byte{typedListEnd}) {
			typedItem(r)
		}
		r.take(1)
		r.close(opened)
	case typedFirstOwn <= code && code <= typedLastOwn:
		r.scalar(formBytes)
	default:
		r.failf("no type has the code %d", code)
	}
}

func typedEntry(r *reader) {
	r.key(typedItem)
	typedItem(r)
}

// appendTypedBytes prints an item as the toString method of the Java object that Hadoop reads it into.
func appendTypedBytes(dst []byte, v value.Value) []byte {
	switch v.Kind() {
	case value.Bytes:
		return hex.AppendEncode(dst, v.Bytes())
	case value.List:
		return appendJavaList(dst, v, appendTypedBytes)
	case value.Map:
		return appendJavaMap(dst, sortedEntries(v), appendTypedBytes)
	}
	return v.AppendLine(dst, value.Style{})
}

// sortedEntries orders a map's entries as the TreeMap does that Hadoop reads them into.
func sortedEntries(v value.Value) func(yield func(key, item value.Value) bool) {
	var entries [][2]value.Value
	for key, item := range v.Entries() {
		entries = append(entries, [2]value.Value{key, item})
	}
	slices.SortStableFunc(entries, func(a, b [2]value.Value) int { return compareJava(a[0], b[0]) })
	return func(yield func(key, item value.Value) bool) {
		for _, entry := range entries {
			if !yield(entry[0], entry[1]) {
				return
			}
		}
	}
}

func compareJava(a, b value.Value) int {
	units := func(v value.Value) []uint16 { return utf16.Encode(bytes.Runes(v.Bytes())) }
	switch kind := a.Kind(); {
	case kind != b.Kind():
		return cmp.Compare(kind, b.Kind())
	case kind == value.String:
		return slices.Compare(units(a), units(b))
	case kind == value.Bytes:
		return bytes.Compare(a.Bytes(), b.Bytes())
	case kind == value.Float32, kind == value.Float64:
		return cmp.Compare(a.Float(), b.Float())
	}
	return cmp.Compare(a.Int(), b.Int())
}
