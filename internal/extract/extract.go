// Package extract writes a tree out, into a local directory or as a tar stream.
//
// Nothing gets a set-id bit, or a permission that the archives it comes from withhold.
package extract

import (
	"io"
	"io/fs"
	"iter"
	"time"

	"seqfs/internal/storage"
)

// A Tree is what to extract.
type Tree interface {
	// Nodes yields each node once, and after every directory above it. So the first is the top, whose path is empty.
	// It ends after an error, unless that is damage.
	Nodes() iter.Seq2[Node, error]

	// Copy writes the content of a file to w. It is safe for concurrent use.
	Copy(w io.Writer, file Node) error
}

// A Node is a file, a directory or a symbolic link.
type Node struct {
	ID      uint64 // for the Tree's own use
	Path    string // relative and slash-separated, with no "." or ".."
	Mode    fs.FileMode
	Size    int64
	ModTime time.Time
	Target  string // of a link

	// Packed is set if the permissions and the time are the original's. If not, extraction leaves them to the umask and
	// the clock.
	Packed bool
	// Withheld is the permissions that group and others must not get.
	Withheld fs.FileMode
}

// options says how to create the node. Withhold adds to what the node itself withholds.
func (n Node) options(withhold fs.FileMode) storage.CreateOptions {
	options := storage.CreateOptions{Cache: true, Withhold: n.Withheld | withhold}
	if n.Packed {
		options.Withhold &= 0o044 // an archive that others may not change can hold a file that they may
		options.Mode, options.ModTime = new(n.Mode&(fs.ModePerm|fs.ModeSticky)), n.ModTime
	}
	return options
}

// A meter reports the bytes that are written through it.
type meter struct {
	w        io.Writer
	progress func(bytes int64)
}

func (m meter) Write(p []byte) (int, error) {
	m.progress(int64(len(p)))
	return m.w.Write(p)
}
