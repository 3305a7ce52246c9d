package mapfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"seqfs/internal/storage"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

// A Writer writes a MapFile from records that arrive in key order. It is not safe for concurrent use.
//
// The index holds the first key of each block, so a look-up reads about one block. Without block compression, that is
// the first key after each sync.
type Writer struct {
	data, index memberWriter
	keyType     *writable.Type

	order, lastOrder []byte // sort keys
}

// A memberWriter writes one of a MapFile's two archives.
type memberWriter struct {
	out     storage.Output
	archive *seqfile.Writer
}

// NewWriter starts a MapFile in dir. The header and the options are those of its data, and the key class must have a
// known order. The caller must Close or Discard the Writer, and then commits dir.
func NewWriter(dir storage.OutputDir, header seqfile.Header, options ...seqfile.WriterOption) (*Writer, error) {
	w := &Writer{keyType: writable.ForClass(header.KeyClass)}
	if w.keyType.Kind() == writable.Opaque {
		return nil, fmt.Errorf("cannot write a MapFile of %s keys: their order is unknown", header.KeyClass)
	}
	indexHeader := seqfile.Header{KeyClass: header.KeyClass, ValueClass: writable.LongClass, Compression: seqfile.PerBlock}
	err := w.index.start(dir, "index", indexHeader)
	if err == nil {
		err = w.data.start(dir, "data", header, append([]seqfile.WriterOption{seqfile.OnBlock(w.addToIndex)}, options...)...)
	}
	if err != nil {
		w.Discard()
		return nil, err
	}
	return w, nil
}

// Append adds a record, as [seqfile.Writer.Append] does. Its key must not sort before the previous one.
func (w *Writer) Append(key, value []byte) error {
	var ok bool
	if w.order, ok = w.keyType.AppendSortKey(w.order[:0], key); !ok {
		return errors.New("a MapFile's key is malformed, or of a class that has no order")
	}
	if bytes.Compare(w.order, w.lastOrder) < 0 {
		return errors.New("a MapFile's keys must arrive in order")
	}
	if err := w.data.archive.Append(key, value); err != nil {
		return err
	}
	w.order, w.lastOrder = w.lastOrder, w.order
	return nil
}

// Close finishes both files and commits them to the directory.
func (w *Writer) Close() error {
	defer w.Discard()
	if err := w.data.finish(); err != nil { // first, because its last blocks add to the index
		return err
	}
	return w.index.finish()
}

// Discard abandons what Close has not committed, so it can be deferred.
func (w *Writer) Discard() {
	w.data.discard()
	w.index.discard()
}

// Size returns the total length of both files. Call it after Close.
func (w *Writer) Size() int64 { return w.data.archive.Size() + w.index.archive.Size() }

func (w *Writer) addToIndex(key []byte, offset int64) error {
	return w.index.archive.Append(key, binary.BigEndian.AppendUint64(nil, uint64(offset)))
}

func (m *memberWriter) start(
	dir storage.OutputDir, name string, header seqfile.Header, options ...seqfile.WriterOption,
) error {
	out, err := dir.Create(name)
	if err != nil {
		return err
	}
	m.out = out
	m.archive, err = seqfile.NewWriter(out, header, options...)
	return err
}

func (m *memberWriter) finish() error {
	if err := m.archive.Close(); err != nil {
		return err
	}
	return m.out.Commit()
}

func (m *memberWriter) discard() {
	if m.archive != nil {
		_ = m.archive.Close() // only to end its goroutines
	}
	if m.out != nil {
		m.out.Discard()
	}
}
