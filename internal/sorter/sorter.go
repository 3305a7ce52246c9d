// Package sorter sorts more key-value pairs than fit in memory: bytewise by key, and stably.
//
// Pairs gather in a batch small enough to sort within the processor's cache. Each full batch is sorted in the
// background and becomes a run; runs beyond a memory budget go to one temporary file. The runs are merged in one pass,
// whole or in ranges of keys that several cores can take. A run is a sequence of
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
	// DefaultBudget is the memory for runs of a Sorter from New. Its batches take about half as much again.
	DefaultBudget = 64 << 20

	runsPerBudget = 32
	minBatchSize  = 256 << 10
)

// A Sorter collects pairs. It is not safe for concurrent use.
type Sorter struct {
	batchSize    int
	memoryBudget int

	batch   *batch
	only    *batch        // holds the run of a sort that took one batch
	sorting []chan *batch // oldest first

	runs      []run
	held      []byte   // the pairs of the earliest runs, outside the heap so that they do not pace the collector
	spill     *os.File // those of the later ones
	spillEnds []int
	spilled   []byte // the file, once it is mapped
	err       error  // a run that could not be kept: the pairs are incomplete for good
}

// New returns an empty Sorter. Close it when done.
func New() *Sorter { return Within(DefaultBudget) }

// Within is like New, with another budget for the runs that stay in memory.
func Within(budget int) *Sorter {
	return &Sorter{batchSize: max(budget/runsPerBudget, minBatchSize), memoryBudget: budget, batch: newBatch()}
}

// Add copies a pair into the sorter. The pair must be smaller than 4 GiB less a batch.
func (s *Sorter) Add(key, value []byte) error {
	s.batch.add(key, value)
	if len(s.batch.pairs) < s.batchSize {
		return nil
	}
	return s.sortBatch(parallel.Cores())
}

// sortBatch starts sorting the current batch, and waits until at most pending batches are in progress.
func (s *Sorter) sortBatch(pending int) error {
	full, done := s.batch, make(chan *batch, 1)
	go func() {
		full.drain()
		done <- full
	}()
	s.sorting = append(s.sorting, done)
	for len(s.sorting) > pending && s.err == nil {
		sorted := <-s.sorting[0]
		s.sorting = s.sorting[1:]
		if err := s.keep(sorted.sorted); err != nil {
			s.err = fmt.Errorf("sorting in %s: %w", os.TempDir(), err)
		}
		sorted.recycle()
	}
	s.batch = newBatch()
	return s.err
}

func (s *Sorter) keep(r run) (err error) {
	if s.held == nil {
		if s.held, err = reserveMemory(s.memoryBudget); err != nil {
			return err
		}
	}
	if start := len(s.held); s.spill == nil && start+len(r.pairs) <= cap(s.held) {
		s.held = append(s.held, r.pairs...)
		s.runs = append(s.runs, run{s.held[start:], r.marks})
		return nil
	}
	if s.spill == nil {
		if s.spill, err = scratch.TempFile(); err != nil {
			return err
		}
		s.spillEnds = []int{0}
	}
	s.runs = append(s.runs, run{marks: r.marks})
	s.spillEnds = append(s.spillEnds, s.spillEnds[len(s.spillEnds)-1]+len(r.pairs))
	_, err = s.spill.Write(r.pairs)
	return err
}

// finish makes every run readable. No pair may be added after it.
func (s *Sorter) finish() (err error) {
	// Most sorts are of one batch, and need no memory of their own.
	if s.batch != nil && len(s.runs)+len(s.sorting) == 0 && len(s.batch.pairs) <= s.memoryBudget && s.err == nil {
		s.batch.drain()
		s.runs, s.only, s.batch = []run{s.batch.sorted}, s.batch, nil
	}
	if s.batch != nil {
		if err := s.sortBatch(0); err != nil {
			return err
		}
		s.batch.recycle()
		s.batch = nil
	}
	if s.spill == nil || s.spilled != nil {
		return nil
	}
	ends := s.spillEnds
	if s.spilled, err = unix.Mmap(int(s.spill.Fd()), 0, ends[len(ends)-1], unix.PROT_READ, unix.MAP_SHARED); err != nil {
		return fmt.Errorf("sorting in %s: %w", os.TempDir(), err)
	}
	for i, end := range ends[1:] {
		s.runs[len(s.runs)-len(ends)+1+i].pairs = s.spilled[ends[i]:end]
	}
	return nil
}

// Each calls visit on every pair in order, and stops at its first error. The slices stay valid until Close.
func (s *Sorter) Each(visit func(key, value []byte) error) error {
	if err := s.finish(); err != nil {
		return err
	}
	return Range{runs: s.runs}.Each(visit)
}

// Close frees the sorter's memory and temporary file.
func (s *Sorter) Close() {
	s.batch.recycle()
	s.only.recycle()
	// None of this can fail on live mappings and a file whose content nobody wants.
	if s.held != nil {
		_ = unix.Munmap(s.held[:cap(s.held)])
	}
	if s.spilled != nil {
		_ = unix.Munmap(s.spilled)
	}
	if s.spill != nil {
		_ = s.spill.Close()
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
