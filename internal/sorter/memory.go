package sorter

import "golang.org/x/sys/unix"

// reserveMemory returns an empty slice with room for size bytes, which cost nothing until they are used.
func reserveMemory(size int) ([]byte, error) {
	memory, err := unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE)
	if err != nil {
		return nil, err
	}
	_ = unix.Madvise(memory[min(size, defaultBatchSize):], hugePages) // spares large sorts a fault every 4 KiB
	return memory[:0], nil
}
