package layout

import (
	"io"
	"slices"

	"seqfs/internal/scratch"
	"seqfs/seqfile"
)

// maxPiece is the most that is read at a time of a value that stays in its part.
const maxPiece = 1 << 20

// A Page is the bytes of a block's records as the tree shows them. Release it when done.
type Page struct {
	Size  int64
	Bytes []byte // all of it, unless it has a large value that is read where it lies
	owner interface {
		Footprint() (heap, disk int)
		Release()
	}

	// Such a page is Bytes, with that value put in at valueStart.
	value      *io.SectionReader
	valueStart int64
}

// Footprint returns the bytes that the page occupies on the heap and in temporary files.
func (p Page) Footprint() (heap, disk int) { return p.owner.Footprint() }

// Release recycles the page's memory.
func (p Page) Release() { p.owner.Release() }

// Piece returns the bytes of a range within the page, or at least the first of them. It may use buffer.
func (p *Page) Piece(r Range, buffer *[]byte) ([]byte, error) {
	start, end := int64(r.Start), int64(r.End)
	switch {
	case p.value == nil:
		return p.Bytes[start:end], nil
	case start < p.valueStart:
		return p.Bytes[start:min(end, p.valueStart)], nil
	case start >= p.valueStart+p.value.Size():
		return p.Bytes[start-p.value.Size() : end-p.value.Size()], nil
	}
	size := int(min(min(end, p.valueStart+p.value.Size())-start, maxPiece))
	*buffer = slices.Grow((*buffer)[:0], size)[:size]
	if n, err := p.value.ReadAt(*buffer, start-p.valueStart); n < size {
		return nil, err
	}
	return *buffer, nil
}

// ReadPage reads a block that a scan found, and makes its page.
func (l *Layout) ReadPage(f *seqfile.File, extent seqfile.Extent) (Page, error) {
	if page, ok, err := l.readAround(f, extent); ok || err != nil {
		return page, err
	}
	block, err := f.ReadBlock(extent)
	if err != nil {
		return Page{}, err
	}
	return l.render(block)
}

// readAround makes the page of a large uncompressed value without reading that, if it shows as it is stored.
func (l *Layout) readAround(f *seqfile.File, extent seqfile.Extent) (page Page, ok bool, err error) {
	if !l.ValueType.Verbatim() {
		return page, false, nil
	}
	block, stored, err := f.OpenLarge(extent)
	if block == nil {
		return page, false, err
	}
	defer block.Release()
	var head [9]byte
	if _, err := stored.ReadAt(head[:], 0); err != nil {
		return page, false, err
	}
	size, _ := l.ValueType.ContentSize(int(stored.Size()))
	if claimed, _ := l.ValueType.SerializedSize(head[:]); size < int(stored.Size()) && claimed != int(stored.Size()) {
		return page, false, nil // decoding will say what is wrong
	}

	around := new(scratch.Buffer)
	records := recordReader{Layout: l, block: block}
	_, err = records.each(func(r *record) error {
		text := r.appendText(make([]byte, r.Start))
		page.Size, page.valueStart = int64(r.End), int64(len(text))
		if l.Kind != Files {
			text = append(text, '\n')
		}
		return around.Append(text...)
	})
	page.Bytes, page.owner = around.Items, around
	page.value = io.NewSectionReader(stored, stored.Size()-int64(size), int64(size))
	return page, err == nil, err
}

// render takes over the duty to release the block.
func (l *Layout) render(b *seqfile.Block) (Page, error) {
	if l.inPlace() {
		b.KeepOnlyValues()
		return Page{Size: int64(len(b.Values())), Bytes: b.Values(), owner: b}, nil
	}
	defer b.Release()
	page := new(scratch.Buffer)
	if err := page.Grow(len(b.Values()) + 8*b.Len()); err != nil { // most often enough
		return Page{}, err
	}
	records := recordReader{Layout: l, block: b, wantValues: true}
	_, err := records.each(func(r *record) error {
		if r.Start == r.End {
			return nil
		}
		if err := page.Grow(int(r.End - r.Start)); err != nil {
			return err
		}
		page.Items = r.appendText(page.Items)
		if l.Kind != Files {
			page.Items = append(page.Items, '\n')
		}
		return nil
	})
	if err != nil {
		page.Release()
		return Page{}, err
	}
	return Page{Size: int64(len(page.Items)), Bytes: page.Items, owner: page}, nil
}
