// Package attrs encodes what an archive of files keeps beside their content: modification times, permission bits,
// symbolic links and directories. It all lies in one entry of the header's metadata, named [Key], so a reader that
// does not know it sees the same records. Archives outlive programs: this format does not change, and another would
// take another name.
//
// # Bytes
//
// Hadoop's metadata is text, so the value is base64 (RFC 4648, padded). That holds a zlib stream (RFC 1950), which
// holds the number of entries and then six columns. Each column is its size in bytes, and an item for each entry:
//
//	column   item
//	kept     how many leading bytes the path shares with the one before
//	paths    the rest of the path, and a NUL
//	modes    st_mode: 0100000 for a file, 0040000 a directory or 0120000 a link, plus up to 07777
//	seconds  the time's seconds since 1970, less those of the entry before; signed
//	nanos    its nanoseconds, from 0 to 999,999,999, less those of the entry before; signed
//	targets  for a link only: its target, and a NUL
//
// Numbers are varints as in package encoding/binary: 7 bits to a byte, lowest first, and zigzag where signed. Before
// the first entry, the path is empty and the time is 0. So a file "ab" of mode 0644 at 1.000000002 s, and a link "ac"
// to it at 1 s, are:
//
//	02 | 02 00 01 | 05 'a' 'b' 00 'c' 00 | 06 a4 83 02 ff c3 02 | 02 02 00 | 02 04 03 | 03 'a' 'b' 00
//
// # Meaning
//
// A path is spelled as in the records' keys, and the empty path is the top directory. Directories and links have no
// record. A file's entry without a record means nothing. Entries may share a path, as the members of a tar stream can:
//
//   - Where each record is a file, the nth record of a path has the nth of its file entries.
//   - Whatever is shown as one, such as a directory or the lines of a path, has its entries' [Combine].
//   - Links of one path are one link if their targets are equal, and several if not.
package attrs

import (
	"fmt"
	"io/fs"
	"time"

	"seqfs/seqfile"
)

// Key names the attributes in a header's metadata.
const Key = "seqfs.attributes"

// These limits bound the memory that a small header can claim.
const (
	// MaxEntries bounds the entries of one archive.
	MaxEntries = 1 << 22
	// MaxText bounds the bytes of all paths and targets together.
	MaxText = 256 << 20
)

// ErrTooLarge means that entries pass MaxEntries or MaxText, or would not fit in a header.
var ErrTooLarge = fmt.Errorf("the attributes would not fit in the header's %d MiB", seqfile.MaxHeaderSize>>20)

// An Entry describes a file, a directory or a symbolic link.
type Entry struct {
	Path    string      // relative and slash-separated; empty for the top directory
	Mode    fs.FileMode // the type, the permissions, and the set-id and sticky bits
	ModTime time.Time
	Target  string // of a link
}

// Combine returns the entry for what stands for both a and b: it has the later time, and the permissions of both.
func Combine(a, b Entry) Entry {
	a.Mode &= b.Mode | fs.ModeType
	if b.ModTime.After(a.ModTime) {
		a.ModTime = b.ModTime
	}
	return a
}

// Put adds a value to a header's metadata, or fails with ErrTooLarge and changes nothing. An empty value adds nothing.
func Put(header *seqfile.Header, value string) error {
	const framing, longestSize = 1 << 10, 5 // the first covers the codec's class and all of fixed size
	size := framing + len(header.KeyClass) + len(header.ValueClass) + len(value)
	for name, other := range header.Metadata {
		size += len(name) + len(other) + 2*longestSize
	}
	switch {
	case value == "":
		return nil
	case size > seqfile.MaxHeaderSize:
		return ErrTooLarge
	case header.Metadata == nil:
		header.Metadata = map[string]string{}
	}
	header.Metadata[Key] = value
	return nil
}

// unixBits pairs package fs's spelling of a mode with st_mode's. A regular file is typeFile and no bit of fs.
var unixBits = [...]struct {
	mode        fs.FileMode
	mask, value uint64
}{
	{fs.ModeDir, typeMask, 0o040000},
	{fs.ModeSymlink, typeMask, 0o120000},
	{fs.ModeSetuid, 0o4000, 0o4000},
	{fs.ModeSetgid, 0o2000, 0o2000},
	{fs.ModeSticky, 0o1000, 0o1000},
}

const typeMask, typeFile = 0o170000, 0o100000

func toUnix(mode fs.FileMode) uint64 {
	unix := typeFile | uint64(mode.Perm())
	for _, bits := range unixBits {
		if mode&bits.mode != 0 {
			unix = unix&^bits.mask | bits.value
		}
	}
	return unix
}

func fromUnix(unix uint64) fs.FileMode {
	mode := fs.FileMode(unix).Perm()
	for _, bits := range unixBits {
		if unix&bits.mask == bits.value {
			mode |= bits.mode
		}
	}
	return mode
}
