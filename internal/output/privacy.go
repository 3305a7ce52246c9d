package output

import (
	"io/fs"
	"maps"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"seqfs/internal/storage"
)

// WithheldBy returns the permissions that an output must not have if it holds a local file, or the names and files in a
// local directory.
func WithheldBy(path string, info fs.FileInfo) fs.FileMode {
	mode := info.Mode()
	if mode&0o044 == 0o040 && hasACL(path) {
		mode &^= 0o070 // these bits are then the most that anyone named may do, not what the group may
	}
	return WithheldByMode(storage.Withheld(mode, info.Sys().(*syscall.Stat_t).Gid), info.IsDir())
}

// WithheldByMode is [WithheldBy] for a file or directory of which only the missing permissions are known.
func WithheldByMode(missing fs.FileMode, isDir bool) fs.FileMode {
	if isDir {
		return missing&0o044 | closedBy(missing)
	}
	return missing & 0o066
}

func hasACL(path string) bool {
	size, err := unix.Getxattr(path, "system.posix_acl_access", nil)
	return err == nil && size > 0
}

// closedBy returns the permission to read for those who may not enter a directory.
func closedBy(withheld fs.FileMode) fs.FileMode { return withheld & 0o011 << 2 }

// Withheld returns the permissions that an output at target must not have: those that an input lacks, and those of
// anyone whom a directory above an input keeps out, unless they cannot reach target either.
//
// The local directories above an input have no say in another store, which has other users.
func (in *Inputs) Withheld(target Place) fs.FileMode {
	withheld := in.withheld
	var closed map[inode]fs.FileMode
	if target.isLocal() {
		closed = maps.Clone(in.above)
		dir, _, _, _ := nearestDir(target.Path)
		for _, info := range ancestors(dir) {
			if info.Mode()&0o011 == 0 && int(info.Sys().(*syscall.Stat_t).Uid) == os.Geteuid() {
				return withheld
			}
			delete(closed, inodeOf(info))
		}
	}
	for _, permissions := range closed {
		withheld |= permissions
	}
	for _, input := range in.remotes {
		for dir, permissions := range input.above {
			if !isWithin(target.URL(), dir) {
				withheld |= permissions
			}
		}
	}
	return withheld
}
