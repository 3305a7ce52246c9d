// Package readahead turns a way to fetch a range into a file that hides the latency of sequential reads.
//
// An isolated read fetches just its range. Reads that follow each other, give or take some disorder, form a run. Once a
// run has lasted, it fetches spans ahead of its reader, more of them the further it has come:
//
//	                          end
//	... already read ----------|------------ window ------------>
//	        (dropped) [ span ][ span ][ span ][ span ][ span ]
//
// All files of a store share one Pool, which bounds the memory in spans.
package readahead

import (
	"context"
	"io"
	"io/fs"

	"seqfs/internal/parallel"
	"seqfs/internal/storage"
)

// Fetch fills p from offset on, or fails. The range lies inside the file. Calls may be concurrent.
type Fetch func(ctx context.Context, p []byte, offset int64) error

type file struct {
	pool  *Pool
	size  int64
	fetch Fetch
	ctx   context.Context // ends at Close
	close context.CancelFunc
}

// Open returns a file of the given size. It fetches nothing until it is read.
func (p *Pool) Open(size int64, fetch Fetch) storage.File {
	ctx, cancel := context.WithCancel(context.Background())
	return &file{pool: p, size: size, fetch: fetch, ctx: ctx, close: cancel}
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	switch {
	case f.ctx.Err() != nil:
		return 0, fs.ErrClosed
	case offset < 0:
		return 0, fs.ErrInvalid
	}
	n := int(max(0, min(int64(len(p)), f.size-offset)))
	if n > 0 {
		if err := f.read(p[:n], offset); err != nil {
			return 0, err
		}
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (f *file) Close() error {
	f.close()
	f.pool.forget(f)
	return nil
}

// read takes what it can from spans and fetches the rest. A span that failed is fetched again, because it may have
// failed on bytes that this read does not want, or in an outage that is over.
func (f *file) read(p []byte, offset int64) error {
	run, spans := f.pool.beginRead(f, offset, offset+int64(len(p)))
	defer f.pool.endRead(run)
	for _, s := range spans {
		if <-s.done; s.failed {
			break
		}
		if gap := s.start - offset; gap > 0 {
			if err := f.fetchNow(p[:gap], offset); err != nil {
				return err
			}
			p, offset = p[gap:], s.start
		}
		n := copy(p, s.data[offset-s.start:])
		p, offset = p[n:], offset+int64(n)
	}
	return f.fetchNow(p, offset)
}

// fetchNow fetches into p, in pieces no larger than a span so that each can meet its deadline.
func (f *file) fetchNow(p []byte, offset int64) error {
	var starts []int
	for start := 0; start < len(p); start += maxSpan {
		starts = append(starts, start)
	}
	width := maxWindow / maxSpan
	if f.pool.mode == Streamed {
		width = 1
	}
	_, err := parallel.Collect(width, starts, func(start int) (struct{}, error) {
		return struct{}{}, f.fetch(f.ctx, p[start:min(start+maxSpan, len(p))], offset+int64(start))
	})
	return err
}
