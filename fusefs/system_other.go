//go:build !linux

package fusefs

import (
	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// Only Linux mounts directly.
const directMountFlags = 0

// abort has nothing to do: a forced unmount fails the requests too.
func abort(*mountinfo.Info) error { return nil }

func unmount(dir string, evenIfBusy bool) error {
	if evenIfBusy {
		return unix.Unmount(dir, unix.MNT_FORCE)
	}
	return unix.Unmount(dir, 0)
}
