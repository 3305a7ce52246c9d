package scratch

import (
	"math/bits"
	"sync"
	"sync/atomic"
	"unsafe"
)

// Heap buffers come in four sizes per power of two, so at most a fifth of one is wasted.
const smallest = 256

var pools [4 * bits.UintSize]sync.Pool

// sizeClass returns the pool for buffers of n bytes, and their real size.
func sizeClass(n int) (pool *sync.Pool, size int) {
	n = max(n, smallest) - 1
	shift := bits.Len(uint(n)) - 3
	quarters := n>>shift + 1 // 5 to 8
	return &pools[4*shift+quarters-5], quarters << shift
}

func allocate(n int) []byte {
	pool, size := sizeClass(n)
	if first, ok := pool.Get().(*byte); ok {
		return unsafe.Slice(first, size)
	}
	buffer := make([]byte, size)
	adviseHeap(buffer)
	return buffer
}

// HugePageSize is that of a huge page on most systems.
const HugePageSize = 2 << 20

var (
	allocated   atomic.Int64
	lastAdvised atomic.Uintptr
)

// adviseHeap has a growing heap use huge pages. A fault for every 4 KiB of a new buffer costs a sixth of what inflating
// into it does. A process that needs few buffers is better off without.
func adviseHeap(untouched []byte) {
	if allocated.Add(int64(len(untouched))) < 4*HugePageSize {
		return
	}
	const mask = HugePageSize - 1
	address := uintptr(unsafe.Pointer(&untouched[0]))
	start, end := address&^mask, (address+uintptr(len(untouched))+mask)&^mask
	if lastAdvised.Swap(end) != end {
		PreferHugePages(start, end-start)
	}
}

func recycle(b []byte) {
	pool, _ := sizeClass(len(b))
	pool.Put(&b[0])
}
