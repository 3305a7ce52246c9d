package layout

import (
	"bytes"
	"fmt"
	"math"

	"seqfs/internal/scratch"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

// hivePlaceholder is the key class of old Hive tables. Its one byte means nothing.
const hivePlaceholder = "org.apache.hadoop.hive.ql.exec.ByteWritable"

// A Range is a stretch of a page.
type Range struct{ Start, End uint32 }

// A Placer is told where a block's records go. Its arguments are valid during the call.
type Placer interface {
	// File says that the next bytes of the file at path, the stored one, lie in r. It is called once for each record.
	File(path []byte, r Range) error
	// Key says that r, in the file last named, belongs under key. The same key and range may come twice.
	Key(key []byte, r Range) error
}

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

// A Page is the bytes of a block's records as the tree shows them.
type Page struct {
	Bytes []byte
	owner interface {
		Footprint() (heap, disk int)
		Release()
	}
}

// Footprint returns the bytes that the page occupies on the heap and in temporary files.
func (p Page) Footprint() (heap, disk int) { return p.owner.Footprint() }

// Release recycles the page's memory.
func (p Page) Release() { p.owner.Release() }

// Render makes the page of a block, and takes over the duty to release the block.
func (l *Layout) Render(b *seqfile.Block) (Page, error) {
	if l.inPlace() {
		b.KeepOnlyValues()
		return Page{b.Values(), b}, nil
	}
	defer b.Release()
	w := walker{Layout: l, page: new(scratch.Buffer)}
	if err := w.walk(b); err != nil {
		w.page.Release()
		return Page{}, err
	}
	return Page{w.page.Items, w.page}, nil
}

// Place tells placer where each record of a block lies in its page, and returns the page's size.
func (l *Layout) Place(b *seqfile.Block, placer Placer) (pageSize uint32, err error) {
	w := walker{Layout: l, placer: placer}
	if l.NeedsValues() {
		w.page = new(scratch.Buffer)
		defer w.page.Release()
	}
	err = w.walk(b)
	return uint32(w.size), err
}

// A walker goes through a block. Render and Place share it, so they cannot disagree.
type walker struct {
	*Layout
	placer Placer          // nil when only rendering
	page   *scratch.Buffer // nil when only measuring
	size   int

	keyText, valueText []byte // for types that are not verbatim
	lineKeys           [][]byte
}

func (w *walker) walk(b *seqfile.Block) error {
	if w.page != nil {
		if err := w.page.Grow(len(b.Values()) + 8*b.Len()); err != nil { // most often enough
			return err
		}
	}
	for i := range b.Len() {
		if err := w.record(b, i); err != nil {
			return &RecordError{b.File, int64(i + 1), b.Offset(i), err}
		}
	}
	return nil
}

func (w *walker) record(b *seqfile.Block, i int) error {
	stored, err := show(w.KeyType, &w.keyText, b.Key(i))
	if err != nil {
		return fmt.Errorf("key: %w", err)
	}
	var value []byte
	valueStart, valueEnd := b.ValueRange(i)
	valueSize, _ := w.ValueType.ContentSize(valueEnd - valueStart) // the block has checked it
	if w.page != nil {
		if value, err = show(w.ValueType, &w.valueText, b.Value(i)); err != nil {
			return fmt.Errorf("value: %w", err)
		}
		valueSize = len(value)
	}
	if w.inPlace() {
		w.size = valueEnd - valueSize
	}

	path, key, hasKey := w.split(stored)
	start := w.size
	if w.Packed && w.Kind == Lines && string(stored[len(path):]) == seqfile.EmptyFileKey {
		return w.place(path, nil, start, start, start)
	}
	var label []byte
	tab := false
	if w.Kind != Files && hasKey && !w.ValuesOnly {
		label, tab = key, w.ValueType.Kind() != writable.Null
	}
	// A file's last line may lack its line feed, but by-key shows it with one. So that line feed is in the page.
	lineFeed := w.Kind != Files || w.finder != nil
	if err := w.append(label, tab, value, valueSize, lineFeed); err != nil {
		return err
	}
	if w.Kind == Files {
		return w.place(path, key, start, start, start+valueSize)
	}
	return w.place(path, key, start, w.size-valueSize-1, w.size)
}

// split returns the path and the key in a stored key. Under Records the path is nil: it is the part's.
func (l *Layout) split(stored []byte) (path, key []byte, hasKey bool) {
	switch l.Kind {
	case Lines:
		if tab := bytes.IndexByte(stored, '\t'); tab >= 0 {
			return stored[:tab], stored[tab+1:], true
		}
		return stored, nil, false
	case Files:
		return stored, stored, true
	}
	if l.isPlaceholder(stored) {
		return nil, nil, false
	}
	return nil, stored, true
}

func (l *Layout) isPlaceholder(storedKey []byte) bool {
	if len(storedKey) == 0 {
		return l.KeyType.Kind() == writable.Null || l.KeyType.Binary()
	}
	return len(storedKey) == 1 && l.KeyType.Class() == hivePlaceholder
}

func (w *walker) append(label []byte, tab bool, value []byte, valueSize int, lineFeed bool) error {
	size := len(label) + valueSize
	if tab {
		size++
	}
	if lineFeed {
		size++
	}
	if w.size += size; w.size > math.MaxUint32 {
		return fmt.Errorf("its block would show as more than %d bytes", math.MaxUint32)
	}
	if w.page == nil {
		return nil
	}
	if err := w.page.Grow(size); err != nil {
		return err
	}
	page := append(w.page.Items, label...)
	if tab {
		page = append(page, '\t')
	}
	page = append(page, value...)
	if lineFeed {
		page = append(page, '\n')
	}
	w.page.Items = page
	return nil
}

// place reports a record that shows as the page's bytes from start to end, of which by-key shows those from valueStart.
func (w *walker) place(path, key []byte, start, valueStart, end int) error {
	if w.placer == nil {
		return nil
	}
	if err := w.placer.File(path, Range{uint32(start), uint32(end)}); err != nil {
		return err
	}
	if w.finder != nil {
		return w.placeLines(start, end)
	}
	if len(key) == 0 {
		return nil
	}
	return w.placer.Key(key, Range{uint32(valueStart), uint32(end)})
}

// show returns a serialized key or value as the tree shows it, using buffer if it must.
func show(t *writable.Type, buffer *[]byte, serialized []byte) (text []byte, err error) {
	if t.Verbatim() {
		return t.Content(serialized)
	}
	*buffer, err = t.AppendRaw((*buffer)[:0], serialized)
	return *buffer, err
}
