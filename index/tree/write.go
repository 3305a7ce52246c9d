package tree

import (
	"encoding/binary"

	"seqfs/index/blob"
	"seqfs/index/layout"
	"seqfs/internal/sorter"
)

// Write adds a finished tree to a blob. It leaves the builder as it is.
func (b *Builder) Write(w *blob.Writer) error {
	b.writeNodes(w)
	for _, id := range b.naming.order.Items {
		w.Add(b.naming.name(id))
	}
	w.EndSection(nil)
	if err := b.writeByName(w); err != nil {
		return err
	}
	var field [4]byte
	for _, node := range b.blockFiles.Items {
		w.Add(le.AppendUint32(field[:0], node))
	}
	w.EndSection(nil)
	if err := WriteList(w, b.spans.Items); err != nil {
		return err
	}
	w.EndSection(nil)
	w.EndSection(b.targets.Items)
	return nil
}

func (b *Builder) writeNodes(w *blob.Writer) {
	row, spans := make([]byte, 0, nodeRowSize), b.spans.Items
	var nameEnd, byteEnd int64
	for _, id := range b.naming.order.Items {
		d := &b.naming.drafts.Items[id]
		nameEnd += int64(len(b.naming.name(id)))
		for ; len(spans) > 0 && spans[0].Node == d.node; spans = spans[1:] {
			byteEnd += spans[0].Size()
		}
		row = row[:0]
		for _, field := range [...]uint32{uint32(b.naming.parent(id)), uint32(d.node) + d.size, d.source, uint32(d.mode)} {
			row = le.AppendUint32(row, field)
		}
		for _, field := range [...]int64{nameEnd, d.seconds, byteEnd} {
			row = le.AppendUint64(row, uint64(field))
		}
		var packed uint16
		if d.packed {
			packed = 1
		}
		w.Add(le.AppendUint16(le.AppendUint16(le.AppendUint32(row, d.nanos), d.withheld), packed))
	}
	w.EndSection(nil)
}

func (b *Builder) writeByName(w *blob.Writer) error {
	byName := sorter.New()
	defer byName.Close()
	key, value := make([]byte, 0, 4+layout.MaxNameSize), make([]byte, 4)
	for _, id := range b.naming.order.Items[Root+1:] {
		key = append(binary.BigEndian.AppendUint32(key[:0], uint32(b.naming.parent(id))), b.naming.name(id)...)
		le.PutUint32(value, uint32(b.naming.drafts.Items[id].node))
		if err := byName.Add(key, value); err != nil {
			return err
		}
	}
	defer w.EndSection(nil)
	return byName.Each(func(_, node []byte) error {
		w.Add(node)
		return nil
	})
}
