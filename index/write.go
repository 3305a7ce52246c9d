package index

import (
	"encoding/binary"
	"io"

	"seqfs/index/layout"
	"seqfs/internal/scratch"
	"seqfs/internal/sorter"
)

// A writer encodes what a builder has gathered, and leaves the builder as it is.
type writer struct {
	built     *builder
	tree      *tree
	manifest  manifest
	out       *output
	keyStarts scratch.Buffer
}

// writeTo writes the index. It can be called again if dst fails.
func (b *builder) writeTo(dst io.Writer) error {
	w := &writer{built: b, tree: &b.tree, manifest: b.manifest, out: newOutput(dst)}
	defer w.keyStarts.Release()
	for section, write := range [sectionCount]func() error{
		blockSection:    func() error { return w.write(b.blocks.Items) },
		nodeSection:     w.writeNodes,
		nameSection:     w.writeNames,
		byNameSection:   w.writeByName,
		spanSection:     w.writeSpans,
		keySection:      w.writeKeys,
		keyStartSection: func() error { return w.write(w.keyStarts.Items) },
	} {
		if err := write(); err != nil {
			return err
		}
		w.manifest.Ends[section] = w.out.size
	}
	return w.out.seal(&w.manifest)
}

func (w *writer) write(p []byte) error {
	_, err := w.out.Write(p)
	return err
}

func (w *writer) writeNodes() error {
	entry, nameEnd := make([]byte, 0, nodeSize), 0
	for _, id := range w.tree.order.Items {
		d := w.tree.drafts.Items[id]
		nameEnd += len(w.tree.name(id))
		entry = entry[:0]
		for _, field := range []uint32{uint32(w.tree.parent(id)), uint32(d.node) + d.size, d.part} {
			entry = le.AppendUint32(entry, field)
		}
		if err := w.write(le.AppendUint64(entry, uint64(nameEnd))); err != nil {
			return err
		}
	}
	w.manifest.TextSize += int64(nameEnd)
	return nil
}

func (w *writer) writeNames() error {
	w.manifest.Yielded = map[Node]string{}
	for id := range w.tree.renamed {
		w.manifest.Yielded[w.tree.drafts.Items[id].node] = string(w.tree.names.name(id))
	}
	for _, id := range w.tree.order.Items {
		if err := w.write(w.tree.name(id)); err != nil {
			return err
		}
	}
	return nil
}

func (w *writer) writeByName() error {
	byName := sorter.New()
	defer byName.Close()
	key, value := make([]byte, 0, 4+layout.MaxNameSize), make([]byte, 4)
	for _, id := range w.tree.order.Items[Root+1:] {
		key = append(binary.BigEndian.AppendUint32(key[:0], uint32(w.tree.parent(id))), w.tree.name(id)...)
		le.PutUint32(value, uint32(w.tree.drafts.Items[id].node))
		if err := byName.Add(key, value); err != nil {
			return err
		}
	}
	return byName.Each(func(_, node []byte) error { return w.write(node) })
}

func (w *writer) writeSpans() error {
	var list scratch.Buffer
	defer list.Release()
	if err := appendList(&list, w.built.spans.Items); err != nil {
		return err
	}
	return w.write(list.Items)
}
