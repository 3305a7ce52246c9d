package fusefs

import (
	"bytes"
	"cmp"
	"errors"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

func unmount(dir string, evenIfBusy bool) error {
	flags, helperFlags := unix.UMOUNT_NOFOLLOW, "-u"
	if evenIfBusy {
		flags, helperFlags = flags|unix.MNT_DETACH, "-uz"
	}
	if isRoot() {
		return unix.Unmount(dir, flags)
	}
	helper, _ := exec.LookPath("fusermount3")
	cmd := exec.Command(cmp.Or(helper, "fusermount"), helperFlags, dir)
	cmd.Env = []string{"LC_ALL=C"}
	output, err := cmd.CombinedOutput()
	switch {
	case err == nil || len(output) == 0:
		return err
	case bytes.Contains(output, []byte("resource busy")):
		return syscall.EBUSY
	}
	return errors.New(string(bytes.TrimSpace(output)))
}
