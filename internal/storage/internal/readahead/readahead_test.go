package readahead

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/internal/parallel"
	"seqfs/internal/storage"
)

// latency passes on synctest's clock, so elapsed time counts round trips exactly.
const latency = 20 * time.Millisecond

var errOutage = errors.New("outage")

var content = func() []byte {
	data := make([]byte, 49<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}()

// A server serves content, except for the bytes from failsFrom on.
type server struct {
	pool                       *Pool
	requests, bytes, failsFrom atomic.Int64
	restarts, position         atomic.Int64 // a restart is a request that does not start where the last one ended
}

func newServer(mode Mode) *server {
	s := &server{pool: NewPool(mode)}
	s.failsFrom.Store(int64(len(content)))
	return s
}

func (s *server) open(size int) storage.File {
	return s.pool.Open(int64(size), func(ctx context.Context, p []byte, offset int64) error {
		end := offset + int64(len(p))
		s.requests.Add(1)
		s.bytes.Add(int64(len(p)))
		if s.position.Load() != offset {
			s.restarts.Add(1)
		}
		select {
		case <-time.After(latency):
		case <-ctx.Done():
			return ctx.Err()
		}
		if end > s.failsFrom.Load() {
			return errOutage
		}
		s.position.Store(end)
		copy(p, content[offset:end])
		return nil
	})
}

func check(f io.ReaderAt, offset, size int) error {
	got := make([]byte, min(size, len(content)-offset))
	if _, err := f.ReadAt(got, int64(offset)); err != nil {
		return err
	}
	if !bytes.Equal(got, content[offset:offset+len(got)]) {
		return fmt.Errorf("wrong bytes at %d", offset)
	}
	return nil
}

// readBlocks reads the blocks of content before end, with a few goroutines that take them in order.
func readBlocks(f io.ReaderAt, goroutines, block, end int) error {
	var offsets []int
	for offset := 0; offset < end; offset += block {
		offsets = append(offsets, offset)
	}
	_, err := parallel.Collect(goroutines, offsets, func(offset int) (int, error) {
		return 0, check(f, offset, min(block, end-offset))
	})
	return err
}

func TestFileKeepsTheContractOfReaderAt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const size = 3000
		f := newServer(Parallel).open(size)
		require.NoError(t, iotest.TestReader(io.NewSectionReader(f, 0, size), content[:size]))
		n, err := f.ReadAt(make([]byte, 10), size-4)
		require.Equal(t, 4, n)
		require.Equal(t, io.EOF, err)
		_, err = f.ReadAt(make([]byte, 10), size+1)
		require.Equal(t, io.EOF, err)
		require.NoError(t, f.Close())
		require.ErrorIs(t, check(f, 0, 1), fs.ErrClosed)
	})
}

func TestIsolatedReadsFetchOnlyTheirRanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const block = 280_000
		s := newServer(Parallel)
		f := s.open(len(content))
		defer f.Close()
		require.NoError(t, readBlocks(f, 1, block, 3*block))
		require.EqualValues(t, 3*block, s.bytes.Swap(0))

		random := rand.New(rand.NewPCG(1, 2))
		for range 1000 {
			require.NoError(t, check(f, random.IntN(len(content)/block)*block, block))
		}
		require.InEpsilon(t, 1000*block, s.bytes.Load(), 0.1)
	})
}

func TestSequentialReadsTakeFewRoundTripsAndNoByteTwice(t *testing.T) {
	for _, block := range []int{18_000, 280_000, 1 << 20, 16 << 20} {
		for _, goroutines := range []int{1, 4} {
			t.Run(fmt.Sprint(block, "x", goroutines), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					s, start := newServer(Parallel), time.Now()
					f := s.open(len(content))
					defer f.Close()
					require.NoError(t, readBlocks(f, goroutines, block, len(content)))
					require.LessOrEqual(t, time.Since(start), 16*latency)
					require.InEpsilon(t, len(content), s.bytes.Load(), 0.1)
				})
			})
		}
	}
}

func TestStreamedSpansContinueOneTransfer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newServer(Streamed)
		f := s.open(len(content))
		defer f.Close()
		require.NoError(t, readBlocks(f, 1, 280_000, len(content)))
		require.Zero(t, s.restarts.Load())
	})
}

func TestManyReadersGetRightBytesWithinTheBudget(t *testing.T) {
	for _, mode := range []Mode{Parallel, Streamed} {
		synctest.Test(t, func(t *testing.T) {
			s := newServer(mode)
			files := []storage.File{s.open(len(content)), s.open(len(content))}
			_, err := parallel.Collect(16, make([]int, 32), func(int) (int, error) {
				f, offset := files[rand.IntN(2)], rand.IntN(len(content))
				for range 40 {
					size := 1 + rand.IntN(1<<rand.IntN(21))
					if err := check(f, offset, size); err != nil {
						return 0, err
					}
					offset = max(0, offset+rand.IntN(5*size)-size) % len(content)
					s.pool.mu.Lock()
					held := s.pool.heldBytes()
					s.pool.mu.Unlock()
					if held > budget {
						return 0, fmt.Errorf("%d bytes are held", held)
					}
				}
				return 0, nil
			})
			require.NoError(t, errors.Join(err, files[0].Close(), files[1].Close()))
			require.Empty(t, s.pool.runs)
		})
	}
}

func TestAFailureAheadFailsOnlyTheReadsThatTouchItAndIsNotKept(t *testing.T) {
	for _, mode := range []Mode{Parallel, Streamed} {
		synctest.Test(t, func(t *testing.T) {
			const block, healthy = 100_000, 5_000_000
			s := newServer(mode)
			f := s.open(len(content))
			defer f.Close()
			s.failsFrom.Store(healthy)
			require.NoError(t, readBlocks(f, 4, block, healthy))
			require.ErrorIs(t, check(f, healthy, block), errOutage)
			s.failsFrom.Store(int64(len(content)))
			require.NoError(t, check(f, healthy, block))
		})
	}
}
