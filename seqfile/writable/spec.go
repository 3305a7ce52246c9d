package writable

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// The header metadata that holds the schema of a custom class.
const (
	MetaKeySchema   = "seqfs.key.schema"
	MetaValueSchema = "seqfs.value.schema"
)

// Options say how a user wants keys and values decoded. The zero value leaves that to each file's header.
type Options struct {
	// KeySchemas and ValueSchemas each hold a SCHEMA for every class, or a CLASS=SCHEMA, which wins for that class.
	// CLASS may leave out its package.
	KeySchemas, ValueSchemas []string
	// HiveColumns are the "name:type,..." of a table whose rows the values hold in Hive's default format.
	HiveColumns string
	// ValueField names the field to show in place of the value.
	ValueField string
}

// Check reports options that cannot work on any file.
func (o Options) Check() error {
	if err := checkSchemas(o.KeySchemas); err != nil {
		return fmt.Errorf("key schema: %w", err)
	}
	if err := checkSchemas(o.ValueSchemas); err != nil {
		return fmt.Errorf("value schema: %w", err)
	}
	if o.HiveColumns == "" {
		return nil
	}
	if chooseSchema(o.ValueSchemas, "") != "" {
		return errors.New("give Hive columns or a value schema, not both")
	}
	_, err := Spec{Class: TextClass, HiveColumns: o.HiveColumns}.Type()
	return err
}

func checkSchemas(schemas []string) error {
	seen := map[string]bool{}
	for _, given := range schemas {
		if given == "" {
			continue
		}
		class, schema := cutClass(given)
		if _, err := ParseSchema(schema); err != nil {
			return err
		}
		if seen[class] {
			return fmt.Errorf("two are given for %s: write each as CLASS=SCHEMA", cmp.Or(class, "all classes"))
		}
		seen[class] = true
	}
	return nil
}

// cutClass splits CLASS=SCHEMA. The class is empty for a schema that has none.
func cutClass(given string) (class, schema string) {
	foreign := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._$", r)
	}
	class, schema, found := strings.Cut(given, "=")
	if class = strings.TrimSpace(class); !found || class == "" || strings.ContainsFunc(class, foreign) {
		return "", given
	}
	return class, schema
}

// chooseSchema returns the schema that names class most exactly, or "".
func chooseSchema(schemas []string, class string) string {
	byClass := map[string]string{}
	for _, given := range schemas {
		name, schema := cutClass(given)
		byClass[name] = cmp.Or(schema, byClass[name])
	}
	return cmp.Or(byClass[class], byClass[simpleName(class)], byClass[""])
}

// simpleName returns a class without its package.
func simpleName(class string) string { return class[strings.LastIndexByte(class, '.')+1:] }

// Specs applies the options to the classes and metadata of a header.
func (o Options) Specs(keyClass, valueClass string, metadata map[string]string) (key, value Spec) {
	key.Class, value.Class = canonical(keyClass), canonical(valueClass)
	key.Schema = cmp.Or(chooseSchema(o.KeySchemas, key.Class), metadata[MetaKeySchema])
	value.Schema, value.Field = chooseSchema(o.ValueSchemas, value.Class), o.ValueField
	if value.Schema == "" {
		value.HiveColumns = o.HiveColumns
	}
	if !value.HasSchema() {
		value.Schema = metadata[MetaValueSchema]
	}
	key.AvroSchema, value.AvroSchema = metadata["avro.key.schema"], metadata["avro.value.schema"]
	return key, value
}

// A Spec is all that a Type is made from. It is plain data, so an index can store it.
type Spec struct {
	Class       string // in full, never an alias
	Schema      string // see [ParseSchema]; it wins over all that the class implies
	AvroSchema  string // as JSON
	HiveColumns string
	Field       string // to show in place of the value
}

// Strings returns the Spec in a form that [SpecOf] reads. It always has the same length.
func (s Spec) Strings() []string {
	return []string{s.Class, s.Schema, s.AvroSchema, s.HiveColumns, s.Field}
}

// SpecOf reverses [Spec.Strings].
func SpecOf(stored []string) Spec {
	var s [5]string
	copy(s[:], stored)
	return Spec{s[0], s[1], s[2], s[3], s[4]}
}

// HasSchema reports whether the user or the header has listed the fields.
func (s Spec) HasSchema() bool { return s.Schema != "" || s.HiveColumns != "" }

// Type returns the Type that the Spec describes.
func (s Spec) Type() (*Type, error) {
	t, err := s.wholeType()
	switch {
	case err != nil:
		return nil, err
	case s.Field != "" && t.decode == nil:
		return nil, fmt.Errorf("%s has no field %q: without a schema it has none", s.Class, s.Field)
	}
	t.field = s.Field
	return t, nil
}

func (s Spec) wholeType() (*Type, error) {
	switch {
	case s.Schema != "":
		return ParseSchema(s.Schema)
	case s.HiveColumns != "":
		return hiveType(s.Class, s.HiveColumns)
	case s.AvroSchema != "" && isAvro(s.Class):
		return avroType(s.Class, s.AvroSchema)
	}
	return cmp.Or(knownClass(s.Class), ForClass(s.Class)), nil
}

// StatedType returns the Type that an intact record is sure to fit: that of a schema, or else the one of [ForClass].
func (s Spec) StatedType() (*Type, error) {
	if !s.HasSchema() {
		return ForClass(s.Class), nil
	}
	return s.wholeType()
}
