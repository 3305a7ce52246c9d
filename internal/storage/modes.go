package storage

import (
	"io/fs"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// A set of withheld permissions speaks of this process's group, and of all others.
var ownGroup = uint32(os.Getegid())

// Permit returns mode without the permissions of group and others that are in withheld. Who may not read gets nothing.
// Withheld execute bits count for nothing: an input that is no program says nothing of who may enter a directory.
func Permit(mode, withheld fs.FileMode) fs.FileMode {
	unread := withheld & 0o044
	return mode &^ (withheld&0o022 | unread | unread>>1 | unread>>2)
}

// Withheld returns the permissions that a local file with this mode and group denies to this process's group, and to
// others.
func Withheld(mode fs.FileMode, gid uint32) fs.FileMode {
	return regroup(^mode&fs.ModePerm, gid, ownGroup)
}

// WithheldBy is [Withheld] for what package os says of a file.
func WithheldBy(info fs.FileInfo) fs.FileMode {
	return Withheld(info.Mode(), info.Sys().(*syscall.Stat_t).Gid)
}

// regroup restates what is withheld under one group for a file of another. Its group and its others may each hold both
// members and strangers of the first, so both lose what either lacked.
func regroup(withheld fs.FileMode, from, to uint32) fs.FileMode {
	if from == to {
		return withheld
	}
	either := (withheld>>3 | withheld) & 0o007
	return withheld | either<<3 | either
}

// mode returns the bits to create something with. Usual is its mode where the options name none.
func (o CreateOptions) mode(usual, denied fs.FileMode) uint32 {
	if o.Mode == nil {
		return uint32(usual &^ denied)
	}
	mode := uint32(o.Mode.Perm() &^ denied)
	if *o.Mode&fs.ModeSticky != 0 {
		mode |= unix.S_ISVTX
	}
	return mode
}

// A creation makes an empty file or directory.
type creation struct {
	create func(denied fs.FileMode) error
	stat   func(*unix.Stat_t) error
	undo   func()
}

// createNarrow makes something that has none of withhold, and nothing that old, which it will replace, lacked.
//
// Only the file system knows which group a new file gets. If that matters and the guess was wrong, the file is made
// again, since a chmod would not shut out whoever had opened it meanwhile.
func createNarrow(withhold fs.FileMode, old *unix.Stat_t, c creation) error {
	under := func(gid uint32) fs.FileMode {
		denied := ^Permit(fs.ModePerm, regroup(withhold, ownGroup, gid))
		if old != nil {
			denied |= regroup(^fs.FileMode(old.Mode), old.Gid, gid)
		}
		return denied & 0o077
	}
	guess := under(ownGroup)
	if err := c.create(guess); err != nil {
		return err
	}
	if old == nil && guess>>3 == guess&0o007 {
		return nil
	}
	var made unix.Stat_t
	err := c.stat(&made)
	if err == nil && under(made.Gid) == guess {
		return nil
	}
	c.undo()
	if err != nil {
		return err
	}
	return c.create(under(made.Gid))
}
