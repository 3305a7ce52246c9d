package text

import (
	"errors"
	"io"
	"time"

	"seqfs/internal/scratch"
)

// chunkSize is what a pipe holds.
const chunkSize = 64 << 10

// A feed reads ahead on a goroutine, because a plain read cannot be given a time limit.
type feed struct {
	chunks chan chunk
	spare  chan []byte
	ended  bool
	err    error // what ended it, unless that was the end of the input
}

type chunk struct {
	data []byte
	err  error
}

func startFeed(in io.Reader) *feed {
	const chunksAhead = 32
	f := &feed{chunks: make(chan chunk, chunksAhead), spare: make(chan []byte, chunksAhead)}
	for range chunksAhead {
		f.spare <- make([]byte, chunkSize)
	}
	go func() {
		for buffer := range f.spare {
			n, err := in.Read(buffer[:chunkSize])
			if f.chunks <- (chunk{buffer[:n], err}); err != nil {
				return
			}
		}
	}()
	return f
}

func (f *feed) stop() { close(f.spare) }

// gather appends to dst until it has size bytes, or patience has run out since the first of them came.
func (f *feed) gather(dst *scratch.Buffer, size int, patience time.Duration) error {
	var late <-chan time.Time
	for len(dst.Items) < size && !f.ended {
		select {
		case <-late:
			return nil
		case c := <-f.chunks:
			if err := dst.Append(c.data...); err != nil {
				return err
			}
			f.spare <- c.data
			f.ended = c.err != nil
			if !errors.Is(c.err, io.EOF) {
				f.err = c.err
			}
			if late == nil {
				late = time.After(patience)
			}
		}
	}
	return nil
}
