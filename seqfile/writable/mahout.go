package writable

import (
	"cmp"
	"math"
	"slices"

	"seqfs/seqfile/writable/value"
)

var mahout = vocabulary{"vector": mahoutVector}

// A VectorWritable starts with these flags. Its varints are unsigned.
//
//	flags | varint size | elements | if named, writeUTF name
//	dense   size numbers
//	sparse  varint count | { varint index, or if sequential its distance from the one before | number }
const (
	vectorDense = 1 << iota
	vectorSequential
	vectorNamed
	vectorFloat32
	vectorFlagsEnd
)

type vectorElement struct {
	index  uint64
	number float64
}

// mahoutVector builds the elements that are stored, in the order of their indices. It never expands a sparse vector.
func mahoutVector(r *reader) {
	var flags int64
	var size uint64
	var elements []vectorElement
	opened := r.open(value.Struct)
	r.field("flags", func(r *reader) {
		if flags = r.integer(formByte); flags < 0 || flags >= vectorFlagsEnd {
			r.failf("%#x are not the flags of a vector", uint8(flags))
		}
	})
	r.field("size", func(r *reader) {
		if size = r.varint(); size > math.MaxInt32 {
			r.failf("%d is too large", size)
		}
	})
	r.field("values", func(r *reader) { elements = vectorElements(r, flags, size) })
	if flags&vectorNamed != 0 {
		r.field("name", formJavaUTF.decode)
	} else {
		r.Name("name").Null()
	}
	r.Name("dense").Bool(flags&vectorDense != 0)
	r.Name("sequential").Bool(flags&vectorSequential != 0)
	r.Name("size").Int(int64(size))
	indices := r.Name("indices").Open(value.List)
	for _, e := range elements {
		r.Int(int64(e.index))
	}
	r.Close(indices)
	numbers := r.Name("values").Open(value.List)
	for _, e := range elements {
		r.Float64(e.number)
	}
	r.Close(numbers)
	r.close(opened)
}

func vectorElements(r *reader, flags int64, size uint64) []vectorElement {
	number, count := formDouble, size
	if flags&vectorFloat32 != 0 {
		number = formFloat
	}
	if flags&vectorDense == 0 {
		count = r.varint()
	}
	if count := r.count(int64(count), widths[number]); 2*count > MaxItems-r.Len() {
		r.tooMany()
	}
	if r.err != nil {
		return nil
	}
	elements := make([]vectorElement, count)
	var index uint64
	for i := range elements {
		switch {
		case flags&vectorDense != 0:
			index = uint64(i)
		case flags&vectorSequential != 0:
			index += min(r.varint(), size)
		default:
			index = r.varint()
		}
		if index >= size {
			r.failf("an index lies outside the size of %d", size)
		}
		elements[i] = vectorElement{index, r.float(number)}
	}
	slices.SortStableFunc(elements, func(a, b vectorElement) int { return cmp.Compare(a.index, b.index) })
	return elements
}
