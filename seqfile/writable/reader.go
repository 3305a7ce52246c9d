package writable

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"sync"

	"seqfs/seqfile/writable/value"
)

// A value past one of these limits is refused.
const (
	// MaxDepth bounds the nesting of a value or a schema.
	MaxDepth = 100
	// MaxItems bounds the fields, items, keys and entries of one value, at all depths together.
	MaxItems = 1 << 23
)

// errLimit marks a value that is past a limit, and may well be intact.
var errLimit = errors.New("it is past a limit")

// A decoder consumes one value and builds it.
type decoder func(*reader)

// A reader decodes one serialized key or value. Its first error sticks: from then on it consumes nothing, its methods
// return zero values, and what it has built means nothing.
type reader struct {
	value.Builder
	in    []byte
	err   error
	depth int

	made    []byte // holds the strings that are not in the input as they stand
	guessed bool   // an ObjectWritable was met
	inKey   int    // how many map keys lie around the value being read

	weightless int // how many items of Avro's arrays have taken no bytes
}

var readers = sync.Pool{New: func() any { return new(reader) }}

// reset makes the reader ready for serialized, and keeps its memory.
func (r *reader) reset(serialized []byte) {
	r.Truncate(0)
	r.in, r.err, r.made, r.guessed, r.weightless = serialized, nil, r.made[:0], false, 0
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *reader) failf(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

// end fails if any input is left.
func (r *reader) end() {
	if len(r.in) > 0 {
		r.failf("%d bytes are left over", len(r.in))
	}
}

// within decodes all of data in place of the input.
func (r *reader) within(data []byte, decode decoder) {
	outer := r.in
	r.in = data
	decode(r)
	r.end()
	r.in = outer
}

// take consumes n bytes.
func (r *reader) take(n int64) (taken []byte) {
	if n < 0 || n > int64(len(r.in)) {
		r.failf("it needs %d bytes, but has %d", n, len(r.in))
	}
	if r.err == nil {
		taken, r.in = r.in[:n], r.in[n:]
	}
	return taken
}

// body consumes a scalar and returns it without its length prefix.
func (r *reader) body(f form) (body []byte) {
	if r.err == nil {
		body, r.in, r.err = f.cut(r.in)
	}
	return body
}

func (r *reader) integer(f form) (v int64) {
	switch in := r.in; {
	case r.err != nil:
	case f == formByte && len(in) >= 1:
		v, r.in = int64(int8(in[0])), in[1:]
	case f == formInt && len(in) >= 4:
		v, r.in = int64(int32(binary.BigEndian.Uint32(in))), in[4:]
	case f == formLong && len(in) >= 8:
		v, r.in = int64(binary.BigEndian.Uint64(in)), in[8:]
	default:
		if body := r.body(f); r.err == nil {
			v = f.integer(body)
		}
	}
	return v
}

func (r *reader) float(f form) float64 {
	body := r.body(f)
	if r.err != nil {
		return 0
	}
	return f.float(body)
}

// flag consumes a boolean that says what follows. Any byte but 0 and 1 shows that the decoder has lost its place.
func (r *reader) flag() bool {
	b := r.integer(formByte)
	if b != 0 && b != 1 {
		r.failf("a boolean is %d", b)
	}
	return b == 1
}

// varint consumes an unsigned number of seven bits a byte, the low ones first.
func (r *reader) varint() uint64 {
	v, n := binary.Uvarint(r.in)
	if n <= 0 {
		r.failf("a variable-length number is cut short or too large")
	}
	if r.err != nil {
		return 0
	}
	r.in = r.in[n:]
	return v
}

// zigzag consumes a varint whose lowest bit is its sign.
func (r *reader) zigzag() int64 {
	v := r.varint()
	return int64(v>>1) ^ -int64(v&1)
}

// keep returns what has been appended to r.made since it was last kept, given the longer slice.
func (r *reader) keep(made []byte) []byte {
	start := len(r.made)
	r.made = made
	return made[start:]
}

// word builds a string that the decoder knows by itself.
func (r *reader) word(text string) { r.String(r.keep(append(r.made, text...))) }

// count returns n, if the input can hold that many items of at least size bytes, and else fails and returns 0.
func (r *reader) count(n int64, size int) int {
	switch {
	case n < 0 || n > int64(len(r.in)/size):
		r.failf("it counts %d entries, and %d bytes are left", n, len(r.in))
	case n > int64(MaxItems-r.Len()):
		r.tooMany()
	}
	if r.err != nil {
		return 0
	}
	return int(n)
}

func (r *reader) tooMany() { r.failf("%w: a value may hold %d items", errLimit, MaxItems) }

// ok reports whether decoding may go on.
func (r *reader) ok() bool {
	if r.Len() > MaxItems {
		r.tooMany()
	}
	return r.err == nil
}

// open starts a list, map or struct, which close ends.
func (r *reader) open(kind value.Kind) int {
	if r.depth++; r.depth > MaxDepth {
		r.failf("%w: a value may be %d levels deep", errLimit, MaxDepth)
	}
	return r.Open(kind)
}

func (r *reader) close(opened int) {
	r.depth--
	r.Close(opened)
}

// repeat runs item n times.
func (r *reader) repeat(n int64, item decoder) {
	for i := r.count(n, 1); i > 0 && r.ok(); i-- {
		item(r)
	}
}

// collect builds a list or a map of n items or entries.
func (r *reader) collect(kind value.Kind, n int64, item decoder) {
	opened := r.open(kind)
	r.repeat(n, item)
	r.close(opened)
}

// maxKeyDepth bounds maps within the keys of maps, because JSON doubles the escapes of a key at each level.
const maxKeyDepth = 3

// key decodes the key of a map's entry.
func (r *reader) key(decode decoder) {
	if r.inKey++; r.inKey > maxKeyDepth {
		r.failf("%w: map keys may be %d levels deep", errLimit, maxKeyDepth)
	}
	decode(r)
	r.inKey--
}

// field decodes one field of a struct, and names it in an error.
func (r *reader) field(name string, decode decoder) {
	if !r.ok() {
		return
	}
	if decode(r.named(name)); r.err != nil {
		r.blame(strconv.Quote(name))
	}
}

func (r *reader) named(name string) *reader {
	r.Name(name)
	return r
}

// blame adds a field to the error, unless that is about the whole value.
func (r *reader) blame(field string) {
	if !errors.Is(r.err, errLimit) {
		r.err = fmt.Errorf("field %s: %w", field, r.err)
	}
}

// scalar consumes and builds a scalar.
func (r *reader) scalar(f form) {
	if f.isInteger() {
		r.Int(r.integer(f))
		return
	}
	body := r.body(f)
	switch {
	case r.err != nil:
	case f == formText:
		r.String(body)
	case f == formBytes, f == formRest:
		r.Bytes(body)
	case f == formDouble:
		r.Float64(f.float(body))
	case f == formFloat:
		r.Float32(float32(f.float(body)))
	case f == formBoolean:
		r.Bool(body[0] != 0)
	case f == formNull:
		r.Null()
	case f == formOpaque:
		r.Opaque(body)
	default:
		r.String(r.keep(f.appendJava(r.made, body)))
	}
}

// decode is the decoder of a scalar.
func (f form) decode(r *reader) { r.scalar(f) }

// either decodes a class that has changed its layout without saying so. The second is taken only if the first does not
// fit and the second does, to the last byte.
func either(first, second decoder) decoder {
	return func(r *reader) {
		in, built := r.in, r.Len()
		first(r)
		r.end()
		misfit := r.err
		if misfit == nil {
			return
		}
		r.Truncate(built)
		r.in, r.err = in, nil
		second(r)
		if r.end(); r.err != nil {
			r.err = misfit
		}
	}
}
