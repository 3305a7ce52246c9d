package storage

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"seqfs/internal/storage/internal/drafts"
)

const createFlags = unix.O_WRONLY | unix.O_CREAT | unix.O_EXCL | unix.O_CLOEXEC

var errKeepNonFile = errors.New("it is a directory, a link or a device, and only a regular file can be replaced")

func draftBeside(target string) string { return beside(target, drafts.NewName()) }

// beside returns the path of name in target's directory. It cleans nothing: "link/.." is for the kernel to resolve.
func beside(target, name string) string {
	dir, _ := filepath.Split(target)
	return dir + name
}

func (local) MakeDirs(dir string, withhold fs.FileMode) error {
	return os.MkdirAll(dir, Permit(fs.ModePerm, withhold))
}

func (local) Remove(name string) error { return os.Remove(name) }

func (local) Create(target string, options CreateOptions) (Output, error) {
	return trackFile((&localOutput{dir: unix.AT_FDCWD, target: target, shownAs: target, options: options}).start)
}

// CreateIn is Local.Create for a name in an open directory, which must stay open as long as the draft lives.
func CreateIn(dir *os.File, name string, options CreateOptions) (Output, error) {
	out := &localOutput{dir: int(dir.Fd()), target: name, shownAs: filepath.Join(dir.Name(), name), options: options}
	return trackFile(out.start)
}

type localOutput struct {
	dir     int // the descriptor that target and the draft's name start from
	target  string
	shownAs string // the final path, for messages: the target may lie in the draft of a directory
	options CreateOptions

	mode      uint32
	draft     *os.File
	draftName string // empty while it has none
}

func (o *localOutput) start() (_ Output, err error) {
	var old *unix.Stat_t
	if o.options.Replace || !o.options.Cache { // a cache finds its name taken soon enough
		old, err = o.checkTarget()
	}
	if err == nil {
		err = createNarrow(o.options.Withhold, old, creation{
			create: o.openDraft,
			stat:   func(stat *unix.Stat_t) error { return unix.Fstat(int(o.draft.Fd()), stat) },
			undo:   o.Discard,
		})
	}
	if err != nil {
		return nil, outputError("create", o.shownAs, err)
	}
	return o, nil
}

// openDraft gives a cache no name where the system allows that: for a small file, a rename costs half as much again
// as all the rest.
func (o *localOutput) openDraft(denied fs.FileMode) error {
	o.mode = o.options.mode(0o666, denied)
	if o.options.Cache {
		if fd, err := openNameless(o.dir, beside(o.target, "."), o.mode); err == nil {
			o.adopt(fd)
			return nil
		}
	}
	return o.openNamed()
}

func (o *localOutput) openNamed() error {
	o.draftName = draftBeside(o.target)
	fd, err := unix.Openat(o.dir, o.draftName, createFlags, o.mode)
	if err == nil {
		o.adopt(fd)
	}
	return err
}

func (o *localOutput) adopt(fd int) {
	o.draft = os.NewFile(uintptr(fd), o.shownAs)
	if o.options.Mode != nil {
		_ = unix.Fchmod(fd, o.mode) // a file system with no modes refuses, and the umask has only narrowed this one
	}
}

func (o *localOutput) Write(p []byte) (int, error) {
	n, err := o.draft.Write(p)
	return n, outputError("write", o.shownAs, err)
}

func (o *localOutput) Commit() error { return outputError("create", o.shownAs, o.publish()) }

func (o *localOutput) Discard() {
	_ = o.draft.Close()
	if o.draftName != "" {
		_ = unix.Unlinkat(o.dir, o.draftName, 0)
	}
}

// checkTarget returns the file that the draft would replace, or nil.
func (o *localOutput) checkTarget() (*unix.Stat_t, error) {
	old, err := lstatAt(o.dir, o.target)
	switch {
	case old == nil:
		return nil, err
	case !o.options.Replace:
		return nil, fs.ErrExist
	case old.Mode&unix.S_IFMT == unix.S_IFLNK && o.options.Cache:
		return nil, nil
	case old.Mode&unix.S_IFMT != unix.S_IFREG:
		return nil, errKeepNonFile
	}
	return old, nil
}

// lstatAt returns nil if nothing has the name.
func lstatAt(dir int, name string) (*unix.Stat_t, error) {
	var stat unix.Stat_t
	switch err := unix.Fstatat(dir, name, &stat, unix.AT_SYMLINK_NOFOLLOW); {
	case errors.Is(err, unix.ENOENT):
		return nil, nil
	case err != nil:
		return nil, err
	}
	return &stat, nil
}

func (o *localOutput) publish() error {
	if o.options.Cache {
		return o.giveName()
	}
	if err := o.draft.Sync(); err != nil {
		return err
	}
	if _, err := o.checkTarget(); err != nil {
		return err
	}
	// The sidecar goes first: Hadoop reads a file that has none, but not one whose sidecar is stale.
	err := unix.Unlinkat(o.dir, beside(o.target, drafts.Sidecar(filepath.Base(o.target))), 0)
	if err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENAMETOOLONG) {
		return err
	}
	if err := o.giveName(); err != nil {
		return err
	}
	return syncParent(o.dir, o.target)
}

// giveName closes the draft, and gives it the target's name and its time.
func (o *localOutput) giveName() error {
	name := o.rename
	if o.draftName == "" {
		name = o.link
	}
	if err := name(); err != nil {
		return err
	}
	return SetModTime(o.dir, o.target, o.options.ModTime)
}

func (o *localOutput) link() error {
	fd := int(o.draft.Fd())
	switch err := linkNameless(fd, o.dir, o.target); {
	case err == nil:
		return o.draft.Close()
	case !errors.Is(err, unix.EEXIST):
		return o.copyAndRename()
	case !o.options.Replace:
		return err
	}
	o.draftName = draftBeside(o.target) // only a rename can replace
	if err := linkNameless(fd, o.dir, o.draftName); err != nil {
		return o.copyAndRename()
	}
	return o.rename()
}

// copyAndRename serves a file system that makes nameless files but cannot link them.
func (o *localOutput) copyAndRename() error {
	nameless := o.draft
	defer nameless.Close()
	if err := o.openNamed(); err != nil {
		return err
	}
	if _, err := io.Copy(o.draft, io.NewSectionReader(nameless, 0, math.MaxInt64)); err != nil {
		return err
	}
	return o.rename()
}

func (o *localOutput) rename() error {
	if err := o.draft.Close(); err != nil {
		return err
	}
	if o.options.Replace {
		return unix.Renameat(o.dir, o.draftName, o.dir, o.target)
	}
	return takeFreeName(o.dir, o.draftName, o.target)
}

// SetModTime sets the time of a name in a directory, and follows no link. The zero time changes nothing.
func SetModTime(dir int, name string, modTime time.Time) error {
	if modTime.IsZero() {
		return nil
	}
	spec, err := unix.TimeToTimespec(modTime)
	if err != nil {
		return err
	}
	return unix.UtimesNanoAt(dir, name, []unix.Timespec{spec, spec}, unix.AT_SYMLINK_NOFOLLOW)
}

// takeFreeName renames draft to target, unless another process has just taken that name.
//
// No one call does that everywhere: NFS has no exclusive rename, exFAT no hard links, and many FUSE servers neither.
// Claiming the name works on all of them, but shows an empty file for an instant, so it comes last.
func takeFreeName(dir int, draft, target string) error {
	if renameExclusive(dir, draft, target) == nil {
		return nil
	}
	if unix.Linkat(dir, draft, dir, target, 0) == nil {
		return unix.Unlinkat(dir, draft, 0)
	}
	claim, err := unix.Openat(dir, target, createFlags, 0o600)
	if err != nil {
		return err
	}
	if err = unix.Close(claim); err == nil {
		err = unix.Renameat(dir, draft, dir, target)
	}
	if err != nil {
		_ = unix.Unlinkat(dir, target, 0)
	}
	return err
}

// syncParent makes the name of target durable.
func syncParent(dir int, target string) error {
	fd, err := unix.Openat(dir, beside(target, "."), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	parent := os.NewFile(uintptr(fd), target)
	defer parent.Close()
	return parent.Sync()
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

// TempBeside creates a private file with no name on the disk that will hold target. Its errors name target.
func TempBeside(target string) (*os.File, error) {
	live.gate.RLock()
	defer live.gate.RUnlock()
	name := draftBeside(target)
	fd, err := unix.Open(name, unix.O_RDWR|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return nil, outputError("create", target, err)
	}
	file := os.NewFile(uintptr(fd), target)
	if err := os.Remove(name); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
