package blob

import "encoding/binary"

// Fields lets one function describe a record for both writing and reading: it names each field in turn, by pointer.
// A number is a signed varint, a string is a uvarint size and bytes, and a list is a uvarint count and items.
type Fields struct {
	reader *Reader // nil when writing
	out    []byte
}

// AppendFields appends the record that describe names.
func AppendFields(dst []byte, describe func(*Fields)) []byte {
	f := Fields{out: dst}
	describe(&f)
	return f.out
}

// ReadFields fills the record that describe names.
func ReadFields(r Reader, describe func(*Fields)) { describe(&Fields{reader: &r}) }

// Number names integers.
func Number[T ~int | ~int64 | ~uint8 | ~uint32 | ~uint64](f *Fields, numbers ...*T) {
	for _, n := range numbers {
		if f.reader == nil {
			f.out = binary.AppendVarint(f.out, int64(*n))
		} else {
			*n = T(f.reader.Varint())
		}
	}
}

// String names strings.
func String[T ~string](f *Fields, strings ...*T) {
	for _, s := range strings {
		if f.reader == nil {
			f.out = append(binary.AppendUvarint(f.out, uint64(len(*s))), *s...)
		} else {
			*s = T(f.reader.Bytes())
		}
	}
}

// Flags names up to eight booleans, which share a byte.
func Flags(f *Fields, flags ...*bool) {
	var bits byte
	if f.reader != nil {
		bits = f.reader.Byte()
	}
	for i, flag := range flags {
		if f.reader != nil {
			*flag = bits>>i&1 == 1
		} else if *flag {
			bits |= 1 << i
		}
	}
	if f.reader == nil {
		f.out = append(f.out, bits)
	}
}

// List names a slice, given a function that names the fields of an item.
func List[T any](f *Fields, items *[]T, describe func(*T, *Fields)) {
	if f.reader == nil {
		f.out = binary.AppendUvarint(f.out, uint64(len(*items)))
		for i := range *items {
			describe(&(*items)[i], f)
		}
		return
	}
	*items = nil
	for i := range f.reader.Count() { // the count is only a claim, so the slice grows as items arrive
		*items = append(*items, *new(T))
		describe(&(*items)[i], f)
	}
}

// Strings names a slice of strings.
func Strings(f *Fields, strings *[]string) {
	List(f, strings, func(s *string, f *Fields) { String(f, s) })
}

// Reading reports whether the fields are being filled.
func (f *Fields) Reading() bool { return f.reader != nil }

// Array names bytes whose number is fixed.
func Array(f *Fields, array []byte) {
	if f.reader == nil {
		f.out = append(f.out, array...)
	} else {
		copy(array, f.reader.Section(int64(len(array))).Bytes(0, len(array)))
	}
}
