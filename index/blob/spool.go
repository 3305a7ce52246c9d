package blob

import (
	"errors"
	"io"
	"os"
	"runtime"
	"sync"
	"sync/atomic"

	"seqfs/internal/scratch"
)

const (
	spoolHeapBudget = 16 << 20
	// batchSize is small, since one file that is still in use keeps its whole batch.
	batchSize = 16 * HeapLimit
)

// A Spool is like Temp for any number of files. Once the small ones fill a budget, more go to disk in batches, because
// a process cannot map as many files as an index may have. The zero value is ready, and safe for concurrent use.
type Spool struct {
	onHeap atomic.Int64

	mu     sync.Mutex
	batch  *os.File // the one that has room, or nil
	mapped *io.SectionReader
	used   int64
}

// Keep keeps what write writes until nothing refers to it.
func (s *Spool) Keep(write func(io.Writer) error) (*io.SectionReader, error) {
	stored, err := Temp(write)
	if err != nil || stored.Size() > HeapLimit {
		return stored, err
	}
	if s.onHeap.Load()+stored.Size() > spoolHeapBudget {
		return s.moveToDisk(stored)
	}
	s.onHeap.Add(stored.Size())
	runtime.AddCleanup(stored, func(size int64) { s.onHeap.Add(-size) }, stored.Size())
	return stored, nil
}

func (s *Spool) moveToDisk(stored *io.SectionReader) (*io.SectionReader, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.batch == nil || s.used+stored.Size() > batchSize {
		if err := s.startBatch(); err != nil {
			return nil, scratch.NoSpace(err)
		}
	}
	start := s.used
	size, err := io.Copy(io.NewOffsetWriter(s.batch, start), stored)
	if err != nil {
		return nil, scratch.NoSpace(err)
	}
	s.used += size
	return io.NewSectionReader(s.mapped, start, size), nil
}

func (s *Spool) startBatch() error {
	if s.batch != nil {
		_ = s.batch.Close() // its mapping lives on
		s.batch = nil
	}
	file, err := scratch.TempFile()
	if err != nil {
		return err
	}
	mapped, err := mapFile(int(file.Fd()), batchSize)
	if err != nil {
		return errors.Join(err, file.Close())
	}
	s.batch, s.mapped, s.used = file, mapped, 0
	return nil
}
