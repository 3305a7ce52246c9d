package writable

import (
	"errors"
	"fmt"
	"strings"

	"seqfs/seqfile/writable/value"
)

// ParseSchema returns the Type of a custom Writable from a list of what its write method writes: "name:type,...", or
// one bare type. A field named _ is read and not shown.
//
//	utf                              DataOutput.writeUTF
//	text, bytes                      as Text and BytesWritable
//	boolean, byte, short, int, long  as DataOutput writes them; also float and double
//	vint, vlong                      see [ReadVLong]
//	decimal, date, time, timestamp   as Sqoop writes them
//	rest                             all bytes that remain
//	opt<T>, nullable<T>              a boolean, then T if that is true, or for nullable false
//	list<T>, vlist<T>                an int or a vint count, then the items
//	map<K,V>                         an int count, then keys and values in turn
//	{name:type,...}                  the fields of a nested Writable
func ParseSchema(schema string) (*Type, error) {
	e, err := parseSchema(schema)
	if err != nil {
		return nil, err
	}
	decode, err := vocabulary(nil).compile(e)
	switch {
	case err != nil:
		return nil, err
	case e.word == "rest":
		return &Type{form: formRest}, nil
	}
	columns, _ := ParseColumns(schema) // only Parse needs them
	return &Type{form: formDecoded, decode: decode, columns: columns, schema: true, plain: e.args == nil}, nil
}

func parseSchema(schema string) (expr, error) {
	// A field's name may hold brackets too.
	beforeColon, _, hasColon := strings.Cut(strings.TrimSpace(schema), ":")
	opened := strings.Count(beforeColon, "{") - strings.Count(beforeColon, "}")
	word, _, hasArgs := strings.Cut(beforeColon, "<")
	_, generic := generics[strings.ToLower(strings.TrimSpace(word))]
	if !hasColon && beforeColon != "" || opened > 0 && (beforeColon[0] == '{' || hasArgs && generic) {
		return parseAll(schema, (*parser).typ)
	}
	return parseAll(schema, (*parser).fields)
}

// generics tells how many types each type takes between angle brackets.
var generics = map[string]int{"opt": 1, "nullable": 1, "list": 1, "vlist": 1, "map": 2}

// A vocabulary holds the types that a known class needs beyond those of the language.
type vocabulary map[string]decoder

// mustCompile compiles a schema of this package's own.
func (v vocabulary) mustCompile(schema string) decoder {
	e, err := parseSchema(schema)
	if err != nil {
		panic(err)
	}
	decode, err := v.compile(e)
	if err != nil {
		panic(err)
	}
	return decode
}

func (v vocabulary) compile(e expr) (decoder, error) {
	if e.word == structWord && e.args != nil {
		fields, err := compileArgs(e, v.compile)
		return structOf(e, fields), err
	}
	if generics[e.word] == 0 {
		return v.scalar(e)
	}
	if err := e.takes(generics[e.word]); err != nil {
		return nil, err
	}
	args, err := compileArgs(e, v.compile)
	if err != nil {
		return nil, err
	}
	switch item := args[0]; e.word {
	case "opt", "nullable":
		return optional(e.word == "opt", item), nil
	case "list":
		return func(r *reader) { r.collect(value.List, r.integer(formInt), item) }, nil
	case "vlist":
		return func(r *reader) { r.collect(value.List, r.integer(formVInt), item) }, nil
	}
	entry := entryOf(args[0], args[1])
	return func(r *reader) { r.collect(value.Map, r.integer(formInt), entry) }, nil
}

func (v vocabulary) scalar(e expr) (decoder, error) {
	decode := v[e.word]
	if t, err := findTypeName(e.word); err == nil {
		decode = t.form.decode
	}
	switch e.word {
	case "rest":
		decode = formRest.decode
	case "decimal":
		decode = sqoopDecimal
	case "date":
		decode = sqoopDate
	case "time":
		decode = sqoopTime
	case "timestamp":
		decode = sqoopTimestamp
	}
	switch {
	case decode == nil:
		return nil, fmt.Errorf("unknown type %q: the types are %s, decimal, date, time, timestamp, rest, opt<T>, "+
			"nullable<T>, list<T>, vlist<T>, map<K,V> and {name:type,...}", e.word, flatTypeNames())
	case e.args != nil || e.size != "":
		return nil, fmt.Errorf("write it as %s alone", e.word)
	}
	return decode, nil
}

func structOf(e expr, fields []decoder) decoder {
	return func(r *reader) {
		opened := r.open(value.Struct)
		for i, decode := range fields {
			if !r.ok() {
				break
			}
			field, before := &e.args[i], r.Len()
			decode(r.named(field.name))
			if r.depth == 1 && i == len(fields)-1 && len(r.in) > 0 {
				r.failf("it is the last, but %d bytes follow it", len(r.in))
			}
			if r.err != nil {
				r.blame(fmt.Sprintf("%q (%s)", field.name, field.word))
			}
			if field.name == hiddenField {
				r.Truncate(before)
			}
		}
		r.close(opened)
	}
}

// optional decodes a flag, and then an item if the flag equals present.
func optional(present bool, item decoder) decoder {
	return func(r *reader) {
		if r.flag() == present {
			item(r)
		} else {
			r.Null()
		}
	}
}

func entryOf(key, item decoder) decoder {
	return func(r *reader) {
		r.key(key)
		item(r)
	}
}

// A Column is a field that can be given as text.
type Column struct {
	Name, Type string
	form       form
}

// ParseColumns returns the fields of a schema that [Type.Parse] can write: a list of fields that are all shown, and of
// the types from utf to vlong.
func ParseColumns(schema string) ([]Column, error) {
	e, err := parseAll(schema, (*parser).fields)
	if err != nil {
		return nil, err
	}
	columns, err := compileArgs(e, func(field expr) (Column, error) {
		t, err := findTypeName(field.word)
		if err == nil && field.name == hiddenField {
			err = errors.New("a field of this name would not be shown")
		}
		return Column{field.name, t.name, t.form}, err
	})
	if err == nil {
		_, err = vocabulary(nil).compile(e)
	}
	if err != nil {
		return nil, err
	}
	return columns, nil
}
