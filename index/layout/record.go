package layout

import (
	"bytes"
	"fmt"
	"math"

	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

// A Range is a stretch of a page.
type Range struct{ Start, End uint32 }

// A RecordError is about a record that the layout cannot show.
type RecordError struct {
	File   *seqfile.File
	Record int64 // from 1, counted from the start of the block until a caller knows better
	Offset int64
	Err    error
}

func (e *RecordError) Error() string {
	return fmt.Sprintf("%s: record %d (offset %d): %v", e.File.Name, e.Record, e.Offset, e.Err)
}

func (e *RecordError) Unwrap() error { return e.Err }

// A record is a stored record as the tree shows it.
type record struct {
	number int    // in its block
	path   []byte // as stored; nil under Records, where it is the part's
	key    []byte // for by-key; empty if there is none
	label  []byte // what stands before the value in the line
	tab    bool   // between the two
	value  []byte // nil unless the values were asked for

	Range // in the page; except under Files, a line feed ends it
}

// labelSize returns how far into its range the value starts.
func (r *record) labelSize() uint32 {
	if r.tab {
		return uint32(len(r.label)) + 1
	}
	return uint32(len(r.label))
}

// appendText appends the record's text, without a line feed.
func (r *record) appendText(dst []byte) []byte {
	dst = append(dst, r.label...)
	if r.tab {
		dst = append(dst, '\t')
	}
	return append(dst, r.value...)
}

// A recordReader goes through a block. Pages and placements both come from it, so they cannot disagree.
type recordReader struct {
	*Layout
	block      *seqfile.Block
	wantValues bool

	record
	hasLabel           bool   // the key belongs in the line, even if the user leaves it out
	keyText, valueText []byte // for types that are not verbatim
}

// each calls visit with every record in turn, and returns the size of the page.
func (r *recordReader) each(visit func(*record) error) (pageSize uint32, err error) {
	for r.number = range r.block.Len() {
		if err = r.read(); err == nil {
			err = visit(&r.record)
		}
		if err != nil {
			return 0, &RecordError{r.block.File, int64(r.number + 1), r.block.Offset(r.number), err}
		}
	}
	return r.End, nil
}

func (r *recordReader) read() error {
	stored, err := show(r.KeyType, &r.keyText, r.block.Key(r.number))
	if err != nil {
		return fmt.Errorf("key: %w", err)
	}
	valueStart, valueEnd := r.block.ValueRange(r.number)
	valueSize, _ := r.ValueType.ContentSize(valueEnd - valueStart) // the block has checked it
	if r.wantValues {
		if r.value, err = r.showValue(&r.valueText, r.block.Value(r.number)); err != nil {
			return fmt.Errorf("value: %w", err)
		}
		valueSize = len(r.value)
	}
	r.hasLabel = r.splitKey(stored)
	r.label, r.tab = nil, false
	if r.hasLabel && !r.rules.Options.ValuesOnly {
		r.label, r.tab = r.key, r.ValueType.Kind() != writable.Null
	}

	start, size := int64(r.End), int64(r.labelSize())+int64(valueSize)+1
	switch {
	case r.inPlace():
		start, size = int64(valueEnd-valueSize), int64(valueSize)
	case r.Kind == Files:
		size = int64(valueSize)
	case r.Packed && r.Kind == Lines && string(stored[len(r.path):]) == seqfile.EmptyFileKey:
		r.key, size = nil, 0
	}
	if start+size > math.MaxUint32 {
		return fmt.Errorf("its block would show as more than %d bytes", math.MaxUint32)
	}
	r.Range = Range{uint32(start), uint32(start + size)}
	return nil
}

// splitKey finds the path and the key in a stored key, and reports whether the key stands in the line.
func (r *recordReader) splitKey(stored []byte) (hasLabel bool) {
	switch r.Kind {
	case Files:
		r.path, r.key = stored, stored
		return false
	case Lines:
		if tab := bytes.IndexByte(stored, '\t'); tab >= 0 {
			r.path, r.key = stored[:tab], stored[tab+1:]
			return true
		}
		r.path, r.key = stored, nil
		if !r.Packed && r.rules.Options.Kind == "" { // the guess may have taken keys for paths
			r.key = stored
		}
		return false
	}
	if r.KeyType.Placeholder(stored) {
		r.key = nil
		return false
	}
	r.key = stored
	return true
}

// show returns a serialized key or value as it is in a line, using buffer if it must.
func show(t *writable.Type, buffer *[]byte, serialized []byte) (text []byte, err error) {
	if t.Verbatim() {
		return t.Content(serialized)
	}
	*buffer, err = t.AppendRaw((*buffer)[:0], serialized)
	return *buffer, err
}

// showValue is like show, but leaves the bytes of a file unescaped.
func (l *Layout) showValue(buffer *[]byte, serialized []byte) (text []byte, err error) {
	if l.Kind != Files || l.ValueType.Verbatim() {
		return show(l.ValueType, buffer, serialized)
	}
	*buffer, err = l.ValueType.AppendFile((*buffer)[:0], serialized)
	return *buffer, err
}
