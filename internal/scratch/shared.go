package scratch

import "sync/atomic"

// Shared is a heap buffer with several holders, which is recycled when the last one lets go. One that is never let go
// is only garbage. Hold and Release do nothing on nil.
type Shared struct {
	Bytes   []byte
	holders atomic.Int32
}

// NewShared returns a buffer of size bytes, which are not zeroed, with the caller as its only holder.
func NewShared(size int) *Shared {
	s := &Shared{}
	if size <= HeapLimit {
		s.Bytes = allocate(size)[:size]
	} else {
		s.Bytes = make([]byte, size)
	}
	return s.Hold()
}

// Hold adds a holder, and returns s.
func (s *Shared) Hold() *Shared {
	if s != nil {
		s.holders.Add(1)
	}
	return s
}

// Release ends one hold.
func (s *Shared) Release() {
	if s != nil && s.holders.Add(-1) == 0 && len(s.Bytes) <= HeapLimit {
		recycle(s.Bytes[:cap(s.Bytes)])
	}
}
