package writable

import (
	"bytes"
	"errors"
	"iter"
	"strings"

	"seqfs/seqfile/writable/value"
)

// errUnknownMember marks a container that may well be intact. Its members carry no lengths, so one of an unknown class
// cannot be skipped and makes the whole container opaque.
var errUnknownMember = errors.New("it holds an unknown class")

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

// decodeWhole decodes a key or value that is one of Hadoop's containers, as opaque bytes unless it fits or is damaged.
func (f form) decodeWhole(r *reader) {
	in := r.in
	f.decodeAny(r)
	r.end()
	// The form of an object depends on Java classes that we cannot inspect, so there no failure proves damage.
	if r.err != nil && (r.guessed || errors.Is(r.err, errUnknownMember) || errors.Is(r.err, errLimit)) {
		r.reset(in)
		r.scalar(formOpaque)
	}
}

// decodeAny decodes one of Hadoop's own classes.
func (f form) decodeAny(r *reader) {
	switch f {
	case formOpaque:
		r.fail(errUnknownMember)
	case formMap:
		mapWritable(r, builtInMember)
	case formObject:
		r.guessed = true
		objectWritable(r)
	case formArray:
		primitiveArray(r)
	default:
		r.scalar(f)
	}
}

// name consumes the name of a class or of a constant.
func (r *reader) name() string { return string(r.body(formUTF8)) }

func builtInMember(r *reader, class string) { classForms[class].decodeAny(r) }

// mapWritable starts with a table of the classes that have no fixed id: a count, then ids and names.
func mapWritable(r *reader, added func(r *reader, class string)) {
	table := map[int64]string{}
	for range r.integer(formByte) {
		id := r.integer(formByte)
		table[id] = r.name()
	}
	member := func(r *reader) {
		id := r.integer(formByte)
		class, ok := table[id]
		switch fixed := int(id - firstMapClass); {
		case 0 <= fixed && fixed < len(mapClasses):
			classForms[hadoopIO+mapClasses[fixed]].decodeAny(r)
		case ok:
			added(r, class)
		default:
			r.failf("no class has the id %d", id)
		}
	}
	r.collect(value.Map, r.integer(formInt), entryOf(member, member))
}

// array decodes a count and that many items, and notes the class of the elements for appendContainer.
func (r *reader) array(element string, item decoder) {
	count := r.integer(formInt)
	opened := r.open(value.List)
	r.Annotate([]byte(element))
	r.repeat(count, item)
	r.close(opened)
}

func primitiveArray(r *reader) {
	element := r.name()
	r.array(element, primitives[element].decodeAny)
}

// objectWritable builds a struct of the declared class and the value, or for an array only that.
func objectWritable(r *reader) {
	declared := r.name()
	if strings.HasPrefix(declared, "[") || declared == internalArrayClass {
		instance(r, declared)
		return
	}
	opened := r.open(value.Struct)
	if declared == writableInterface && bytes.HasPrefix(r.in, []byte(nullMark)) {
		r.name()
		r.Name("class").String(r.body(formUTF8))
		r.Name("value")
		javaNull(r)
	} else {
		r.Name("class").String([]byte(declared))
		r.Name("value")
		instance(r, declared)
	}
	r.close(opened)
}

// javaNull builds a null reference, which Java prints unlike a NullWritable.
func javaNull(r *reader) {
	r.Null()
	r.Annotate([]byte("null"))
}

const (
	writableInterface  = hadoopIO + "Writable"
	internalArrayClass = hadoopIO + "ArrayPrimitiveWritable$Internal"
	nullInstance       = hadoopIO + "ObjectWritable$NullInstance"
	nullMark           = "\x00" + string(rune(len(nullInstance))) + nullInstance // nullInstance as a UTF8
)

// instance decodes what follows the declared class of an ObjectWritable.
func instance(r *reader, declared string) {
	switch f, isPrimitive := primitives[declared]; {
	case r.err != nil:
	case isPrimitive:
		r.scalar(f)
	case declared == "java.lang.String":
		r.scalar(formUTF8)
	case declared == internalArrayClass:
		primitiveArray(r)
	case strings.HasPrefix(declared, "["):
		r.array(elementClass(declared), func(r *reader) { instance(r, r.name()) })
	default:
		switch actual := r.name(); {
		case actual == nullInstance:
			r.name()
			javaNull(r)
		case strings.Contains(actual, "."):
			classForms[actual].decodeAny(r)
		default:
			r.word(actual) // the constant of an enum
		}
	}
}

// appendContainer prints a container as Java does, but an array as its elements, where Java has only its address.
func appendContainer(dst []byte, v value.Value) []byte {
	switch v.Kind() {
	case value.Null:
		if v.Bytes() == nil {
			return formNull.appendJava(dst, nil)
		}
		return append(dst, v.Bytes()...)
	case value.List:
		return appendJavaList(append(dst, v.Bytes()...), v, appendContainer)
	case value.Map:
		return appendJavaMap(dst, v.Entries(), appendContainer)
	case value.Struct:
		class, _ := v.Field("class")
		held, _ := v.Field("value")
		dst = append(dst, "OW[class="+describeClass(string(class.Bytes()))+",value="...)
		return append(appendContainer(dst, held), ']')
	}
	return v.AppendLine(dst, value.Style{Hex: true})
}

// A toString prints a value as Java does.
type toString func(dst []byte, v value.Value) []byte

func appendJavaList(dst []byte, list value.Value, appendItem toString) []byte {
	dst = append(dst, '[')
	separator := ""
	for item := range list.Items() {
		dst, separator = appendItem(append(dst, separator...), item), ", "
	}
	return append(dst, ']')
}

func appendJavaMap(dst []byte, entries iter.Seq2[value.Value, value.Value], appendItem toString) []byte {
	dst = append(dst, '{')
	separator := ""
	for key, item := range entries {
		dst = append(appendItem(append(dst, separator...), key), '=')
		dst, separator = appendItem(dst, item), ", "
	}
	return append(dst, '}')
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
