package mapfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

// A Writer writes a MapFile from records that arrive in key order. It is not safe for concurrent use.
//
// The index holds the first key of each block, so a look-up reads about one block. Without block compression, that is
// the first key after each sync.
type Writer struct {
	data, index *seqfile.Writer
	keyType     *writable.Type

	order, lastOrder []byte // sort keys
}

// NewWriter starts a MapFile on the files that will be called "data" and "index". The header and the options are those
// of its data, and the key class must have a known order. The caller must Close the Writer, which closes neither file.
func NewWriter(data, index io.Writer, header seqfile.Header, options ...seqfile.WriterOption) (*Writer, error) {
	w := &Writer{keyType: writable.ForClass(header.KeyClass)}
	if w.keyType.Kind() == writable.Opaque {
		return nil, fmt.Errorf("cannot write a MapFile of %s keys: their order is unknown", header.KeyClass)
	}
	indexHeader := seqfile.Header{KeyClass: header.KeyClass, ValueClass: writable.LongClass, Compression: seqfile.PerBlock}
	var err error
	if w.index, err = seqfile.NewWriter(index, indexHeader); err != nil {
		return nil, err
	}
	options = append([]seqfile.WriterOption{seqfile.OnBlock(w.addToIndex)}, options...)
	if w.data, err = seqfile.NewWriter(data, header, options...); err != nil {
		return nil, cmp.Or(err, w.index.Close())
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
	if err := w.data.Append(key, value); err != nil {
		return err
	}
	w.order, w.lastOrder = w.lastOrder, w.order
	return nil
}

// Close writes what is pending. It may be called again, with the same result.
func (w *Writer) Close() error {
	return cmp.Or(w.data.Close(), w.index.Close()) // the data first, because its last blocks add to the index
}

// Written is [seqfile.Writer.Written] for the data.
func (w *Writer) Written() (int64, error) { return w.data.Written() }

// Size returns the total length of both files. Call it after Close.
func (w *Writer) Size() int64 { return w.data.Size() + w.index.Size() }

func (w *Writer) addToIndex(key []byte, offset int64) error {
	return w.index.Append(key, binary.BigEndian.AppendUint64(nil, uint64(offset)))
}
