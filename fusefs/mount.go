package fusefs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/hanwen/go-fuse/v2/fuse"

	"seqfs/fusefs/view"
)

const (
	device = "/dev/fuse"
	fsType = "fuse.seqfs"
)

// Options adjusts a mount.
type Options struct {
	UID, GID   uint32
	Umask      fs.FileMode
	AllowOther bool              // let other users in, as far as the modes allow
	NoExec     bool              // pass noexec to the kernel
	Labels     map[string]string // SELinux contexts by option, such as "context"; they must hold no double quote
	Log        *log.Logger       // for failed reads; required
}

// forKernel returns the words for mount(2) if the mount is direct, or else for fusermount.
//
// Without open messages, only a read-only mount stops a writable mapping from changing what other readers see.
// mount(2) takes that as a flag: Linux before 5.4 rejects the word.
func (o Options) forKernel(direct bool) []string {
	words := []string{"default_permissions"}
	if !direct || directMountFlags == 0 {
		words = append(words, "ro")
	}
	if o.NoExec {
		words = append(words, "noexec")
	}
	for _, name := range slices.Sorted(maps.Keys(o.Labels)) {
		words = append(words, name+`="`+o.Labels[name]+`"`) // a context may hold commas
	}
	return words
}

// A Server serves one mount.
type Server struct {
	dir    string
	device int // the minor number, which no other FUSE mount has while this one is served
	pusher *pusher
	done   chan struct{}
}

// Mount mounts a view on an empty directory, and returns once the mount answers.
func Mount(v *view.View, dir string, options Options) (*Server, error) {
	// The kernel keeps what it is first told of the root. What fails here fails again when that is looked into.
	_ = v.Index.ReadTop(context.Background())
	a := newAdapter(v, options)
	return serve(a, a, dir, options)
}

// serve mounts an adapter. The kernel's requests go to handler, which is the adapter or something that wraps it.
func serve(a *adapter, handler fuse.RawFileSystem, dir string, options Options) (*Server, error) {
	if err := CheckMountPoint(dir); err != nil {
		return nil, err
	}
	dir, err := resolve(dir)
	if err != nil {
		return nil, err
	}
	server, err := fuse.NewServer(handler, dir, &fuse.MountOptions{
		Name:                     strings.TrimPrefix(fsType, "fuse."),
		FsName:                   a.view.Index.Source.URL(),
		Options:                  options.forKernel(isRoot()),
		AllowOther:               options.AllowOther,
		DirectMountStrict:        isRoot(),
		DirectMountFlags:         directMountFlags,
		MaxBackground:            64,
		ExplicitDataCacheControl: true,
		EnableSymlinkCaching:     true,
		DisableSplice:            true,
		Logger:                   options.Log,
	})
	if err != nil {
		return nil, explainMountFailure(dir, err)
	}
	keepDeviceFromChildren()

	s := &Server{dir: dir, pusher: a.pusher, done: make(chan struct{})}
	go func() {
		defer close(s.done)
		server.Serve()
		a.pusher.stop()
	}()
	if err := server.WaitMount(); err != nil {
		return nil, errors.Join(fmt.Errorf("mounting on %s: %w", dir, err), unmount(dir, true))
	}
	if mount, _ := mountAt(dir); mount != nil { // else Detach will say what is wrong
		s.device = mount.Minor
	}
	return s, nil
}

// Done is closed once the mount is gone and the server no longer uses the view.
func (s *Server) Done() <-chan struct{} { return s.done }

// PrepareExit must precede an exit that does not wait for Done, or the process may hang in the kernel for good. Reads
// are still served afterwards.
func (s *Server) PrepareExit() { s.pusher.disable() }

// Detach takes the mount out of the tree even if it is busy. Files that are open stay readable until they are closed.
func (s *Server) Detach() error {
	mount, err := mountAt(s.dir)
	if err != nil {
		return err
	}
	if mount == nil || mount.FSType != fsType || mount.Minor != s.device {
		return fmt.Errorf("%s no longer shows this mount, and is left as it is", s.dir)
	}
	return unmount(s.dir, true)
}

func isRoot() bool { return os.Geteuid() == 0 }

// CheckMountPoint reports why Mount would refuse a directory. It is quick, so call it before indexing.
func CheckMountPoint(dir string) error {
	switch mount, err := mountAt(dir); {
	case err != nil:
		return err
	case mount != nil && mount.FSType == fsType && stateOf(dir) != alive:
		return fmt.Errorf("%s is a mount whose server has died or hangs: clear it with 'seqfs unmount'", dir)
	case mount != nil && strings.HasPrefix(mount.FSType, "fuse"):
		return fmt.Errorf("%s is busy: %s is mounted there", dir, mount.Source)
	}
	d, err := os.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if errors.Is(err, syscall.ENOTDIR) {
		return fmt.Errorf("%s is not a directory: name the source first, and then the mount point", dir)
	} else if err != nil {
		return err
	}
	defer d.Close()
	if _, err := d.Readdirnames(1); err == nil {
		return fmt.Errorf("%s is not empty: a mount would hide its files", dir)
	} else if err != io.EOF {
		return err
	}
	return nil
}

func explainMountFailure(dir string, cause error) error {
	fix := strings.TrimSpace(cause.Error())
	f, deviceErr := os.OpenFile(device, os.O_RDWR, 0)
	switch {
	case errors.Is(deviceErr, fs.ErrNotExist), errors.Is(deviceErr, syscall.ENODEV):
		fix = device + " is missing: run 'modprobe fuse', or start the container with '--device " + device + "'"
	case deviceErr != nil:
		fix = fmt.Sprintf("%v: it should have mode 0666, and a container needs '--device %s'", deviceErr, device)
	case errors.Is(cause, syscall.EPERM), errors.Is(cause, syscall.EACCES):
		fix = "mount(2) is not permitted: a container needs '--cap-add SYS_ADMIN'"
	case errors.Is(cause, exec.ErrNotFound), errors.Is(cause, fs.ErrNotExist) && !isRoot():
		fix = "fusermount3 is missing: install the package fuse3"
	}
	if deviceErr == nil {
		_ = f.Close()
	}
	return fmt.Errorf("cannot mount on %s: %s ('seqfs ls' and 'seqfs cat' need no mount)", dir, fix)
}

// keepDeviceFromChildren sets close-on-exec, which go-fuse leaves off when it mounts directly. A child that inherited
// the device, such as a credential helper, would keep the mount hanging after the server's death.
func keepDeviceFromChildren() {
	const dir = "/proc/self/fd"
	descriptors, _ := os.ReadDir(dir) // only Linux mounts directly
	for _, d := range descriptors {
		target, _ := os.Readlink(filepath.Join(dir, d.Name()))
		if fd, err := strconv.Atoi(d.Name()); err == nil && target == device {
			syscall.CloseOnExec(fd)
		}
	}
}
