package fusefs

import (
	"context"
	"sync"
	"time"
)

// interruptDelay is how long a request goes on although its caller has had a signal. The kernel passes on any signal,
// such as a shell's SIGCHLD, and few programs expect EINTR from stat.
const interruptDelay = 500 * time.Millisecond

// A request is the context of one of the kernel's. It costs a goroutine only if somebody waits on it.
type request struct {
	interrupt <-chan struct{}
	started   time.Time

	watch       sync.Once
	done, ended chan struct{}
}

func newRequest(interrupt <-chan struct{}) *request {
	return &request{interrupt: interrupt, started: time.Now()}
}

func (r *request) Done() <-chan struct{} {
	r.watch.Do(func() {
		r.done, r.ended = make(chan struct{}), make(chan struct{})
		go func() {
			select {
			case <-r.interrupt:
				time.Sleep(interruptDelay - time.Since(r.started))
				close(r.done)
			case <-r.ended:
			}
		}()
	})
	return r.done
}

func (r *request) Err() error {
	select {
	case <-r.interrupt:
		if time.Since(r.started) >= interruptDelay {
			return context.Canceled
		}
	default:
	}
	return nil
}

func (r *request) end() {
	r.watch.Do(func() {})
	if r.ended != nil {
		close(r.ended)
	}
}

func (*request) Deadline() (time.Time, bool) { return time.Time{}, false }

func (*request) Value(any) any { return nil }
