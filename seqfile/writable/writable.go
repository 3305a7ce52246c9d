// Package writable decodes, prints, parses and orders Hadoop's Writables, the serialized keys and values of a
// SequenceFile. Fixed-width numbers are big-endian.
//
//	Text                                   vint length, bytes
//	BytesWritable, ImmutableBytesWritable  int32 length, bytes
//	UTF8                                   uint16 length, UTF-8 with a character above U+FFFF as two surrogates
//	DataOutput.writeUTF                    as UTF8, with NUL as c0 80
//	NullWritable                           nothing
//	Boolean-, Byte-, Short-, Int-, Long-   1, 1, 2, 4 and 8 bytes
//	Float-, DoubleWritable                 IEEE 754, 4 and 8 bytes
//	VInt-, VLongWritable                   see [ReadVLong]
//	MD5Hash                                16 bytes
//	MapWritable, SortedMapWritable         class table, int32 count, then (class id, key, class id, value) each
//	ArrayPrimitiveWritable                 UTF8 element type, int32 count, elements
//	ObjectWritable                         UTF8 declared class, then a value whose form depends on that class
//
// [ForClass] gives the [Type] of these. A [Spec] adds the classes of HBase, Mahout, Nutch, Avro and Hadoop Streaming,
// each described in its own file, and rows of Hive. Any other class is opaque: its bytes are kept as they are, unless a
// schema ([ParseSchema]) describes them. [Type.Decode] turns any of them into typed data.
package writable

import (
	"cmp"
	"fmt"
	"strings"
)

const hadoopIO = "org.apache.hadoop.io."

// Full names of the classes that seqfs writes most.
const (
	TextClass  = hadoopIO + "Text"
	BytesClass = hadoopIO + "BytesWritable"
	LongClass  = hadoopIO + "LongWritable"
	NullClass  = hadoopIO + "NullWritable"
)

// Kind is the broad nature of a Type.
type Kind uint8

// The kinds.
const (
	Opaque Kind = iota // a class that this package does not know
	Null               // NullWritable
	String             // Text, UTF8, BytesWritable and ImmutableBytesWritable
	Number             // the integers and floats
	Other              // booleans, digests, containers, schemas and the classes of other projects
)

// A Type is a Writable class or a schema. It is immutable and safe for concurrent use.
type Type struct {
	class string
	form  form

	// The rest is for all but Hadoop's scalars.
	decode       decoder
	toString     toString // if Hadoop has one for the class
	columns      []Column
	field        string // shown in place of the value
	defaultField string // the same, if field is empty, and not in JSON
	schema       bool
	plain        bool // a value that is one string shows as it is, like a Text
}

// form is an encoding. The order matters: see Verbatim, Kind and container.
type form uint8

const (
	formOpaque form = iota
	formRest
	formNull
	formText
	formBytes
	formUTF8
	formJavaUTF
	formByte
	formShort
	formInt
	formLong
	formVInt
	formVLong
	formFloat
	formDouble
	formBoolean
	formChar
	formMD5
	formDecoded // by a schema, or a known class
	formMap
	formArray
	formObject
)

// container reports whether values of the form hold other Writables.
func (f form) container() bool { return f >= formMap }

var classForms = map[string]form{
	TextClass:  formText,
	BytesClass: formBytes,
	LongClass:  formLong,
	NullClass:  formNull,

	hadoopIO + "UTF8":                   formUTF8,
	hadoopIO + "BooleanWritable":        formBoolean,
	hadoopIO + "ByteWritable":           formByte,
	hadoopIO + "ShortWritable":          formShort,
	hadoopIO + "IntWritable":            formInt,
	hadoopIO + "VIntWritable":           formVInt,
	hadoopIO + "VLongWritable":          formVLong,
	hadoopIO + "FloatWritable":          formFloat,
	hadoopIO + "DoubleWritable":         formDouble,
	hadoopIO + "MD5Hash":                formMD5,
	hadoopIO + "MapWritable":            formMap,
	hadoopIO + "SortedMapWritable":      formMap,
	hadoopIO + "ArrayPrimitiveWritable": formArray,
	hadoopIO + "ObjectWritable":         formObject,

	"org.apache.hadoop.hbase.io.ImmutableBytesWritable": formBytes,
}

// aliases are the short names that old headers use.
var aliases = map[string]string{
	"long":    LongClass,
	"null":    NullClass,
	"UTF8":    hadoopIO + "UTF8",
	"MD5Hash": hadoopIO + "MD5Hash",
}

// A typeName is a type as schemas spell it.
type typeName struct {
	name  string
	form  form   // as a field of a schema
	class string // the built-in Writable that holds such a value by itself
}

var typeNames = []typeName{
	{"utf", formJavaUTF, TextClass},
	{"text", formText, TextClass},
	{"bytes", formBytes, BytesClass},
	{"boolean", formBoolean, hadoopIO + "BooleanWritable"},
	{"byte", formByte, hadoopIO + "ByteWritable"},
	{"short", formShort, hadoopIO + "ShortWritable"},
	{"int", formInt, hadoopIO + "IntWritable"},
	{"long", formLong, LongClass},
	{"vint", formVInt, hadoopIO + "VIntWritable"},
	{"vlong", formVLong, hadoopIO + "VLongWritable"},
	{"float", formFloat, hadoopIO + "FloatWritable"},
	{"double", formDouble, hadoopIO + "DoubleWritable"},
}

func findTypeName(name string) (typeName, error) {
	for _, t := range typeNames {
		if strings.EqualFold(t.name, name) {
			return t, nil
		}
	}
	return typeName{}, fmt.Errorf("unknown type %q: the types are %s", name, flatTypeNames())
}

func flatTypeNames() string {
	var names []string
	for _, t := range typeNames {
		names = append(names, t.name)
	}
	return strings.Join(names, ", ")
}

// ForClass returns the Type of one of Hadoop's own classes or of its alias. Any other class gives an Opaque Type,
// even if [Spec.Type] knows it.
func ForClass(class string) *Type {
	class = canonical(class)
	t := &Type{class: class, form: classForms[class]}
	if t.form.container() {
		t.decode, t.toString, t.plain = t.form.decodeWhole, appendContainer, true
	}
	return t
}

func canonical(class string) string { return cmp.Or(aliases[class], class) }

// ForName returns the built-in Writable that holds one value of a schema type, such as "text" or "int".
func ForName(name string) (*Type, error) {
	t, err := findTypeName(name)
	if err != nil {
		return nil, err
	}
	return ForClass(t.class), nil
}

// Class returns the full name of the Java class, or "" for a schema.
func (t *Type) Class() string { return t.class }

// Kind returns the broad nature of the type.
func (t *Type) Kind() Kind {
	switch {
	case t.form == formOpaque:
		return Opaque
	case t.form == formNull:
		return Null
	case t.form <= formJavaUTF:
		return String
	case t.form <= formDouble:
		return Number
	}
	return Other
}

// Binary reports whether the type is BytesWritable, ImmutableBytesWritable or the schema "rest".
func (t *Type) Binary() bool { return t.form == formBytes || t.form == formRest }

// hivePlaceholder is the key class of old Hive tables. Its one byte means nothing.
const hivePlaceholder = "org.apache.hadoop.hive.ql.exec.ByteWritable"

// Placeholder reports whether a key, as AppendRaw shows it, is there only because a record must have one.
func (t *Type) Placeholder(shown []byte) bool {
	if len(shown) == 0 {
		return t.form == formNull || t.Binary() || t.form == formOpaque && t.class == "" // old Impala names no class
	}
	return len(shown) == 1 && t.class == hivePlaceholder
}

// Unknown reports whether the type shows as bytes what a schema could decode.
func (t *Type) Unknown() bool {
	return t.form == formOpaque && t.class != hivePlaceholder && t.class != ""
}

// Verbatim reports whether AppendRaw gives a suffix of the serialized bytes, which Content returns without copying.
// That holds for Text, the Binary types, NullWritable and opaque classes.
func (t *Type) Verbatim() bool { return t.form <= formBytes }

// Structured reports whether values may have members, which only Decode and JSON give by name.
func (t *Type) Structured() bool { return t.decode != nil }

// named says in err which class it is about.
func (t *Type) named(err error) error {
	if err == nil || t.class == "" {
		return err
	}
	if t.form == formDecoded {
		return fmt.Errorf("it does not fit %s as seqfs knows that class: %w; the schema 'rest' gives its bytes",
			simpleName(t.class), err)
	}
	return fmt.Errorf("not a valid %s: %w", simpleName(t.class), err)
}
