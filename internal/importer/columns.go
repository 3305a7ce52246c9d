package importer

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"seqfs/seqfile/writable"
)

const javaClassName = `^[\pL_$][\pL\pN_$]*(\.[\pL_$][\pL\pN_$]*)*$`

// A column is one column of a table and the type that it is stored as.
type column struct {
	name, typeName string
	encoding       *writable.Type
	isField        bool // of a custom class; encoding then knows it by another name
}

// parseColumns reads "column:type,...". With custom set, the columns are the fields of one class, and otherwise each is
// a built-in Writable.
func parseColumns(spec string, custom bool) ([]column, error) {
	fields, err := writable.ParseColumns(spec)
	if err != nil {
		return nil, err
	}
	var columns []column
	for _, field := range fields {
		c := column{name: field.Name, typeName: field.Type, isField: custom}
		if custom {
			c.encoding, err = writable.ParseSchema("cell:" + field.Type)
		} else {
			c.encoding, err = writable.ForName(field.Type)
		}
		if err != nil {
			return nil, err
		}
		columns = append(columns, c)
	}
	return columns, nil
}

// recordColumns returns the key's column, then the value's.
func (o Options) recordColumns() ([]column, error) {
	key, err := parseColumns(o.Key, false)
	if err != nil {
		return nil, fmt.Errorf("the key: %w", err)
	}
	values, err := parseColumns(o.Value, o.ValueClass != "")
	switch {
	case err != nil:
		return nil, fmt.Errorf("the value: %w", err)
	case len(key) > 1:
		return nil, errors.New("the key must be one column")
	case o.ValueClass == "" && len(values) > 1:
		return nil, errors.New("several value columns need --value-class, the Java class that has them as fields")
	case o.ValueClass != "" && !regexp.MustCompile(javaClassName).MatchString(o.ValueClass):
		return nil, fmt.Errorf("%q is not the name of a Java class", o.ValueClass)
	case o.ValueClass != "" && writable.ForClass(o.ValueClass).Kind() != writable.Opaque:
		return nil, fmt.Errorf("%s has a form of its own: for a built-in Writable, leave --value-class out", o.ValueClass)
	}
	return append(key, values...), nil
}

// appendCell appends the serialized form of a cell.
func (c *column) appendCell(dst []byte, cell string, decimalComma bool) ([]byte, error) {
	switch c.typeName {
	case "text", "utf":
		if !utf8.ValidString(cell) {
			return nil, fmt.Errorf("%.40q is not UTF-8: save the table as UTF-8, or use the type bytes", cell)
		}
	case "float", "double":
		switch comma := strings.Contains(cell, ","); {
		case decimalComma && strings.Contains(cell, "."):
			return nil, fmt.Errorf("%.40q has a point, but decimal commas are expected", cell)
		case decimalComma:
			cell = strings.Replace(cell, ",", ".", 1)
		case comma:
			return nil, fmt.Errorf("%.40q has a comma: remove thousands separators, or use --decimal-comma", cell)
		}
	}
	dst, err := c.encoding.Parse(dst, cell)
	if err != nil && c.isField {
		err = fmt.Errorf("field %q (%s): %w", c.name, c.typeName, cmp.Or(errors.Unwrap(err), err))
	}
	return dst, err
}
