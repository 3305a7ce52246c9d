//go:build unix

package scratch

import (
	"os"

	"golang.org/x/sys/unix"
)

const canMap = true

func mapShared(f *os.File, size int) ([]byte, error) {
	return unix.Mmap(int(f.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

func unmap(memory []byte) { _ = unix.Munmap(memory) } // it cannot fail on a live mapping
