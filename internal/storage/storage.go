// Package storage is the little that seqfs needs from a file system: to list, to read ranges and to write whole files.
// It holds the local disk; its subpackages hold HDFS and S3.
//
// Paths are slash-separated and mean whatever they mean to their Store.
package storage

import (
	"io"
	"io/fs"
	"time"

	"seqfs/seqfile"
)

// ErrChanged means that a file is no longer the one that was listed.
var ErrChanged = seqfile.ErrChanged

// A Store is a file system. It is safe for concurrent use. A missing file gives an error that matches fs.ErrNotExist.
type Store interface {
	// URL returns the absolute name of path, the same on every host that reaches the store. It holds no secret.
	URL(path string) string

	// Stat describes the file or directory at path.
	Stat(path string) (Entry, error)

	// ReadDir returns the files and directories directly in dir, hidden ones too, in any order.
	ReadDir(dir string) ([]Entry, error)

	// Open opens a file that Stat or ReadDir returned.
	Open(file Entry) (File, error)

	// Create starts a file. Without Replace, an existing path gives an error that matches fs.ErrExist, from
	// Create or from Commit. A store that cannot write gives errors.ErrUnsupported.
	Create(path string, options CreateOptions) (Output, error)

	// CreateDir is like Create for a directory of files.
	CreateDir(path string, options CreateOptions) (OutputDir, error)

	// MakeDirs makes a directory and those missing above it, with none of the permissions in withhold. See [Permit].
	MakeDirs(path string, withhold fs.FileMode) error

	// Remove removes a file. One that is missing may or may not give an error: S3 does not say.
	Remove(path string) error
}

// An Entry describes one version of a file, or a directory.
type Entry struct {
	Path    string // from ReadDir: the directory, a slash and the name
	IsDir   bool
	IsLink  bool // from ReadDir: it is a symbolic link, and the rest describes its target
	Size    int64
	ModTime time.Time
	Version string // changes whenever the file is replaced, as an ETag does; empty if the store has no such thing
	// Changed is the local inode's change time in nanoseconds, which no program can set. It is 0 on other stores.
	Changed int64
	// Withheld is the permissions that the file lacks. It is 0 on a store that has no modes.
	Withheld fs.FileMode
	// Group is the name of the group that Withheld speaks of on HDFS, and empty elsewhere.
	Group string
}

// A File reads the version of a file that its Entry describes, even if the file has grown since. Once that version is
// gone, reads fail with ErrChanged: they never return another version's bytes. ReadAt is safe for concurrent use.
type File interface {
	io.ReaderAt
	io.Closer
}
