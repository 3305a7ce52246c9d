package extract

import (
	"archive/tar"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"time"

	"seqfs/internal/storage"
)

// Tar writes a tree to w as a POSIX tar stream, and tells progress of the files' bytes.
//
// It stops at the first error, damage included. A stream has no way to take a member back, so it is left cut short,
// and whatever reads it fails too.
func Tar(w io.Writer, tree Tree, progress func(bytes int64)) error {
	stream := tar.NewWriter(w)
	uid, gid := os.Geteuid(), os.Getegid()
	for node, err := range tree.Nodes() {
		if err != nil {
			return cutShort(stream, err)
		}
		if node.Path == "" && !node.Packed {
			continue
		}
		header := tarHeader(node)
		header.Uid, header.Gid = uid, gid
		if err = stream.WriteHeader(header); err == nil && node.Mode.IsRegular() {
			err = tree.Copy(meter{stream, progress}, node)
		}
		if err != nil {
			return fmt.Errorf("the tar stream ends at %q: %w", node.Path, err)
		}
	}
	return stream.Close()
}

// cutShort starts a member that never ends, since tar takes a stream that stops between two members for whole.
func cutShort(stream *tar.Writer, cause error) error {
	_ = stream.WriteHeader(&tar.Header{Name: ".seqfs-cut-short", Size: 1, Mode: 0o600}) // the cause says more
	return cause
}

func tarHeader(node Node) *tar.Header {
	h := &tar.Header{Name: node.Path, ModTime: node.ModTime, Format: tar.FormatPAX}
	mode := fs.FileMode(0o755)
	switch node.Mode.Type() {
	case fs.ModeDir:
		h.Typeflag, h.Name = tar.TypeDir, cmp.Or(node.Path, ".")+"/"
	case fs.ModeSymlink:
		h.Typeflag, h.Linkname, h.Mode = tar.TypeSymlink, node.Target, 0o777
		return h
	default:
		h.Typeflag, h.Size, mode = tar.TypeReg, node.Size, 0o644
	}
	options := node.options(0)
	if node.Packed {
		mode = *options.Mode
	} else {
		h.ModTime = node.ModTime.Truncate(time.Second) // a fraction would cost each member two more blocks
	}
	if h.Mode = int64(storage.Permit(mode, options.Withhold).Perm()); mode&fs.ModeSticky != 0 {
		h.Mode |= 0o1000
	}
	return h
}
