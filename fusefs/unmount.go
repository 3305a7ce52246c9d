package fusefs

import (
	"errors"
	"fmt"
	"path/filepath"
	"syscall"
	"time"

	"github.com/moby/sys/mountinfo"
	"golang.org/x/sys/unix"
)

// Unmount removes the seqfs mount at dir, which ends its server. It refuses a busy mount, unless the server is gone or
// gives no answer within three seconds.
func Unmount(dir string) error {
	mount, err := mountAt(dir)
	if err != nil {
		return err
	}
	if mount == nil || mount.FSType != fsType {
		return fmt.Errorf("%s is not a seqfs mount", dir)
	}
	state := stateOf(dir)
	if state == hung {
		if err := abort(mount); err != nil {
			return fmt.Errorf("the server of %s does not answer: %w; as root, run 'umount -f'", dir, err)
		}
	}
	err = unmount(mount.Mountpoint, state != alive)
	if errors.Is(err, syscall.EBUSY) {
		return fmt.Errorf("%s is busy: a process has a file open there, or works in it ('fuser -vm' names it)", dir)
	} else if err != nil {
		return fmt.Errorf("unmounting %s: %w", dir, err)
	}
	return nil
}

// mountAt returns the topmost mount on dir, or nil.
func mountAt(dir string) (*mountinfo.Info, error) {
	dir, err := resolve(dir)
	if err != nil {
		return nil, err
	}
	mounts, err := mountinfo.GetMounts(func(m *mountinfo.Info) (skip, stop bool) { return m.Mountpoint != dir, false })
	if err != nil || len(mounts) == 0 {
		return nil, err
	}
	return mounts[len(mounts)-1], nil
}

// resolve returns dir as the mount table spells it.
func resolve(dir string) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(dir)
	if errors.Is(err, syscall.ENOTCONN) || errors.Is(err, syscall.EACCES) { // a dead mount, or another user's
		resolved, err = filepath.EvalSymlinks(filepath.Dir(dir))
		resolved = filepath.Join(resolved, filepath.Base(dir))
	}
	return resolved, err
}

type serverState int

const (
	alive serverState = iota
	dead
	// A server that is killed while it pushes a page may never finish dying: the push waits for a read of that page,
	// and the read for the server.
	hung
)

// stateOf asks something that the kernel never caches, and that a server answers without reading its source.
func stateOf(dir string) serverState {
	const patience = 3 * time.Second
	answer := make(chan error, 1)
	go func() { answer <- unix.Statfs(dir, new(unix.Statfs_t)) }()
	select {
	case <-time.After(patience):
		return hung
	case err := <-answer:
		if errors.Is(err, syscall.ENOTCONN) || errors.Is(err, syscall.ECONNABORTED) {
			return dead
		}
		return alive
	}
}
