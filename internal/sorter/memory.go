package sorter

import (
	"unsafe"

	"golang.org/x/sys/unix"

	"seqfs/internal/scratch"
)

// reserveMemory returns an empty slice with room for size bytes, which cost nothing until they are used.
func reserveMemory(size int) ([]byte, error) {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil, err
	}
	// Huge pages spare a large sort a fault every 4 KiB. A small one is better off without clearing a whole one.
	if size > scratch.HugePageSize {
		scratch.PreferHugePages(uintptr(unsafe.Pointer(&memory[scratch.HugePageSize])), uintptr(size-scratch.HugePageSize))
	}
	return memory[:0], nil
}
