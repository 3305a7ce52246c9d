package fusefs

import (
	"errors"
	"io"
	"log"
	"sync"

	"github.com/hanwen/go-fuse/v2/fuse"

	"seqfs/fusefs/view"
	"seqfs/internal/parallel"
)

const (
	batchSize    = 32 // files with consecutive IDs
	batchesAhead = 2
	minStreak    = 4
	maxPushSize  = 128 << 10 // for larger files, the kernel's own read-ahead does as well
)

// A pusher notices a reader that takes small files in order, as grep -r and tar do, and puts the next ones into the
// kernel's page cache before they are asked for. That saves a round trip for each.
//
// The first file of each batch is never pushed. Its read tells how far the reader has come, and is held until the rest
// of the batch is in place, so the reader does not ask for what is already on its way.
type pusher struct {
	view   *view.View
	server *fuse.Server
	queue  chan batch
	done   chan struct{}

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
	// A push waits for any read of the same page, so it must not run in a request's handler.
	go func() {
		defer close(p.done)
		buffer := make([]byte, maxPushSize)
		for b := range p.queue {
			if err := parallel.Guard(func() error { p.push(b.first, buffer); return nil }); err != nil {
				log.Print(err)
			}
			p.mu.Lock()
			delete(p.pending, b.first)
			p.mu.Unlock()
			close(b.done)
		}
	}()
	return p
}

// follow notes the first read of a file.
func (p *pusher) follow(id view.ID) {
	if !p.view.InMainTree(id) {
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
		current := id - id%batchSize
		for p.next = max(p.next, current+batchSize); p.next <= current+batchesAhead*batchSize; p.next += batchSize {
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
		<-done
	}
}

// push gives up quietly: whatever it leaves out is read, or fails, in the ordinary way.
func (p *pusher) push(first view.ID, buffer []byte) {
	for id := first + 1; id < first+batchSize && p.view.InMainTree(id); id++ {
		size := p.view.Stat(id).Size
		if size == 0 || size > maxPushSize {
			continue
		}
		if _, err := p.view.ReadAt(id, buffer[:size], 0); err != nil && !errors.Is(err, io.EOF) {
			return
		}
		if !p.server.InodeNotifyStoreCache(uint64(id), 0, buffer[:size]).Ok() {
			return // the kernel has not listed this directory yet
		}
	}
}

// stop returns once the pusher is done with the view. No request may be in progress.
func (p *pusher) stop() {
	close(p.queue)
	<-p.done
}
