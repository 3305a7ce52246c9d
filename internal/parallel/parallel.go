// Package parallel spreads work over goroutines and keeps its order.
package parallel

import (
	"fmt"
	"iter"
	"runtime"
	"runtime/debug"
	"sync"
)

// cores is read at start-up, because a server raises GOMAXPROCS to keep threads ready for requests.
var cores = runtime.GOMAXPROCS(0)

// Cores is the width for work that keeps a processor busy.
func Cores() int { return cores }

// Requests is the width for work that mostly waits for storage.
const Requests = 32

// Map yields work(item) for each item, in order, running up to width calls at a time. An error from items or from work
// is yielded in its place and ends nothing: the caller decides. A panic becomes such an error.
//
// Items is drawn on its own goroutine, at most 2*width+2 items ahead. When the loop ends, every goroutine has ended
// too. A result that is yielded is the caller's; one that was made but not yielded goes to discard, which may be nil.
func Map[In, Out any](
	width int, items iter.Seq2[In, error], work func(In) (Out, error), discard func(Out),
) iter.Seq2[Out, error] {
	type task struct {
		in   In
		out  Out
		made bool
		err  error
		done chan struct{}
	}
	return func(yield func(Out, error) bool) {
		ordered := make(chan *task, 2*width)
		waiting := make(chan *task, 2*width)
		stop := make(chan struct{})
		var running sync.WaitGroup
		defer func() {
			close(stop)
			running.Wait()
			for t := range ordered {
				if t.made && discard != nil {
					discard(t.out)
				}
			}
		}()

		submit := func(in In, err error) bool {
			t := &task{in: in, err: err, done: make(chan struct{})}
			select {
			case ordered <- t:
				waiting <- t
				return !closed(stop)
			case <-stop:
				return false
			}
		}
		running.Go(func() {
			defer close(waiting)
			defer close(ordered)
			if err := Guard(func() error { items(submit); return nil }); err != nil {
				var none In
				submit(none, err)
			}
		})
		for range width {
			running.Go(func() {
				for t := range waiting {
					if t.err == nil && !closed(stop) {
						t.err = Guard(func() (err error) { t.out, err = work(t.in); return err })
						t.made = t.err == nil
					}
					close(t.done)
				}
			})
		}
		for t := range ordered {
			<-t.done
			if !yield(t.out, t.err) {
				return
			}
		}
	}
}

// Each presents a slice as items for Map.
func Each[T any](items []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

// Collect returns work(item) for each item, or the error of the earliest item that fails.
func Collect[In, Out any](width int, items []In, work func(In) (Out, error)) ([]Out, error) {
	results := make([]Out, 0, len(items))
	for result, err := range Map(min(width, len(items)), Each(items), work, nil) {
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, nil
}

// Guard runs f and returns its panic as an error, so that one bad block cannot end a server.
func Guard(f func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v\n%s", cause, debug.Stack())
		}
	}()
	return f()
}

func closed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
