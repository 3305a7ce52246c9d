package source

import (
	"container/list"
	"sync"

	"seqfs/internal/storage"
)

// maxOpenFiles leaves room for the files being read, under a limit of 256 descriptors.
const maxOpenFiles = 64

// A Reader reads one file, opening it whenever it has to.
type Reader struct {
	pool *filePool
	file storage.Entry
}

// ReadAt implements io.ReaderAt.
func (r Reader) ReadAt(p []byte, offset int64) (int, error) {
	open, err := r.pool.acquire(r.file)
	if err != nil {
		return 0, err
	}
	defer r.pool.release(open)
	return open.ReadAt(p, offset)
}

// A filePool keeps the most recently read files open.
type filePool struct {
	store storage.Store

	mu     sync.Mutex
	open   map[storage.Entry]*openFile
	recent list.List // of the files in open, latest first
}

type openFile struct {
	storage.File
	entry storage.Entry
	users int // readers, and the pool while it lists the file
	place *list.Element
}

func newFilePool(store storage.Store) *filePool {
	return &filePool{store: store, open: map[storage.Entry]*openFile{}}
}

func (p *filePool) acquire(entry storage.Entry) (*openFile, error) {
	p.mu.Lock()
	if f := p.open[entry]; f != nil {
		f.users++
		p.recent.MoveToFront(f.place)
		p.mu.Unlock()
		return f, nil
	}
	p.mu.Unlock()

	file, err := p.store.Open(entry)
	if err != nil {
		return nil, err
	}
	f := &openFile{File: file, entry: entry, users: 1}
	p.mu.Lock()
	if p.open[entry] == nil { // else another reader was quicker, and this copy serves one read
		f.users++
		p.open[entry], f.place = f, p.recent.PushFront(f)
	}
	p.mu.Unlock()
	p.trim(maxOpenFiles)
	return f, nil
}

func (p *filePool) release(f *openFile) {
	p.mu.Lock()
	f.users--
	last := f.users == 0
	p.mu.Unlock()
	if last {
		_ = f.Close() // it was only read
	}
}

func (p *filePool) trim(keep int) {
	for {
		p.mu.Lock()
		if len(p.open) <= keep {
			p.mu.Unlock()
			return
		}
		oldest := p.recent.Remove(p.recent.Back()).(*openFile)
		delete(p.open, oldest.entry)
		p.mu.Unlock()
		p.release(oldest)
	}
}

func (p *filePool) close() { p.trim(0) }
