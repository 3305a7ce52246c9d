package scratch

import "golang.org/x/sys/unix"

// PreferHugePages asks the kernel to back size bytes at an address with huge pages. It changes no byte, and may do
// nothing.
func PreferHugePages(address, size uintptr) {
	_, _, _ = unix.RawSyscall(unix.SYS_MADVISE, address, size, unix.MADV_HUGEPAGE)
}
