package storage

import (
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"seqfs/internal/storage/internal/drafts"
)

// MakeDirIn makes a directory in an open one, under the options' Withhold and Mode. Its owner has every permission
// even so, since there is yet to be something in it.
func MakeDirIn(parent *os.File, name string, options CreateOptions) error {
	dir := int(parent.Fd())
	err := createNarrow(options.Withhold, nil, creation{
		create: func(denied fs.FileMode) error {
			mode := options.mode(fs.ModePerm, denied) | 0o700
			if err := unix.Mkdirat(dir, name, mode); err != nil {
				return err
			}
			if options.Mode != nil {
				setMode(dir, name, mode)
			}
			return nil
		},
		stat: func(stat *unix.Stat_t) error { return unix.Fstatat(dir, name, stat, unix.AT_SYMLINK_NOFOLLOW) },
		undo: func() { _ = unix.Unlinkat(dir, name, unix.AT_REMOVEDIR) },
	})
	return outputError("create", filepath.Join(parent.Name(), name), err)
}

// setMode follows no link, and does what it can: a file system with no modes refuses.
func setMode(dir int, name string, mode uint32) {
	fd, err := unix.Openat(dir, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err == nil {
		_ = unix.Fchmod(fd, mode)
		_ = unix.Close(fd)
	}
}

// LinkIn makes a symbolic link in an open directory, under the options' Replace and ModTime.
func LinkIn(parent *os.File, name, target string, options CreateOptions) error {
	live.gate.RLock()
	defer live.gate.RUnlock()
	dir := int(parent.Fd())
	err := link(dir, name, target, options)
	if err == nil {
		err = SetModTime(dir, name, options.ModTime)
	}
	return outputError("link", filepath.Join(parent.Name(), name), err)
}

func link(dir int, name, target string, options CreateOptions) error {
	if !options.Replace {
		return unix.Symlinkat(target, dir, name)
	}
	if _, err := (&localOutput{dir: dir, target: name, options: options}).checkTarget(); err != nil {
		return err
	}
	draft := drafts.NewName()
	if err := unix.Symlinkat(target, dir, draft); err != nil {
		return err
	}
	err := unix.Renameat(dir, draft, dir, name)
	if err != nil {
		_ = unix.Unlinkat(dir, draft, 0)
	}
	return err
}
