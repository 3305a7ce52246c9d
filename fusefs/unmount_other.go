//go:build !linux

package fusefs

import "golang.org/x/sys/unix"

func unmount(dir string, evenIfBusy bool) error {
	if evenIfBusy {
		return unix.Unmount(dir, unix.MNT_FORCE)
	}
	return unix.Unmount(dir, 0)
}
