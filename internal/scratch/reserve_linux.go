package scratch

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// reserve claims the disk space now: a full disk met through a mapping would be a SIGBUS instead of an error.
func reserve(f *os.File, size int64) error {
	for {
		switch err := unix.Fallocate(int(f.Fd()), 0, 0, size); {
		case errors.Is(err, unix.EINTR):
		case errors.Is(err, errors.ErrUnsupported):
			return f.Truncate(size)
		default:
			return err
		}
	}
}
