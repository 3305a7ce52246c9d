package index

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"seqfs/index/blob"
	"seqfs/internal/parallel"
)

// MaxAttempts lets a question outlast a bad cache and then a bad store.
const MaxAttempts = 3

// Ask calls question with the current snapshot, and turns a fault (see package blob) into an error. If the index turns
// out to be damaged, it is made again, and question is called again.
func (d *Dir) Ask(ctx context.Context, question func(*Snapshot) error) error {
	for attempt := 1; ; attempt++ {
		snapshot, err := d.Current(ctx)
		if err != nil {
			return err
		}
		err = snapshot.Ask(question)
		if !errors.Is(err, ErrInvalid) || attempt == MaxAttempts {
			return err
		}
	}
}

// Ask is like Dir.Ask, but only sees to it that the next question gets a better snapshot.
func (s *Snapshot) Ask(question func(*Snapshot) error) (err error) {
	defer func() {
		if errors.Is(err, ErrInvalid) {
			s.Dir.Distrust(s, err)
		}
	}()
	defer blob.Catch(&err)
	return question(s)
}

// A Finding is what was found in one directory.
type Finding[T any] struct {
	Dir   *Dir
	Value T
	Err   error
}

// Gather calls work for top and each directory below it, many at a time, and returns the findings in the tree's order.
// A directory that cannot be listed has that error. If stopAtError is set, the first error is returned instead, and
// work that has not started is left undone.
func Gather[T any](ctx context.Context, top *Dir, stopAtError bool, work func(*Dir) (T, error)) ([]Finding[T], error) {
	type visit struct {
		Finding[T]
		children []*Dir
		below    []visit
	}
	var failed atomic.Bool
	root := []visit{{Finding: Finding[T]{Dir: top}}}
	for level := root; len(level) > 0; {
		forEach(top.index.width(), level, func(v *visit) {
			if failed.Load() {
				return
			}
			v.Err = parallel.Guard(func() (err error) {
				if v.children, err = v.Dir.Children(ctx); err == nil {
					v.Value, err = work(v.Dir)
				}
				return err
			})
			if v.Err != nil && (stopAtError || ctx.Err() != nil) {
				failed.Store(true)
			}
		})
		count := 0
		for i := range level {
			if err := level[i].Err; err != nil && failed.Load() {
				return nil, cmp.Or(ctx.Err(), err)
			}
			count += len(level[i].children)
		}
		next := make([]visit, 0, count)
		for i := range level {
			start := len(next)
			for _, child := range level[i].children {
				next = append(next, visit{Finding: Finding[T]{Dir: child}})
			}
			level[i].below = next[start:]
		}
		level = next
	}

	var findings []Finding[T]
	var flatten func([]visit)
	flatten = func(visits []visit) {
		for i := range visits {
			findings = append(findings, visits[i].Finding)
			flatten(visits[i].below)
		}
	}
	flatten(root)
	return findings, nil
}

// width is how many directories or parts to open at a time.
func (x *Index) width() int {
	if x.Source.IsLocal() && x.store == nil {
		return 2 * parallel.Cores()
	}
	return parallel.Requests
}

// forEach is for many items of which most take no time, where parallel.Map would cost more than the work.
func forEach[T any](width int, items []T, work func(*T)) {
	var next atomic.Int64
	drain := func() {
		for i := next.Add(1); i <= int64(len(items)); i = next.Add(1) {
			work(&items[i-1])
		}
	}
	var workers sync.WaitGroup
	for range min(width, len(items)) - 1 {
		workers.Go(drain)
	}
	drain()
	workers.Wait()
}

// Scan brings a directory and all below it up to date, and sums them up.
func (d *Dir) Scan(ctx context.Context) (*Summary, error) {
	if _, err := Gather(ctx, d, true, func(d *Dir) (*Snapshot, error) { return d.Current(ctx) }); err != nil {
		return nil, err
	}
	return d.Summary(), nil
}

// AskAll is like Ask for the summary of a Scan.
func (d *Dir) AskAll(ctx context.Context, question func(*Summary) error) error {
	for attempt := 1; ; attempt++ {
		summary, err := d.Scan(ctx)
		if err != nil {
			return err
		}
		err = question(summary)
		if !errors.Is(err, ErrInvalid) || attempt == MaxAttempts {
			return err
		}
		for _, s := range summary.Snapshots { // or each attempt would find only one
			_ = s.Ask((*Snapshot).Verify)
		}
	}
}
