package status

import (
	"cmp"
	"io/fs"
	"net"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
)

// peerOf returns the user who connected, or who listens, at the other end.
func peerOf(conn *net.UnixConn) (user int, _ error) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return 0, err
	}
	var peer *unix.Ucred
	controlErr := raw.Control(func(fd uintptr) {
		peer, err = unix.GetsockoptUcred(int(fd), unix.SOL_SOCKET, unix.SO_PEERCRED)
	})
	if err := cmp.Or(controlErr, err); err != nil {
		return 0, err
	}
	return int(peer.Uid), nil
}

// realPath follows links. Unlike filepath.EvalSymlinks it does not stat the last name, which a mount has to answer.
func realPath(path string) (string, error) {
	fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", &fs.PathError{Op: "open", Path: path, Err: err}
	}
	resolved, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd))
	return resolved, cmp.Or(err, unix.Close(fd))
}
