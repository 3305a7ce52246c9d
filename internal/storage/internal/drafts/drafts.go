// Package drafts holds the rules that every writable store follows: what an unfinished output is called, and what it
// may replace.
package drafts

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"slices"
	"strings"
)

// A draft lies beside its target, so that a rename can publish it. The dot hides it from Hadoop and from seqfs.
const (
	prefix = ".seqfs-draft-"
	suffix = ".tmp"
)

// ErrNotMapFile means that the target of a directory holds something that must not be lost.
var ErrNotMapFile = errors.New("it is not a MapFile, and a MapFile replaces nothing else")

// NewName returns a base name that no other draft has.
func NewName() string { return prefix + rand.Text() + suffix }

// IsName reports whether NewName could have returned name.
func IsName(name string) bool {
	return strings.HasPrefix(name, prefix) && strings.HasSuffix(name, suffix)
}

// Narrow returns mode without the permissions that old withholds from others, so that what replaces a private output
// is private too.
func Narrow(mode fs.FileMode, old fs.FileInfo) fs.FileMode { return mode & (old.Mode() | 0o700) }

// Sidecar returns the base name of the file in which Hadoop keeps the checksums of the file called name.
func Sidecar(name string) string { return "." + name + ".crc" }

// CheckOnlyMapFile fails if removing a directory with these entries would lose anything but a MapFile.
// ReadStart fills p with the first bytes of one of them.
func CheckOnlyMapFile(entries []fs.FileInfo, readStart func(file fs.FileInfo, p []byte) error) error {
	const magic = "SEQ"
	archives := 0
	for _, entry := range entries {
		name := entry.Name()
		isMember := slices.ContainsFunc([]string{"data", "index", "bloom"}, func(member string) bool {
			return name == member || name == Sidecar(member)
		})
		if !isMember || !entry.Mode().IsRegular() {
			return ErrNotMapFile
		}
		if (name == "data" || name == "index") && entry.Size() >= int64(len(magic)) {
			start := make([]byte, len(magic))
			if err := readStart(entry, start); err != nil {
				return err
			}
			if string(start) == magic {
				archives++
			}
		}
	}
	if len(entries) > 0 && archives < 2 {
		return ErrNotMapFile
	}
	return nil
}
