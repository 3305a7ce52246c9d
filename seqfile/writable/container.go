package writable

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
)

// maxDepth bounds the nesting of containers, and with it the stack. A deeper value is shown as an opaque one.
const maxDepth = 100

// errUndecodable marks a container that may well be intact. Its members carry no lengths, so one of an unknown class
// cannot be skipped and makes the whole container opaque.
var errUndecodable = errors.New("undecodable container")

// mapClasses are the classes that a MapWritable names by a fixed id, from firstMapClass up.
var mapClasses = [...]string{
	"ArrayWritable", "BooleanWritable", "BytesWritable", "FloatWritable", "IntWritable", "LongWritable", "MapWritable",
	"MD5Hash", "NullWritable", "ObjectWritable", "SortedMapWritable", "Text", "TwoDArrayWritable", "VIntWritable",
	"VLongWritable",
}

const firstMapClass = -127

var primitives = map[string]form{
	"boolean": formBoolean, "char": formChar, "byte": formByte, "short": formShort,
	"int": formInt, "long": formLong, "float": formFloat, "double": formDouble,
}

// A walker prints a container as it consumes it. After its first error it consumes nothing more.
type walker struct {
	in, out []byte
	depth   int
	guessed bool // an ObjectWritable was met
	err     error
}

func (f form) appendContainer(dst, serialized []byte) ([]byte, error) {
	w := walker{in: serialized, out: dst}
	w.value(f)
	if len(w.in) > 0 {
		w.fail(fmt.Errorf("%d bytes are left over", len(w.in)))
	}
	if w.err != nil && w.guessed {
		// The form of an object depends on Java classes that we cannot inspect, so no failure proves damage.
		w.err = errUndecodable
	}
	if w.err != nil {
		return dst, w.err
	}
	return w.out, nil
}

func (w *walker) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

func (w *walker) print(s string) { w.out = append(w.out, s...) }

// take consumes a scalar and returns its body.
func (w *walker) take(f form) (body []byte) {
	if w.err == nil {
		body, w.in, w.err = f.cut(w.in)
	}
	return body
}

func (w *walker) integer(f form) int {
	body := w.take(f)
	if w.err != nil {
		return 0
	}
	return int(f.integer(body))
}

// name consumes the name of a class or of a constant.
func (w *walker) name() string { return string(w.take(formUTF8)) }

// list consumes a count and prints that many items. Every item takes at least a byte, so a wild count fails soon.
func (w *walker) list(opening, closing string, item func()) {
	count := w.integer(formInt)
	if count < 0 {
		w.fail(fmt.Errorf("it counts %d entries", count))
	}
	w.print(opening)
	for i := 0; i < count && w.err == nil; i++ {
		if i > 0 {
			w.print(", ")
		}
		item()
	}
	w.print(closing)
}

// nested runs f one level deeper.
func (w *walker) nested(f func()) {
	if w.depth == maxDepth {
		w.fail(errUndecodable)
		return
	}
	w.depth++
	f()
	w.depth--
}

func (w *walker) value(f form) {
	switch f {
	case formOpaque:
		w.fail(errUndecodable)
	case formMap:
		w.nested(w.entries)
	case formObject:
		w.guessed = true
		w.nested(w.object)
	case formArray:
		w.primitiveArray()
	default:
		if body := w.take(f); w.err == nil {
			w.out = f.appendJava(w.out, body)
		}
	}
}

// entries prints a map. It starts with a table of the classes that have no fixed id: a count, then ids and names.
func (w *walker) entries() {
	table := map[int]form{}
	for range w.integer(formByte) {
		id := w.integer(formByte)
		table[id] = classForms[w.name()]
	}
	member := func() {
		id := w.integer(formByte)
		f, ok := table[id]
		if fixed := id - firstMapClass; 0 <= fixed && fixed < len(mapClasses) {
			f, ok = classForms[hadoopIO+mapClasses[fixed]], true
		}
		if !ok {
			w.fail(fmt.Errorf("no class has the id %d", id))
		}
		w.value(f)
	}
	w.list("{", "}", func() {
		member()
		w.print("=")
		member()
	})
}

func (w *walker) primitiveArray() {
	element := w.name()
	w.list(element+"[", "]", func() { w.value(primitives[element]) })
}

// object prints an ObjectWritable. Java prints only the address of an array, so an array prints as its elements.
func (w *walker) object() {
	declared := w.name()
	switch {
	case strings.HasPrefix(declared, "["), declared == internalArrayClass:
		w.instance(declared)
		return
	case declared == writableInterface && bytes.HasPrefix(w.in, []byte(nullMark)):
		w.name()
		w.print("OW[class=" + describeClass(w.name()) + ",value=null]")
		return
	}
	w.print("OW[class=" + describeClass(declared) + ",value=")
	w.instance(declared)
	w.print("]")
}

const (
	writableInterface  = hadoopIO + "Writable"
	internalArrayClass = hadoopIO + "ArrayPrimitiveWritable$Internal"
	nullInstance       = hadoopIO + "ObjectWritable$NullInstance"
	nullMark           = "\x00" + string(rune(len(nullInstance))) + nullInstance // nullInstance as a UTF8
)

// instance prints what follows the declared class of an ObjectWritable.
func (w *walker) instance(declared string) {
	if f, ok := primitives[declared]; ok {
		w.value(f)
		return
	}
	switch {
	case declared == "java.lang.String":
		w.value(formUTF8)
	case declared == internalArrayClass:
		w.primitiveArray()
	case strings.HasPrefix(declared, "["):
		w.list(elementClass(declared)+"[", "]", func() { w.nested(func() { w.instance(w.name()) }) })
	default:
		switch actual := w.name(); {
		case actual == nullInstance:
			w.name()
			w.print("null")
		case strings.Contains(actual, "."):
			w.value(classForms[actual])
		default:
			w.print(actual) // the constant of an enum
		}
	}
}

// describeClass names a class as Java's Class.toString does.
func describeClass(class string) string {
	if _, ok := primitives[class]; ok {
		return class
	}
	if class == writableInterface || class == writableInterface+"Comparable" {
		return "interface " + class
	}
	return "class " + class
}

var descriptors = map[string]string{
	"Z": "boolean", "C": "char", "B": "byte", "S": "short", "I": "int", "J": "long", "F": "float", "D": "double",
}

// elementClass turns the JVM's name of an array class, such as "[I" or "[Ljava.lang.String;", into that of its
// elements.
func elementClass(array string) string {
	if name, ok := descriptors[array[1:]]; ok {
		return name
	}
	return strings.TrimSuffix(strings.TrimPrefix(array[1:], "L"), ";")
}
