// Package sorter sorts more key-value pairs than fit in memory: bytewise by key, and stably.
//
// Pairs gather in a batch small enough to sort within the processor's cache. Each full batch is sorted in the
// background and becomes a run; runs beyond a memory budget go to one temporary file. Each merges the runs in one pass.
// A run is a sequence of
//
//	uvarint key size | uvarint value size | key | value
package sorter

import (
	"encoding/binary"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"seqfs/internal/parallel"
	"seqfs/internal/scratch"
)

const (
	defaultBatchSize    = 2 << 20
	defaultMemoryBudget = 64 << 20
)

// A Sorter collects pairs. It is not safe for concurrent use.
type Sorter struct {
	batchSize    int
	memoryBudget int

	batch   *batch
	sorting []chan sorted // oldest first

	held      [][]byte // the earliest runs
	spill     *os.File // the later ones
	spillEnds []int
	spillSize int
}

type sorted struct {
	batch *batch
	run   []byte
}

// New returns an empty Sorter. Close it when done.
func New() *Sorter {
	return &Sorter{batchSize: defaultBatchSize, memoryBudget: defaultMemoryBudget, batch: new(batch)}
}

// Add copies a pair into the sorter.
func (s *Sorter) Add(key, value []byte) error {
	s.batch.add(key, value)
	if len(s.batch.pairs) < s.batchSize {
		return nil
	}
	return s.sortBatch(parallel.Cores())
}

// sortBatch starts sorting the current batch, and waits until at most pending batches are in progress.
func (s *Sorter) sortBatch(pending int) error {
	full, done := s.batch, make(chan sorted, 1)
	go func() { done <- sorted{full, full.drain()} }()
	s.sorting = append(s.sorting, done)
	s.batch = new(batch)
	for len(s.sorting) > pending {
		oldest := <-s.sorting[0]
		s.sorting, s.batch = s.sorting[1:], oldest.batch
		if err := s.keep(oldest.run); err != nil {
			return fmt.Errorf("sorting in %s: %w", os.TempDir(), err)
		}
	}
	return nil
}

func (s *Sorter) keep(run []byte) (err error) {
	if s.memoryBudget -= len(run); s.memoryBudget >= 0 {
		s.held = append(s.held, run)
		return nil
	}
	if s.spill == nil {
		if s.spill, err = scratch.TempFile(); err != nil {
			return err
		}
	}
	s.spillSize += len(run)
	s.spillEnds = append(s.spillEnds, s.spillSize)
	_, err = s.spill.Write(run)
	return err
}

// Each calls visit on every pair in order, and stops at its first error. The slices stay valid until Each returns.
func (s *Sorter) Each(visit func(key, value []byte) error) error {
	if err := s.sortBatch(0); err != nil {
		return err
	}
	runs := s.held
	if s.spillSize > 0 {
		mapped, err := unix.Mmap(int(s.spill.Fd()), 0, s.spillSize, unix.PROT_READ, unix.MAP_SHARED)
		if err != nil {
			return fmt.Errorf("sorting in %s: %w", os.TempDir(), err)
		}
		defer func() { _ = unix.Munmap(mapped) }()
		start := 0
		for _, end := range s.spillEnds {
			runs, start = append(runs, mapped[start:end]), end
		}
	}
	return merge(runs, visit)
}

// Close frees the sorter's memory and temporary file.
func (s *Sorter) Close() {
	if s.spill != nil {
		_ = s.spill.Close() // its content is no longer wanted
	}
	*s = Sorter{}
}

// splitPair decodes the pair at the start of b, which is size bytes long.
func splitPair(b []byte) (key, value []byte, size int) {
	keySize, valueSize, at := int(b[0]), int(b[1]), 2
	if keySize|valueSize >= 0x80 {
		k, n := binary.Uvarint(b)
		v, m := binary.Uvarint(b[n:])
		keySize, valueSize, at = int(k), int(v), n+m
	}
	size = at + keySize + valueSize
	return b[at : at+keySize], b[at+keySize : size], size
}

// digestSize is how many key bytes a digest holds.
const digestSize = 7

// digest packs the first bytes of key and, in the low byte, its length up to digestSize+1. Digests sort as their keys
// do. Equal digests mean equal keys, unless the keys go on: see partial.
func digest(key []byte) uint64 {
	if len(key) > digestSize {
		return binary.BigEndian.Uint64(key)&^0xff | (digestSize + 1)
	}
	if cap(key) > digestSize { // one load, then mask what lies beyond the key
		return binary.BigEndian.Uint64(key[:8])&^(^uint64(0)>>(8*len(key))) | uint64(len(key))
	}
	var padded [8]byte
	copy(padded[:], key)
	return binary.BigEndian.Uint64(padded[:]) | uint64(len(key))
}

func partial(digest uint64) bool { return byte(digest) > digestSize }
