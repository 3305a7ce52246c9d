package layout

import (
	"seqfs/internal/scratch"
	"seqfs/seqfile"
)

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
	return Page{page.Items, page}, nil
}
