package index

import (
	"context"
	"sync/atomic"

	"seqfs/internal/parallel"
)

// A flight is work that many callers may wait for, and that goes on if they stop waiting.
type flight[T any] struct {
	done   chan struct{}
	ended  atomic.Bool // a look-up asks this of every directory, and a channel is dear to ask
	result T
	err    error
}

func (f *flight[T]) isDone() bool {
	return f.ended.Load()
}

func (f *flight[T]) wait(ctx context.Context) (result T, err error) {
	if f.isDone() { // an answer that is at hand is given even to a caller that has been interrupted
		return f.result, f.err
	}
	select {
	case <-f.done:
		return f.result, f.err
	case <-ctx.Done():
		return result, ctx.Err()
	}
}

// A flightSlot holds the latest flight of one kind.
type flightSlot[T any] struct{ atomic.Pointer[flight[T]] }

// share returns the outcome of the latest flight. If there is none, or its outcome no longer holds, it starts another.
func (s *flightSlot[T]) share(
	ctx context.Context, x *Index, holds func(T, error) bool, work func() (T, error),
) (T, error) {
	latest := s.Load()
	if latest != nil && (!latest.isDone() || holds(latest.result, latest.err)) {
		return latest.wait(ctx)
	}
	next := &flight[T]{done: make(chan struct{})}
	isFirst := s.CompareAndSwap(latest, next)
	if !isFirst {
		return s.share(ctx, x, holds, work)
	}
	run := func() {
		defer close(next.done)
		defer next.ended.Store(true)
		next.err = parallel.Guard(func() (err error) {
			next.result, err = work()
			return err
		})
	}
	if ctx.Done() == nil { // this caller will wait in any case
		run()
	} else {
		x.running.Go(run)
	}
	return next.wait(ctx)
}
