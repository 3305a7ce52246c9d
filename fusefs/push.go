package fusefs

import (
	"context"
	"log"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"seqfs/fusefs/view"
	"seqfs/internal/parallel"
)

const (
	batchSize    = 32 // files with consecutive IDs
	batchesAhead = 2
	minStreak    = 4
	maxPushSize  = 128 << 10 // for larger files, the kernel's own read-ahead does as well

	// maxHold ends a READ's wait for its batch even if asked has forgotten it, and a push is waiting for it in turn.
	maxHold = 500 * time.Millisecond
)

// A pusher notices a reader that takes small files in order, as grep -r and tar do, and puts the next ones into the
// kernel's page cache before they are asked for. That saves a round trip for each.
//
// The first file of each batch is never pushed. Its read tells how far the reader has come, and is held until the rest
// of the batch is in place, so the reader does not ask for what is already on its way.
//
// A push waits, past any signal, for a READ of the same page. If the process ends meanwhile, that READ is never
// answered, and the process never finishes dying. So files that have been asked for are left out, and an orderly exit
// calls disable first.
type pusher struct {
	view   *view.View
	server *fuse.Server
	queue  chan batch
	done   chan struct{}

	storing  sync.Mutex    // held while a push is in the kernel
	offered  atomic.Uint64 // the file of that push
	disabled atomic.Bool
	asked    [1024]atomic.Uint64 // the files of recent READs, each at its ID modulo the length

	mu      sync.Mutex
	last    view.ID // the latest file read
	streak  int
	next    view.ID                   // the first batch that has not been queued
	pending map[view.ID]chan struct{} // by the first file of a batch
}

type batch struct {
	first view.ID
	done  chan struct{}
}

func startPusher(v *view.View, server *fuse.Server, log *log.Logger) *pusher {
	p := &pusher{
		view:    v,
		server:  server,
		queue:   make(chan batch, 2*batchesAhead),
		done:    make(chan struct{}),
		pending: map[view.ID]chan struct{}{},
	}
	p.disabled.Store(!canPush())
	// Since a push may wait for a READ, it must not run in a request's handler.
	go func() {
		defer close(p.done)
		buffer := make([]byte, maxPushSize)
		for b := range p.queue {
			var end view.ID
			if err := parallel.Guard(func() error { end = p.push(b.first, buffer); return nil }); err != nil {
				log.Print(err)
			}
			p.mu.Lock()
			if end < b.first+batchSize { // most often at a directory that the reader has not come to yet
				p.next = min(p.next, end)
			}
			delete(p.pending, b.first)
			p.mu.Unlock()
			close(b.done)
		}
	}()
	return p
}

func (p *pusher) askedSlot(id view.ID) *atomic.Uint64 { return &p.asked[id%view.ID(len(p.asked))] }

// follow notes a READ.
func (p *pusher) follow(id view.ID, offset uint64) {
	p.askedSlot(id).Store(uint64(id))
	// Either a push sees that note, or this sees the push, which may be waiting for this READ.
	isOffered := p.offered.Load() == uint64(id)
	if isOffered || offset > 0 || p.disabled.Load() || !id.InMainTree() {
		return
	}
	p.mu.Lock()
	if id > p.last && id <= p.last+batchesAhead*batchSize {
		p.streak++
	} else {
		p.streak, p.next = 0, 0
	}
	p.last = id
	if p.streak >= minStreak {
		for p.next = max(p.next, id); p.next <= id+batchesAhead*batchSize; p.next += batchSize {
			if len(p.queue) < cap(p.queue) && p.pending[p.next] == nil {
				b := batch{p.next, make(chan struct{})}
				p.pending[b.first] = b.done
				p.queue <- b
			}
		}
	}
	done := p.pending[id]
	p.mu.Unlock()
	if done != nil {
		select {
		case <-done:
		case <-time.After(maxHold):
		}
	}
}

// push returns the first file that it has not dealt with. It gives up quietly: whatever it leaves out is read, or
// fails, in the ordinary way.
func (p *pusher) push(first view.ID, buffer []byte) (end view.ID) {
	ctx := context.Background()
	for id := first + 1; id < first+batchSize; id++ {
		attr, err := p.view.Stat(ctx, id)
		if err != nil {
			return id
		}
		size := attr.Size
		if size == 0 || size > maxPushSize || !attr.Mode.IsRegular() {
			continue
		}
		if mayGrow, err := p.view.MayGrow(ctx, id); mayGrow || err != nil {
			continue
		}
		if n, _ := p.view.ReadAt(ctx, id, buffer[:size], 0); int64(n) < size {
			return id
		}
		if !p.store(id, buffer[:size]) {
			return id
		}
	}
	return first + batchSize
}

// store offers a file to the kernel, and reports whether the next one is worth offering. The kernel refuses those of
// a directory that it has not listed yet.
func (p *pusher) store(id view.ID, content []byte) bool {
	p.storing.Lock()
	defer p.storing.Unlock()
	p.offered.Store(uint64(id))
	defer p.offered.Store(0)
	switch {
	case p.disabled.Load():
		return false
	case p.askedSlot(id).Load() == uint64(id):
		return true
	}
	return p.server.InodeNotifyStoreCache(uint64(id), 0, content).Ok()
}

// disable returns once no push is in the kernel, and none will be. Requests must still be served until then.
func (p *pusher) disable() {
	p.disabled.Store(true)
	p.storing.Lock()
	defer p.storing.Unlock()
}

// stop returns once the pusher is done with the view. No request may be in progress.
func (p *pusher) stop() {
	close(p.queue)
	<-p.done
}
