package status

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/moby/sys/mountinfo"
)

const (
	fsType = "fuse.seqfs"
	root   = 0
)

// A Mount is a seqfs mount, as the kernel's table has it.
type Mount struct {
	Dir    string
	Source string
	Owner  int // the user whose process serves it

	device string
}

// Mounts returns the mounts that this user may ask about.
func Mounts() (mounts []Mount, _ error) {
	table, err := mountinfo.GetMounts(mountinfo.FSTypeFilter(fsType))
	for _, row := range table {
		if m := mountOf(row); m.admits(os.Geteuid()) {
			mounts = append(mounts, m)
		}
	}
	return mounts, err
}

// Find returns the mount that holds a path. It sends that mount no request, unless a link leads below its top.
func Find(path string) (Mount, error) {
	table, err := mountinfo.GetMounts(nil)
	if err != nil {
		return Mount{}, err
	}
	for _, resolve := range []func(string) (string, error){absolute, realPath} {
		resolved, err := resolve(path)
		if err != nil {
			return Mount{}, err
		}
		if row := holder(table, resolved); row != nil && row.FSType == fsType {
			return mountOf(row), nil
		}
	}
	return Mount{}, fmt.Errorf("%s is not a seqfs mount", path)
}

// absolute differs from filepath.Abs in that it does not stat the working directory.
func absolute(path string) (string, error) {
	if filepath.IsAbs(path) {
		return filepath.Clean(path), nil
	}
	here, err := syscall.Getwd()
	return filepath.Join(here, path), err
}

// holder returns the last mount on or above a path, which covers any other, or nil if that is the root file system.
func holder(table []*mountinfo.Info, path string) *mountinfo.Info {
	for _, row := range slices.Backward(table) {
		if strings.HasPrefix(path+"/", row.Mountpoint+"/") {
			return row
		}
	}
	return nil
}

func mountOf(row *mountinfo.Info) Mount {
	m := Mount{Dir: row.Mountpoint, Source: row.Source, device: fmt.Sprintf("%d:%d", row.Major, row.Minor)}
	for option := range strings.SplitSeq(row.VFSOptions, ",") {
		if id, ok := strings.CutPrefix(option, "user_id="); ok {
			m.Owner, _ = strconv.Atoi(id) // the kernel wrote it
		}
	}
	return m
}

func (m Mount) admits(user int) bool { return user == m.Owner || user == root }

func (m Mount) socketPrefix() string { return "@seqfs/" + m.device + "/" }
