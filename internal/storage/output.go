package storage

import (
	"io"
	"io/fs"
	"time"

	"seqfs/internal/storage/internal/drafts"
)

// CreateOptions says how an output is made. The zero value replaces nothing, and leaves the mode to the umask.
type CreateOptions struct {
	Replace bool

	// Withhold is the permissions that group and others must not have, whatever the umask allows. See [Permit].
	Withhold fs.FileMode

	// Cache marks one of many files that can be made again. On the local disk it is not synced, no sidecar is
	// removed for it, and Replace lets it take the place of a symbolic link too.
	Cache bool

	// Mode, if set, is a local file's exact permissions and sticky bit, whatever the umask. Withhold still narrows it.
	Mode *fs.FileMode

	// ModTime, unless zero, is a local file's modification time.
	ModTime time.Time
}

// A Draft is an output that stays under a hidden name until it is whole.
type Draft interface {
	// Commit makes the output durable and gives it its name. It removes the .crc sidecar of a file that it replaces.
	Commit() error

	// Discard removes the output. It does nothing after a successful Commit, so it can be deferred.
	Discard()
}

// IsDraft reports whether name is the base name of an output that is being written, or that a killed process left.
func IsDraft(name string) bool { return drafts.IsName(name) }

// An Output is a file being written.
type Output interface {
	io.Writer
	Draft
}

// An OutputDir is a directory being written.
type OutputDir interface {
	// Create starts a file at a path below the directory, and makes the directories on the way.
	// Commit the file before the directory.
	Create(name string) (Output, error)
	Draft
}
