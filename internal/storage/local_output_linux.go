package storage

import (
	"errors"
	"strconv"

	"golang.org/x/sys/unix"
)

func renameExclusive(dir int, from, to string) error {
	return unix.Renameat2(dir, from, dir, to, unix.RENAME_NOREPLACE)
}

// openNameless creates a file in the directory at path, under no name.
func openNameless(dir int, path string, mode uint32) (fd int, err error) {
	return unix.Openat(dir, path, unix.O_RDWR|unix.O_TMPFILE|unix.O_CLOEXEC, mode)
}

// linkNameless gives a file from openNameless a free name. Before Linux 6.10, the short way is for root alone.
func linkNameless(fd, dir int, name string) error {
	err := unix.Linkat(fd, "", dir, name, unix.AT_EMPTY_PATH)
	if errors.Is(err, unix.ENOENT) {
		return unix.Linkat(unix.AT_FDCWD, "/proc/self/fd/"+strconv.Itoa(fd), dir, name, unix.AT_SYMLINK_FOLLOW)
	}
	return err
}
