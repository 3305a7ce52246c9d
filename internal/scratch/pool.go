package scratch

import (
	"math/bits"
	"sync"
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
	return make([]byte, size)
}

func recycle(b []byte) {
	pool, _ := sizeClass(len(b))
	pool.Put(&b[0])
}
