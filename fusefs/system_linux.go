package fusefs

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

const directMountFlags = unix.MS_RDONLY | unix.MS_NOSUID | unix.MS_NODEV

// abort fails every request of a mount, those to come included.
func abort(mount *mountinfo.Info) error {
	if !isRoot() {
		return os.WriteFile(fmt.Sprintf("/sys/fs/fuse/connections/%d/abort", mount.Minor), []byte("1"), 0)
	}
	// An open directory keeps the mount in place for unmount. Root cannot count on /sys: containers lack that part.
	holder, err := unix.Open(mount.Mountpoint, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	_ = unix.Unmount(mount.Mountpoint, unix.UMOUNT_NOFOLLOW|unix.MNT_FORCE) // it aborts, and then finds the mount busy
	return unix.Close(holder)
}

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
