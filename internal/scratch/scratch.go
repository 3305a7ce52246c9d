// Package scratch provides working memory that cannot exhaust the heap.
//
// A small Slice lives in a recycled heap buffer. A large one lives in a mapped, unlinked file under TMPDIR, whose pages
// the kernel can write out. Code above sees a plain Go slice either way, so one path serves a 100-byte value and a
// 2 GB one. On systems other than Unix, every Slice lives on the heap.
package scratch

import (
	"fmt"
	"io"
	"os"
	"unsafe"
)

// HeapLimit is the size in bytes above which a Slice moves to a file.
const HeapLimit = 16 << 20

// A Slice is a growable array of T, which must hold no pointers. The zero value is empty.
//
// Callers use Items directly, and append to it within the room that Grow has made. Grow and Release invalidate
// every earlier slice of Items.
type Slice[T any] struct {
	Items  []T
	memory []byte
	file   *os.File // set if memory is a mapping
}

// Grow makes room for n more items. The room is not zeroed.
func (s *Slice[T]) Grow(n int) error {
	if n <= cap(s.Items)-len(s.Items) {
		return nil
	}
	return s.move(len(s.Items) + n)
}

// Add adds one item.
func (s *Slice[T]) Add(item T) error {
	if len(s.Items) == cap(s.Items) {
		if err := s.move(len(s.Items) + 1); err != nil {
			return err
		}
	}
	s.Items = append(s.Items, item)
	return nil
}

// Append adds items.
func (s *Slice[T]) Append(items ...T) error {
	if err := s.Grow(len(items)); err != nil {
		return err
	}
	s.Items = append(s.Items, items...)
	return nil
}

// Reset replaces the items with n zero values.
func (s *Slice[T]) Reset(n int) error {
	s.Items = s.Items[:0]
	if err := s.Grow(n); err != nil {
		return err
	}
	s.Items = s.Items[:n]
	clear(s.Items)
	return nil
}

// Footprint returns the bytes that s occupies on the heap and on disk.
func (s *Slice[T]) Footprint() (heap, disk int) {
	if s.file != nil {
		return 0, len(s.memory)
	}
	return len(s.memory), 0
}

// Release gives the memory back and leaves s empty.
func (s *Slice[T]) Release() {
	if s.file != nil {
		unmap(s.memory)
		_ = s.file.Close() // nobody wants its content
	} else if s.memory != nil {
		recycle(s.memory)
	}
	*s = Slice[T]{}
}

func (s *Slice[T]) move(capacity int) error {
	itemSize := int(unsafe.Sizeof(*new(T)))
	used, needed := len(s.Items)*itemSize, capacity*itemSize
	next := Slice[T]{file: s.file}
	if needed <= HeapLimit {
		next.memory = allocate(min(max(needed, 2*len(s.memory)), HeapLimit))
	} else if !canMap {
		next.memory = allocate(max(needed, len(s.memory)*3/2))
	} else if err := next.mapFile(max(needed, len(s.memory)*3/2)); err != nil {
		if next.file != s.file {
			_ = next.file.Close()
		}
		return NoSpace(err)
	}
	next.Items = unsafe.Slice((*T)(unsafe.Pointer(&next.memory[0])), len(next.memory)/itemSize)[:len(s.Items)]
	if s.file != nil {
		unmap(s.memory) // the new mapping shows the same file
	} else {
		copy(next.memory, s.memory[:used])
		s.Release()
	}
	*s = next
	return nil
}

func (s *Slice[T]) mapFile(size int) (err error) {
	if s.file == nil {
		if s.file, err = TempFile(); err != nil {
			return err
		}
	}
	if err := reserve(s.file, int64(size)); err != nil {
		return err
	}
	s.memory, err = mapShared(s.file, size)
	return err
}

// TempFile creates a file that has no name, and so disappears however the process ends.
func TempFile() (*os.File, error) {
	f, err := os.CreateTemp("", "seqfs-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(f.Name()); err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}

// A Buffer is a Slice of bytes that works with package io.
type Buffer struct{ Slice[byte] }

// Write appends p.
func (b *Buffer) Write(p []byte) (int, error) {
	if err := b.Append(p...); err != nil {
		return 0, err
	}
	return len(p), nil
}

// A SpaceError is a failure to get temporary space.
type SpaceError struct{ error }

// NoSpace returns the SpaceError that has a cause.
func NoSpace(cause error) error {
	return SpaceError{fmt.Errorf("temporary space in %s: %w", os.TempDir(), cause)}
}

func (e SpaceError) Unwrap() error { return e.error }

// ReadFrom appends all of r. It grows only when no room is left, so after Grow(n+1) it reads n bytes in place.
func (b *Buffer) ReadFrom(r io.Reader) (total int64, err error) {
	for err == nil {
		if err := b.Grow(1); err != nil {
			return total, err
		}
		var n int
		n, err = r.Read(b.Items[len(b.Items):cap(b.Items)])
		b.Items = b.Items[:len(b.Items)+n]
		total += int64(n)
	}
	if err == io.EOF {
		err = nil
	}
	return total, err
}
