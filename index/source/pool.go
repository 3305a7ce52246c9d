package source

import (
	"container/list"
	"sync"
	"time"

	"seqfs/internal/storage"
)

const (
	// maxOpenFiles leaves room for the files being read, under a limit of 256 descriptors.
	maxOpenFiles = 64
	// idleTime is how long an unused file stays open, and so how long a deleted part keeps its space.
	idleTime = 3 * time.Second
)

// A filePool keeps the most recently read files open.
type filePool struct {
	store storage.Store

	mu      sync.Mutex
	open    map[storage.Entry]*openFile
	recent  list.List   // of the files in open, latest first
	sweeper *time.Timer // runs while any file is open
}

type openFile struct {
	storage.File
	entry  storage.Entry
	users  int // readers, and the pool while it lists the file
	usedAt time.Time
	place  *list.Element
}

func newFilePool(store storage.Store) *filePool {
	return &filePool{store: store, open: map[storage.Entry]*openFile{}}
}

func (p *filePool) readAt(entry storage.Entry, data []byte, offset int64) (int, error) {
	f, err := p.acquire(entry)
	if err != nil {
		return 0, err
	}
	defer p.release(f)
	return f.ReadAt(data, offset)
}

func (p *filePool) acquire(entry storage.Entry) (*openFile, error) {
	p.mu.Lock()
	if f := p.open[entry]; f != nil {
		f.users, f.usedAt = f.users+1, time.Now()
		p.recent.MoveToFront(f.place)
		p.mu.Unlock()
		return f, nil
	}
	p.mu.Unlock()

	file, err := p.store.Open(entry)
	if err != nil {
		return nil, err
	}
	f := &openFile{File: file, entry: entry, users: 1, usedAt: time.Now()}
	p.mu.Lock()
	if p.open[entry] == nil { // else another reader was quicker, and this copy serves one read
		f.users++
		p.open[entry], f.place = f, p.recent.PushFront(f)
	}
	if p.sweeper == nil {
		p.sweeper = time.AfterFunc(idleTime, p.sweep)
	}
	p.mu.Unlock()
	p.dropOldest(func(*openFile) bool { return len(p.open) > maxOpenFiles })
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

// dropOldest lets files go for as long as unwanted, which runs under the lock, accepts the oldest.
func (p *filePool) dropOldest(unwanted func(*openFile) bool) {
	for {
		p.mu.Lock()
		last := p.recent.Back()
		if last == nil || !unwanted(last.Value.(*openFile)) {
			p.mu.Unlock()
			return
		}
		oldest := p.recent.Remove(last).(*openFile)
		delete(p.open, oldest.entry)
		p.mu.Unlock()
		p.release(oldest)
	}
}

func (p *filePool) sweep() {
	p.dropOldest(func(f *openFile) bool { return f.users == 1 && time.Since(f.usedAt) >= idleTime })
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.sweeper = nil; len(p.open) > 0 {
		p.sweeper = time.AfterFunc(idleTime/2, p.sweep)
	}
}

func (p *filePool) close() { p.dropOldest(func(*openFile) bool { return true }) }
