package index

import (
	"sync"

	"seqfs/index/source"
	"seqfs/seqfile"
	"seqfs/seqfile/sidecar"
)

// These bound the open parts that the index remembers, and also those that one scan holds.
const (
	maxOpenParts    = 4096
	openPartsBudget = 16 << 20
)

// memoryOfOpen returns the most that an open part holds, given the size of its header.
func memoryOfOpen(p *source.Part, headerSize int64) int64 {
	if p.HasSidecar {
		return headerSize + sidecar.Memory(p.Size)
	}
	return headerSize
}

// openFiles remembers the parts that were last opened, each of which cost a request.
type openFiles struct {
	mu     sync.Mutex
	files  map[fileKey]*seqfile.File
	order  []fileKey
	memory int64
}

type fileKey struct {
	dir  int64 // its number
	part source.Part
}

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
	o.add(key, file)
	return file, nil
}

func (o *openFiles) add(key fileKey, file *seqfile.File) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.files[key] != nil { // another caller was quicker
		return
	}
	if o.files == nil {
		o.files = map[fileKey]*seqfile.File{}
	}
	o.files[key], o.order = file, append(o.order, key)
	o.memory += memoryOfOpen(&key.part, file.Header.Size)
	for len(o.order) > maxOpenParts || len(o.order) > 1 && o.memory > openPartsBudget {
		oldest := o.order[0]
		o.memory -= memoryOfOpen(&oldest.part, o.files[oldest].Header.Size)
		delete(o.files, oldest)
		o.order[0], o.order = fileKey{}, o.order[1:]
	}
}
