package extract

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"seqfs/internal/output"
	"seqfs/internal/storage"
)

// A packedDir is a directory whose time and mode must wait until all is written in it.
type packedDir struct {
	path    string
	modTime time.Time
	drop    fs.FileMode // the owner's permissions that it has only until then
	isNew   bool
}

func (x *extraction) makeDir(node Node) error {
	if node.Path == "" {
		return x.makeTop(node)
	}
	parent, check, err := x.open(path.Dir(node.Path))
	if err != nil {
		return err
	}
	defer parent.Close()
	withhold := x.withhold[path.Dir(node.Path)]
	_, err = x.root.Lstat(node.Path)
	isNew := errors.Is(err, fs.ErrNotExist)
	if isNew {
		if err := check(node); err != nil {
			return err
		}
		err = storage.MakeDirIn(parent, path.Base(node.Path), node.options(withhold))
	}
	if err != nil {
		return err
	}
	return x.enter(node, isNew, withhold)
}

func (x *extraction) makeTop(node Node) (err error) {
	withhold := x.inputs.Withheld(output.Local(x.locate("file")))
	_, err = os.Stat(x.top)
	isNew := errors.Is(err, fs.ErrNotExist)
	if isNew {
		err = x.createTop(node.options(withhold))
	}
	if err != nil {
		return err
	}
	if x.root, err = os.OpenRoot(x.top); err != nil {
		return err
	}
	node.Path = "."
	return x.enter(node, isNew, withhold)
}

func (x *extraction) createTop(options storage.CreateOptions) error {
	if err := x.inputs.Check(output.Local(x.top)); err != nil {
		return err
	}
	top := x.top
	for strings.HasSuffix(top, "/") || strings.HasSuffix(top, "/.") {
		top = top[:len(top)-1]
	}
	above, name := path.Split(top)
	if err := os.MkdirAll(above+".", 0o777); err != nil {
		return err
	}
	parent, err := os.Open(above + ".")
	if err != nil {
		return err
	}
	defer parent.Close()
	return storage.MakeDirIn(parent, name, options)
}

// enter settles what is withheld in a directory, and what is left to do to it.
func (x *extraction) enter(node Node, isNew bool, withhold fs.FileMode) error {
	d := packedDir{path: node.Path, modTime: node.ModTime, drop: 0o700 &^ node.Mode, isNew: isNew}
	if !isNew {
		exposed, err := x.adopt(node, &d)
		if err != nil {
			return err
		}
		withhold |= exposed
	}
	x.withhold[node.Path] = withhold
	if node.Packed {
		x.packed = append(x.packed, d)
	}
	return nil
}

// adopt deals with a directory that was there before. It gives group and others no more than the packed one did if it
// is empty, and otherwise keeps its mode: it may be /tmp. Then it returns what to withhold from the files that were
// private only through their directory.
func (x *extraction) adopt(node Node, d *packedDir) (exposed fs.FileMode, err error) {
	dir, _, err := x.open(node.Path)
	if err != nil {
		return 0, err
	}
	defer dir.Close()
	info, err := dir.Stat()
	if err != nil || !node.Packed {
		return 0, err
	}
	mode := info.Mode()
	d.drop &^= mode
	if d.drop != 0 { // it is read-only, as an earlier extraction would have left it
		mode |= d.drop
		_ = dir.Chmod(mode) // if it is another user's, writing in it will say so
	}
	excess := mode &^ node.Mode & 0o077
	_, err = dir.Readdirnames(1)
	isSpare := errors.Is(err, io.EOF) && mode&fs.ModeSticky == 0
	if excess != 0 && isSpare {
		err = dir.Chmod(mode &^ excess)
	}
	if isSpare && err == nil {
		return 0, nil
	}
	return excess & 0o011 << 2, nil
}

// finishDirs starts from the bottom, since a mode may shut the owner out.
func (x *extraction) finishDirs() error {
	for _, d := range slices.Backward(x.packed) {
		err := x.finishDir(d)
		if err != nil && (d.isNew || !errors.Is(err, fs.ErrPermission)) { // an old one may be another user's
			return fmt.Errorf("restoring %q: %w", x.locate(d.path), err)
		}
	}
	return nil
}

func (x *extraction) finishDir(d packedDir) error {
	dir, _, err := x.open(d.path)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := storage.SetModTime(int(dir.Fd()), ".", d.modTime); err != nil || d.drop == 0 {
		return err
	}
	info, err := dir.Stat()
	if err != nil {
		return err
	}
	return dir.Chmod(info.Mode() &^ d.drop)
}
