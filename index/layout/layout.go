// Package layout gives every record a path, a key and bytes in the tree.
//
// A layout turns a block into a page: the bytes that the block's records show in the tree, end to end. Every file of
// the tree, and every file below by-key, is a series of ranges of pages.
//
//	lines, records   key TAB value LF | key TAB value LF | ...
//	files            value | value | ...
//
// Where the values are strings, a record's place in the page follows from its key and the size of its value, so
// an index can be built without decoding any value.
package layout

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

// A Kind is one way to make files of records.
type Kind string

// The kinds of layout.
const (
	Lines   Kind = "lines"   // the key is a path, a TAB and a key; the record is a line of that file
	Files   Kind = "files"   // the key is a path; the value is that file
	Records Kind = "records" // the record is a line of a file named after its part
)

// ParseKind returns the Kind of a name.
func ParseKind(name string) (Kind, error) {
	if kind := Kind(name); slices.Contains([]Kind{Lines, Files, Records}, kind) {
		return kind, nil
	}
	return "", fmt.Errorf("unknown layout %q: use lines, files or records", name)
}

// Options are a user's wishes. The zero value leaves everything to the archive.
type Options struct {
	Kind                   Kind
	KeySchema, ValueSchema string
	ValuesOnly             bool   // leave keys out of lines
	ExactPrefix            bool   // drop StripPrefix from paths instead of the prefix that they share
	StripPrefix            string // under ExactPrefix
	LineKeys               LineKeys
}

// Check reports options that cannot work on any archive.
func (o Options) Check() error {
	_, err := New(Spec{Options: o})
	return err
}

// A Spec is all that a Layout is made from. It is plain data, so an index can store it.
type Spec struct {
	Options
	KeyClass, ValueClass string
	Packed               bool // seqfs wrote the archive
}

// SpecFor completes a user's options from a header. Kind stays empty if it has to be guessed.
func SpecFor(header *seqfile.Header, options Options) Spec {
	spec := Spec{
		Options:    options,
		KeyClass:   writable.ForClass(header.KeyClass).Class(),
		ValueClass: writable.ForClass(header.ValueClass).Class(),
	}
	if stored, err := ParseKind(header.Metadata[seqfile.MetaLayout]); err == nil {
		spec.Kind, spec.Packed, spec.ExactPrefix = cmp.Or(spec.Kind, stored), true, true
	}
	spec.KeySchema = cmp.Or(spec.KeySchema, header.Metadata[seqfile.MetaKeySchema])
	spec.ValueSchema = cmp.Or(spec.ValueSchema, header.Metadata[seqfile.MetaValueSchema])
	if spec.KeySchema != "" || spec.ValueSchema != "" {
		spec.Kind = cmp.Or(spec.Kind, Records)
	}
	return spec
}

// A Layout places the records of one group of parts. It is safe for concurrent use.
type Layout struct {
	Spec
	KeyType, ValueType *writable.Type

	finder keyFinder // nil if the stored keys are the keys
}

// New returns the Layout of a Spec.
func New(spec Spec) (*Layout, error) {
	l := &Layout{Spec: spec}
	var keyErr, valueErr, finderErr error
	l.KeyType, keyErr = typeOf("key", spec.KeyClass, spec.KeySchema)
	l.ValueType, valueErr = typeOf("value", spec.ValueClass, spec.ValueSchema)
	l.finder, finderErr = spec.LineKeys.compile()
	if err := errors.Join(keyErr, valueErr, finderErr); err != nil {
		return nil, err
	}
	return l, nil
}

func typeOf(role, class, schema string) (*writable.Type, error) {
	if schema == "" {
		return writable.ForClass(class), nil
	}
	t, err := writable.ParseSchema(schema)
	if err != nil {
		return nil, fmt.Errorf("%s schema: %w", role, err)
	}
	return t, nil
}

// NeedsValues reports whether Place needs a block's values, and not only their sizes.
func (l *Layout) NeedsValues() bool { return !l.ValueType.Verbatim() || l.finder != nil }

// KeysArePaths reports whether by-key can tell nothing that the tree does not.
func (l *Layout) KeysArePaths() bool { return l.Kind == Files && l.finder == nil }

// inPlace reports whether a block's values, prefixes and all, can serve as its page.
func (l *Layout) inPlace() bool { return l.Kind == Files && !l.NeedsValues() }

// CanSerializeKeys reports whether a key of by-key stands for one whole stored key, which SerializeKey can make.
func (l *Layout) CanSerializeKeys() bool {
	kind := l.KeyType.Kind()
	return l.Kind == Records && l.finder == nil && (kind == writable.String || kind == writable.Number)
}

// SerializeKey returns the stored key that shows as key, if there can be one.
func (l *Layout) SerializeKey(key string) (serialized []byte, ok bool) {
	serialized, err := l.KeyType.Parse(nil, key)
	if err != nil {
		return nil, false
	}
	shown, err := l.KeyType.AppendRaw(nil, serialized)
	return serialized, err == nil && key != "" && string(shown) == key
}
