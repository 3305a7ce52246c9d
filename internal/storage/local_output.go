package storage

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"seqfs/internal/storage/internal/drafts"
)

var errKeepNonFile = errors.New("it is a directory, a link or a device, and only a regular file can be replaced")

func draftBeside(target string) string { return beside(target, drafts.NewName()) }

// beside returns the path of name in target's directory. It cleans nothing: "link/.." is for the kernel to resolve.
func beside(target, name string) string {
	dir, _ := filepath.Split(target)
	return dir + name
}

// modeFor narrows mode to suit what is at target now, if anything is.
func modeFor(target string, mode fs.FileMode) fs.FileMode {
	if old, err := os.Lstat(target); err == nil {
		return drafts.Narrow(mode, old)
	}
	return mode
}

func (local) Create(target string, options CreateOptions) (Output, error) {
	return (&localOutput{target: target, shownAs: target, replace: options.Replace}).start()
}

type localOutput struct {
	target  string
	shownAs string // the final path, for messages: the target may lie in the draft of a directory
	replace bool
	draft   *os.File
}

func (o *localOutput) start() (Output, error) {
	err := o.checkTarget()
	if err == nil {
		o.draft, err = os.OpenFile(draftBeside(o.target), os.O_WRONLY|os.O_CREATE|os.O_EXCL, modeFor(o.target, 0o666))
	}
	if err != nil {
		return nil, outputError("create", o.shownAs, err)
	}
	return o, nil
}

func (o *localOutput) Write(p []byte) (int, error) {
	n, err := o.draft.Write(p)
	return n, outputError("write", o.shownAs, err)
}

func (o *localOutput) Commit() error { return outputError("create", o.shownAs, o.publish()) }

func (o *localOutput) Discard() {
	_ = o.draft.Close()
	_ = os.Remove(o.draft.Name())
}

func (o *localOutput) checkTarget() error {
	info, err := os.Lstat(o.target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !o.replace:
		return fs.ErrExist
	case !info.Mode().IsRegular():
		return errKeepNonFile
	}
	return nil
}

func (o *localOutput) publish() error {
	if err := o.draft.Sync(); err != nil {
		return err
	}
	if err := o.draft.Close(); err != nil {
		return err
	}
	if err := o.checkTarget(); err != nil {
		return err
	}
	// The sidecar goes first: Hadoop reads a file that has none, but not one whose sidecar is stale.
	err := os.Remove(beside(o.target, drafts.Sidecar(filepath.Base(o.target))))
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, unix.ENAMETOOLONG) {
		return err
	}
	giveName := takeFreeName
	if o.replace {
		giveName = os.Rename
	}
	if err := giveName(o.draft.Name(), o.target); err != nil {
		return err
	}
	o.Discard()
	return syncParent(o.target)
}

// takeFreeName gives draft the name target, unless another process has just taken it. The draft may keep its own too.
//
// No one call does that everywhere: exFAT has no hard links, NFS no RENAME_NOREPLACE, and many FUSE servers neither.
// Claiming the name works on all of them, but shows an empty file for an instant, so a link is better where it works.
func takeFreeName(draft, target string) error {
	if os.Link(draft, target) == nil {
		return nil
	}
	claim, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if err = claim.Close(); err == nil {
		err = os.Rename(draft, target)
	}
	if err != nil {
		_ = os.Remove(target)
	}
	return err
}

func (local) CreateDir(target string, options CreateOptions) (OutputDir, error) {
	if trimmed := strings.TrimRight(target, "/"); trimmed != "" {
		target = trimmed
	}
	out := &localOutputDir{target: target, replace: options.Replace, draft: draftBeside(target)}
	_, err := out.checkTarget()
	if err == nil {
		err = os.Mkdir(out.draft, modeFor(target, 0o777))
	}
	if err != nil {
		return nil, outputError("create", target, err)
	}
	return out, nil
}

type localOutputDir struct {
	target  string
	replace bool
	draft   string
}

func (o *localOutputDir) Create(name string) (Output, error) {
	return (&localOutput{target: o.draft + "/" + name, shownAs: o.target + "/" + name}).start()
}

func (o *localOutputDir) Commit() error { return outputError("create", o.target, o.publish()) }

func (o *localOutputDir) Discard() { _ = os.RemoveAll(o.draft) }

func (o *localOutputDir) checkTarget() (exists bool, err error) {
	info, err := os.Lstat(o.target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case !o.replace:
		return true, fs.ErrExist
	case !info.IsDir():
		return true, drafts.ErrNotMapFile
	}
	return true, checkOnlyMapFile(o.target)
}

// publish relies on os.Rename, which puts a directory in the place of nothing that holds data.
func (o *localOutputDir) publish() error {
	exists, err := o.checkTarget()
	if err != nil {
		return err
	}
	old := draftBeside(o.target)
	if exists {
		if err := os.Rename(o.target, old); err != nil {
			return err
		}
	}
	if err := os.Rename(o.draft, o.target); err != nil {
		if exists {
			err = errors.Join(err, os.Rename(old, o.target))
		}
		return err
	}
	if err := syncParent(o.target); err != nil {
		return err
	}
	return os.RemoveAll(old)
}

func checkOnlyMapFile(name string) error {
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	entries, err := dir.Readdir(0)
	if err != nil {
		return err
	}
	return drafts.CheckOnlyMapFile(entries, func(member fs.FileInfo, p []byte) error {
		file, err := os.Open(name + "/" + member.Name())
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.ReadFull(file, p)
		return err
	})
}

// syncParent makes the name of target durable.
func syncParent(target string) error {
	dir, err := os.Open(beside(target, "."))
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// outputError reports err under the name that the user chose, which says more than the draft's.
func outputError(op, target string, err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return &fs.PathError{Op: op, Path: target, Err: err}
}
