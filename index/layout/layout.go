// Package layout gives every record a path and bytes in the tree, and finds the events in it.
//
// A layout turns a block into a page: the bytes that the block's records show in the tree, end to end. Every file of
// the tree, filtered or not, is a series of ranges of pages. A page does not depend on the look-ups.
//
//	lines, records   key TAB value LF | key TAB value LF | ...
//	files            value | value | ...
//
// Where the values are strings, a record's place in the page follows from its key and the size of its value, so
// without selectors an index can be built without decoding any value.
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

// A Spec is what a part's header adds to the Rules. It is plain data, so an index can store it.
type Spec struct {
	Kind       Kind
	Key, Value writable.Spec
	Packed     bool // seqfs wrote the archive
}

// SpecFor applies the rules to a header. Kind stays empty if it has to be guessed.
func (r *Rules) SpecFor(header *seqfile.Header) Spec {
	spec := Spec{Kind: r.Options.Kind}
	spec.Key, spec.Value = r.Options.Values.Specs(header.KeyClass, header.ValueClass, header.Metadata)
	if stored, err := ParseKind(header.Metadata[seqfile.MetaLayout]); err == nil {
		spec.Kind, spec.Packed = cmp.Or(spec.Kind, stored), true
	}
	return spec
}

// A Layout places the records of one group of parts. It is safe for concurrent use.
type Layout struct {
	Spec
	KeyType, ValueType *writable.Type

	rules     *Rules
	keyIsTime bool // if it is a plausible one
}

// Layout returns the Layout of a Spec. Thousands of directories tend to share one.
func (r *Rules) Layout(spec Spec) (*Layout, error) {
	if made, ok := r.layouts.Load(spec); ok {
		return made.(*Layout), nil
	}
	keyType, keyErr := spec.Key.Type()
	valueType, valueErr := spec.Value.Type()
	if err := errors.Join(keyErr, valueErr); err != nil {
		return nil, err
	}
	l := &Layout{spec, keyType, valueType, r, r.clock == nil && keyType.Class() == writable.LongClass}
	r.layouts.Store(spec, l)
	if r.Options.Using != nil {
		r.Options.Using(keyType, valueType)
	}
	return l, nil
}

// Layouts yields every Layout that has been asked for so far.
func (r *Rules) Layouts(yield func(*Layout) bool) {
	r.layouts.Range(func(_, made any) bool { return yield(made.(*Layout)) })
}

// NeedsValues reports whether Place needs a block's values, and not only their sizes.
func (l *Layout) NeedsValues() bool {
	return !l.ValueType.Verbatim() || l.rules.selects() || l.Kind == Files && l.keyIsTime
}

// inPlace reports whether a block's values, prefixes and all, can serve as its page.
func (l *Layout) inPlace() bool { return l.Kind == Files && l.ValueType.Verbatim() }

// CanSerializeKeys reports whether by-key/K holds just the records whose stored key SerializeKey makes of K.
func (l *Layout) CanSerializeKeys() bool {
	kind := l.KeyType.Kind()
	return l.Kind == Records && !l.rules.selects() && (kind == writable.String || kind == writable.Number)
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
