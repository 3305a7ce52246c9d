package writable

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"seqfs/seqfile/writable/value"
)

// In Hive's default format, LazySimpleSerDe, a row is text. Each level of nesting has a separator of its own, and a map
// takes two: one between its entries, and one after each key. \N is null at any level, and binary is base64.
const (
	hiveSeparators = "\x01\x02\x03\x04\x05\x06\x07\x08\x0b\x0e\x0f\x10\x11\x12\x13\x14\x15\x16\x17\x18\x19\x1a"
	hiveNull       = `\N`
)

// A hiveCell builds the value that the text of a cell stands for.
type hiveCell func(r *reader, text []byte)

// hiveType returns the Type of the rows in a class of Text or bytes.
func hiveType(class, columns string) (*Type, error) {
	e, err := parseAll(columns, (*parser).fields)
	if err != nil {
		return nil, fmt.Errorf("the Hive columns: %w", err)
	}
	row, err := compileHiveType(e, 0)
	if err != nil {
		return nil, fmt.Errorf("the Hive columns: %w", err)
	}
	holder := classForms[class]
	if holder != formText && holder != formBytes {
		return nil, fmt.Errorf("a Hive row is a Text or a BytesWritable, not a %s", class)
	}
	return &Type{form: formDecoded, decode: func(r *reader) { row(r, r.body(holder)) }}, nil
}

// compileHive compiles a type whose cell may be null.
func compileHive(e expr, level int) (hiveCell, error) {
	cell, err := compileHiveType(e, level)
	return func(r *reader, text []byte) {
		if string(text) == hiveNull {
			r.Null()
		} else {
			cell(r, text)
		}
	}, err
}

func compileHiveType(e expr, level int) (hiveCell, error) {
	if e.args == nil {
		return hiveScalar(e)
	}
	inner := level + 1
	if e.word == "map" {
		inner++
	}
	if inner > len(hiveSeparators) {
		return nil, fmt.Errorf("%w: Hive's types may be %d levels deep", errLimit, len(hiveSeparators))
	}
	args, err := compileArgs(e, func(arg expr) (hiveCell, error) { return compileHive(arg, inner) })
	if err != nil {
		return nil, err
	}
	separator := []byte{hiveSeparators[level]}
	switch e.word {
	case structWord:
		return hiveStruct(e, args, separator), nil
	case "array":
		return hiveCollection(value.List, args[0], separator), e.takes(1)
	case "map":
		if e.takes(2) == nil && e.args[0].args != nil {
			return nil, errors.New("the key of a map must be of a primitive type")
		}
		return hiveCollection(value.Map, hiveEntry(args, []byte{hiveSeparators[level+1]}), separator), e.takes(2)
	case "uniontype":
		return hiveUnion(args, separator), nil
	}
	return nil, unknownHiveType(e)
}

// hiveStruct makes null of the fields that a row lacks, as Hive does for rows older than a column.
func hiveStruct(e expr, fields []hiveCell, separator []byte) hiveCell {
	return func(r *reader, text []byte) {
		opened := r.open(value.Struct)
		more := true
		for i := 0; i < len(fields) && r.ok(); i++ {
			name, cell := e.args[i].name, []byte(hiveNull)
			if more {
				cell, text, more = bytes.Cut(text, separator)
			}
			if name != hiddenField {
				r.field(name, func(r *reader) { fields[i](r, cell) })
			}
		}
		if more {
			r.failf("field %q: it is the last, but %d more follow it", e.args[len(fields)-1].name,
				1+bytes.Count(text, separator))
		}
		r.close(opened)
	}
}

func hiveCollection(kind value.Kind, item hiveCell, separator []byte) hiveCell {
	return func(r *reader, text []byte) {
		opened := r.open(kind)
		for more := len(text) > 0; more && r.ok(); {
			var cell []byte
			cell, text, more = bytes.Cut(text, separator)
			item(r, cell)
		}
		r.close(opened)
	}
}

func hiveEntry(keyAndItem []hiveCell, separator []byte) hiveCell {
	return func(r *reader, text []byte) {
		key, item, hasItem := bytes.Cut(text, separator)
		if keyAndItem[0](r, key); hasItem {
			keyAndItem[1](r, item)
		} else {
			r.Null()
		}
	}
}

func hiveUnion(branches []hiveCell, separator []byte) hiveCell {
	return func(r *reader, text []byte) {
		tag, item, _ := bytes.Cut(text, separator)
		if i, err := strconv.Atoi(string(tag)); err == nil && 0 <= i && i < len(branches) {
			branches[i](r, item)
		} else {
			r.failf("%.40q is not a tag of the union", tag)
		}
	}
}

var hiveIntegerBits = map[string]int{"tinyint": 8, "smallint": 16, "int": 32, "integer": 32, "bigint": 64}

func hiveScalar(e expr) (hiveCell, error) {
	var parse func(r *reader, text []byte) error
	switch bits := hiveIntegerBits[e.word]; {
	case bits > 0:
		parse = func(r *reader, text []byte) error {
			n, err := strconv.ParseInt(string(text), 10, bits)
			r.Int(n)
			return err
		}
	case e.word == "string" || e.word == "varchar" || e.word == "char":
		return func(r *reader, text []byte) { r.String(text) }, nil
	case e.word == "binary":
		return hiveBinary, nil
	default:
		if parse = hiveParsers[e.word]; parse == nil {
			return nil, unknownHiveType(e)
		}
	}
	return func(r *reader, text []byte) {
		if len(text) == 0 {
			r.Null()
		} else if err := parse(r, text); err != nil {
			r.failf("%.40q is not of the type %s", text, e.word)
		}
	}, nil
}

var hiveParsers = map[string]func(r *reader, text []byte) error{
	"float": func(r *reader, text []byte) error {
		n, err := strconv.ParseFloat(string(text), 32)
		r.Float32(float32(n))
		return err
	},
	"double": func(r *reader, text []byte) error {
		n, err := strconv.ParseFloat(string(text), 64)
		r.Float64(n)
		return err
	},
	"boolean": func(r *reader, text []byte) error {
		isTrue := strings.EqualFold(string(text), "true")
		if r.Bool(isTrue); !isTrue && !strings.EqualFold(string(text), "false") {
			return strconv.ErrSyntax
		}
		return nil
	},
	"decimal":   hiveTextOf("0123456789+-.eE"),
	"numeric":   hiveTextOf("0123456789+-.eE"),
	"date":      hiveTextOf("0123456789+-"),
	"timestamp": hiveTextOf("0123456789+-:. T"),
}

// hiveTextOf keeps a cell as the string that it is, if it is made of the right characters.
func hiveTextOf(characters string) func(r *reader, text []byte) error {
	return func(r *reader, text []byte) error {
		if r.String(text); len(bytes.TrimLeft(text, characters)) > 0 {
			return strconv.ErrSyntax
		}
		return nil
	}
}

// hiveBinary takes a cell that is not base64 as it is, as Hive does.
func hiveBinary(r *reader, text []byte) {
	if made, err := base64.StdEncoding.AppendDecode(r.made, text); err == nil {
		text = r.keep(made)
	}
	r.Bytes(text)
}

func unknownHiveType(e expr) error {
	return fmt.Errorf("unknown type %q: Hive's types are tinyint, smallint, int, bigint, float, double, decimal, "+
		"boolean, string, varchar, char, binary, date, timestamp, array<T>, map<K,V>, struct<name:T,...> and "+
		"uniontype<T,...>", e.word)
}
