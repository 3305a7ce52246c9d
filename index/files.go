package index

import (
	"sync"

	"seqfs/index/source"
	"seqfs/seqfile"
)

// openFiles remembers the headers of the parts that were last opened, each of which cost a request.
type openFiles struct {
	mu    sync.Mutex
	files map[fileKey]*seqfile.File
	order []fileKey
	size  int64
}

type fileKey struct {
	dir  int64 // its number
	part source.Part
}

const (
	openFilesBudget = 4 << 20
	fileOverhead    = 900
)

func (o *openFiles) open(d *Dir, p *source.Part) (*seqfile.File, error) {
	key := fileKey{d.Number, *p}
	o.mu.Lock()
	file := o.files[key]
	o.mu.Unlock()
	if file != nil {
		return file, nil
	}
	file, err := d.index.Source.Open(*d.source.Load(), *p)
	if err != nil {
		return nil, err
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	if o.files == nil {
		o.files = map[fileKey]*seqfile.File{}
	}
	if o.files[key] == nil {
		o.files[key], o.order = file, append(o.order, key)
		o.size += file.Header.Size + fileOverhead
	}
	for o.size > openFilesBudget && len(o.order) > 1 {
		o.size -= o.files[o.order[0]].Header.Size + fileOverhead
		delete(o.files, o.order[0])
		o.order[0], o.order = fileKey{}, o.order[1:]
	}
	return file, nil
}
