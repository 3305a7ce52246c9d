package readahead

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	budget    = 32 << 20 // bytes in all spans of a Pool
	maxWindow = budget / 2
	minSpan   = 128 << 10
	maxSpan   = 2 << 20

	// sustainedSteps is how many steps a run must take before it fetches ahead. One small file may cost four reads:
	// a header, its block and the next two.
	sustainedSteps = 5
	// growth is the size of a run's window over the distance that it has come.
	growth = 4
	// disorder is how far from a run's end a read may fall and still belong to it, in lengths of that read.
	disorder = 4

	// A run that has gone unread for idleTime gives up its spans to a run that needs the room.
	idleTime = time.Second
	// maxIdleRuns is low so that random reads are forgotten before they can line up by chance.
	maxIdleRuns = 8
)

// Mode is how the spans of one run are fetched.
type Mode int

// The values of Mode.
const (
	Parallel Mode = iota // all at once
	Streamed             // one after another, for a store that can continue a transfer but not limit its length
)

// A Pool holds the runs of all files of one store.
type Pool struct {
	mode Mode

	mu   sync.Mutex
	runs []*run // the least recently read comes first
}

// NewPool returns an empty Pool.
func NewPool(mode Mode) *Pool { return &Pool{mode: mode} }

// A run is a sequence of reads that move forward through a file.
type run struct {
	file     *file
	end      int64 // of the furthest read
	distance int64 // bytes in the reads that moved end
	steps    int   // those of them that skipped little
	readers  int   // reads in progress
	lastRead time.Time
	spans    []*span // in order, with no gaps
}

// A span is a range that is fetched ahead. Its data and failed may be read once done is closed.
type span struct {
	start  int64
	data   []byte
	failed bool
	done   chan struct{}
	cancel context.CancelFunc
}

func (s *span) end() int64 { return s.start + int64(len(s.data)) }

func (s *span) isDone() bool {
	select {
	case <-s.done:
		return true
	default:
		return false
	}
}

// fetchedTo returns where the run's next span would start, or 0 if it has none.
func (r *run) fetchedTo() int64 {
	if len(r.spans) == 0 {
		return 0
	}
	return r.spans[len(r.spans)-1].end()
}

func (r *run) isBusy() bool {
	return r.readers > 0 || r.fetchedTo() > r.end && time.Since(r.lastRead) < idleTime
}

// reset drops the run's spans, and makes it earn new ones.
func (r *run) reset() {
	for _, s := range r.spans {
		s.cancel()
	}
	r.spans, r.distance, r.steps = nil, 0, 0
}

// beginRead adds a read to its run, and returns the spans that overlap it, in order. Call endRead afterwards.
func (p *Pool) beginRead(f *file, start, end int64) (*run, []*span) {
	p.mu.Lock()
	defer p.mu.Unlock()
	slack := disorder * max(end-start, minSpan)
	r := p.runAt(f, start, slack)
	r.readers++
	if end > r.end {
		if start <= r.end+slack/disorder || r.steps == 0 {
			r.steps++
		}
		r.end = end
		r.distance += end - start
	}
	window := min(growth*r.distance, maxWindow/int64(p.busyRuns()))
	// Half a window stays behind the reader, for reads that come late.
	for len(r.spans) > 0 && r.spans[0].end() <= start-window/2 && r.spans[0].isDone() {
		r.spans = slices.Delete(r.spans, 0, 1)
	}
	if r.steps >= sustainedSteps {
		p.extend(r, start, window)
	}
	var overlapping []*span
	for _, s := range r.spans {
		if s.start < end && start < s.end() {
			overlapping = append(overlapping, s)
		}
	}
	return r, overlapping
}

func (p *Pool) endRead(r *run) {
	p.mu.Lock()
	defer p.mu.Unlock()
	r.readers--
	r.lastRead = time.Now()
}

// runAt returns the run that a read at offset belongs to, which may be a new one, and makes it the most recent.
func (p *Pool) runAt(f *file, offset, slack int64) *run {
	i := slices.IndexFunc(p.runs, func(r *run) bool {
		return r.file == f && len(r.spans) > 0 && r.spans[0].start <= offset && offset < r.fetchedTo()
	})
	if i < 0 {
		i = slices.IndexFunc(p.runs, func(r *run) bool {
			return r.file == f && r.end-slack <= offset && offset <= r.end+slack
		})
	}
	if i >= 0 {
		r := p.runs[i]
		p.runs = append(slices.Delete(p.runs, i, i+1), r)
		return r
	}
	for len(p.runs)-p.busyRuns() >= maxIdleRuns && p.dropIdleRun() {
	}
	r := &run{file: f}
	p.runs = append(p.runs, r)
	return r
}

// extend starts the spans that fill the run's window, as far as the budget allows. A read at offset is in progress.
func (p *Pool) extend(r *run, offset, window int64) {
	spanSize := min(max(window/4, minSpan), maxSpan)
	next := r.fetchedTo()
	if next < offset-spanSize || len(r.spans) == 0 {
		if slices.ContainsFunc(r.spans, func(s *span) bool { return !s.isDone() }) {
			return // the reader has leapt over spans that other reads may still await
		}
		r.spans, next = nil, offset
	}
	for next < min(r.end+window, r.file.size) {
		size := min(spanSize, r.file.size-next)
		for p.heldBytes()+size > budget {
			if !p.dropIdleRun() {
				return
			}
		}
		p.startSpan(r, next, size)
		next += size
	}
}

func (p *Pool) startSpan(r *run, start, size int64) {
	ctx, cancel := context.WithCancel(r.file.ctx)
	s := &span{start: start, data: make([]byte, size), done: make(chan struct{}), cancel: cancel}
	var previous chan struct{}
	if p.mode == Streamed && len(r.spans) > 0 {
		previous = r.spans[len(r.spans)-1].done
	}
	r.spans = append(r.spans, s)
	go func() {
		defer close(s.done)
		defer cancel()
		if previous != nil {
			<-previous
		}
		s.failed = ctx.Err() != nil || r.file.fetch(ctx, s.data, start) != nil
		p.mu.Lock()
		defer p.mu.Unlock()
		if s.failed && slices.Contains(r.spans, s) {
			r.reset()
		}
	}()
}

// dropIdleRun forgets the least recently read run that is not busy, and reports whether there was one.
func (p *Pool) dropIdleRun() bool {
	i := slices.IndexFunc(p.runs, func(r *run) bool { return !r.isBusy() })
	if i < 0 {
		return false
	}
	p.runs[i].reset()
	p.runs = slices.Delete(p.runs, i, i+1)
	return true
}

// forget drops the runs of a file that was closed.
func (p *Pool) forget(f *file) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.runs = slices.DeleteFunc(p.runs, func(r *run) bool { return r.file == f })
}

func (p *Pool) busyRuns() (n int) {
	for _, r := range p.runs {
		if r.isBusy() {
			n++
		}
	}
	return n
}

func (p *Pool) heldBytes() (n int64) {
	for _, r := range p.runs {
		if len(r.spans) > 0 {
			n += r.fetchedTo() - r.spans[0].start
		}
	}
	return n
}
