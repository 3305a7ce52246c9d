package index

import (
	"cmp"
	"encoding/binary"
	"encoding/gob"
	"slices"

	"seqfs/index/layout"
	"seqfs/internal/scratch"
	"seqfs/internal/sorter"
	"seqfs/seqfile"
	"seqfs/seqfile/source"
)

// build scans a source and writes its index to out.
func build(out *scratch.Buffer, src *source.Source, options Options, fingerprint [32]byte) error {
	files, err := src.Files()
	if err != nil {
		return err
	}
	b := &builder{parts: src.Parts, partNumbers: map[*seqfile.File]int{}, postings: sorter.New(), paths: new(pathSet)}
	defer b.release()
	b.Fingerprint, b.Skipped, b.Losses = fingerprint, src.Skipped, slices.Clone(src.Losses)
	for i, f := range files {
		b.partNumbers[f] = i
	}
	if b.Groups, b.PartGroups, err = findGroups(src, files, options.Layout); err != nil {
		return err
	}
	if b.layouts, err = layoutsOf(b.Groups); err != nil {
		return err
	}
	b.paths.prefixes, b.samplePaths = make([][]byte, len(b.Groups)), make([][]byte, len(b.Groups))
	if err := b.scan(files, src.Options.Salvage, options.Progress); err != nil {
		return err
	}

	for i := range b.Groups {
		if g := &b.Groups[i]; g.Spec.ExactPrefix {
			g.Prefix, b.paths.prefixes[i] = g.Spec.StripPrefix, nil
		} else {
			g.Prefix = string(layout.StoredPrefix(b.samplePaths[i], b.paths.prefixes[i]))
		}
	}
	w := &writer{builder: b, out: out}
	defer w.release()
	if err := w.tree.build(b.paths, b.Groups); err != nil {
		return err
	}
	b.Files = int64(b.paths.count())
	return w.write()
}

// A writer encodes what a builder has gathered.
type writer struct {
	*builder
	tree tree
	out  *scratch.Buffer

	keyStarts scratch.Buffer
	list      scratch.Buffer
	lastKey   []byte
}

func (w *writer) release() {
	w.tree.release()
	w.keyStarts.Release()
	w.list.Release()
}

func (w *writer) write() error {
	if err := w.out.Append([]byte(magic)...); err != nil {
		return err
	}
	for section, write := range [sectionCount]func() error{
		blockSection:    func() error { return w.out.Append(w.blocks.Items...) },
		nodeSection:     w.writeNodes,
		nameSection:     w.writeNames,
		byNameSection:   w.writeByName,
		spanSection:     func() error { return appendList(w.out, w.inTreeOrder(w.spans.Items)) },
		keySection:      w.writeKeys,
		keyStartSection: func() error { return w.out.Append(w.keyStarts.Items...) },
	} {
		if err := write(); err != nil {
			return err
		}
		w.Ends[section] = len(w.out.Items)
	}
	return seal(w.out, &w.manifest)
}

// seal ends an index whose sections are in out.
func seal(out *scratch.Buffer, m *manifest) error {
	offset := len(out.Items)
	if err := gob.NewEncoder(out).Encode(m); err != nil {
		return err
	}
	if err := out.Append(le.AppendUint64(nil, uint64(offset))...); err != nil {
		return err
	}
	sum, err := checksum(out.Items)
	if err != nil {
		return err
	}
	return out.Append(append(le.AppendUint32(nil, sum), magic...)...)
}

func (w *writer) writeNodes() error {
	if err := w.out.Grow(len(w.tree.order.Items) * nodeSize); err != nil {
		return err
	}
	nameEnd := 0
	for _, id := range w.tree.order.Items {
		d := w.tree.drafts.Items[id]
		nameEnd += len(w.tree.name(id))
		for _, field := range []uint32{uint32(w.tree.parent(id)), uint32(d.node) + d.size, d.part} {
			w.out.Items = le.AppendUint32(w.out.Items, field)
		}
		w.out.Items = le.AppendUint64(w.out.Items, uint64(nameEnd))
	}
	w.TextSize += int64(nameEnd)
	return nil
}

func (w *writer) writeNames() error {
	w.Yielded = map[Node]string{}
	for id := range w.tree.renamed {
		w.Yielded[w.tree.drafts.Items[id].node] = string(w.tree.names.name(id))
	}
	for _, id := range w.tree.order.Items {
		if err := w.out.Append(w.tree.name(id)...); err != nil {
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
	return byName.Each(func(_, node []byte) error { return w.out.Append(node...) })
}

// inTreeOrder replaces the file numbers in spans with nodes, and sorts by them. Most archives are in that order already.
func (w *writer) inTreeOrder(spans []Span) []Span {
	sorted := true
	for i := range spans {
		spans[i].Node = Node(w.tree.ofFile.Items[spans[i].Node])
		sorted = sorted && (i == 0 || spans[i-1].Node <= spans[i].Node)
	}
	if !sorted {
		slices.SortFunc(spans, func(a, b Span) int {
			if a.Node != b.Node {
				return cmp.Compare(a.Node, b.Node)
			}
			return cmp.Compare(uint64(a.Block)<<32|uint64(a.Start), uint64(b.Block)<<32|uint64(b.Start))
		})
	}
	return spans
}

func (w *writer) writeKeys() error {
	var name []byte
	spans := &w.spans // the tree's are written, so their memory is free
	spans.Items = spans.Items[:0]
	err := w.postings.Each(func(key, value []byte) error {
		span := getSpan(value)
		if string(key) != string(name) {
			if err := w.writeKey(name, spans.Items); err != nil {
				return err
			}
			name, spans.Items = append(name[:0], key...), spans.Items[:0]
		} else if span == spans.Items[len(spans.Items)-1] {
			return nil // a line that has the key twice
		}
		return spans.Append(span)
	})
	if err != nil {
		return err
	}
	return w.writeKey(name, spans.Items)
}

func (w *writer) writeKey(name []byte, spans []Span) error {
	if len(spans) == 0 {
		return nil
	}
	if w.Keys == maxCount {
		return tooMany("distinct keys")
	}
	shared := 0
	if w.Keys%keysPerStart == 0 {
		start := len(w.out.Items) - w.Ends[keySection-1]
		if err := w.keyStarts.Append(le.AppendUint64(make([]byte, 0, 8), uint64(start))...); err != nil {
			return err
		}
	} else {
		for shared < min(len(name), len(w.lastKey)) && name[shared] == w.lastKey[shared] {
			shared++
		}
	}
	w.lastKey = append(w.lastKey[:0], name...)
	w.Keys++
	w.TextSize += int64(len(name))

	w.list.Items = w.list.Items[:0]
	if err := appendList(&w.list, w.inTreeOrder(spans)); err != nil {
		return err
	}
	if err := w.out.Grow(3*binary.MaxVarintLen64 + len(name) + len(w.list.Items)); err != nil {
		return err
	}
	out := binary.AppendUvarint(w.out.Items, uint64(shared))
	out = append(binary.AppendUvarint(out, uint64(len(name)-shared)), name[shared:]...)
	w.out.Items = append(binary.AppendUvarint(out, uint64(len(w.list.Items))), w.list.Items...)
	return nil
}
