package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/hanwen/go-fuse/v2/fs"
	"github.com/hanwen/go-fuse/v2/fuse"
	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
)

// A plainNode is a directory or file of a file system that has neither hard links nor RENAME_NOREPLACE.
type plainNode struct {
	*fs.LoopbackNode
	onLink func(name string)
}

func (n *plainNode) Link(
	_ context.Context, _ fs.InodeEmbedder, name string, _ *fuse.EntryOut,
) (*fs.Inode, syscall.Errno) {
	n.onLink(name)
	return nil, syscall.EPERM
}

func (n *plainNode) Rename(
	ctx context.Context, name string, parent fs.InodeEmbedder, newName string, flags uint32,
) syscall.Errno {
	if flags != 0 {
		return syscall.EINVAL
	}
	return n.LoopbackNode.Rename(ctx, name, parent, newName, flags)
}

func TestOutputNeedsNoHardLinks(t *testing.T) {
	seqtest.NeedMounts(t)
	backing, dir := t.TempDir(), t.TempDir()
	loopback, err := fs.NewLoopbackRoot(backing)
	require.NoError(t, err)
	root := &plainNode{LoopbackNode: loopback.(*fs.LoopbackNode), onLink: func(name string) {
		if name == "raced" { // another process takes the name after the last check
			_ = os.WriteFile(backing+"/raced", []byte("theirs"), 0o644)
		}
	}}
	root.RootData.RootNode = root
	server, err := fs.Mount(dir, root, &fs.Options{MountOptions: fuse.MountOptions{DirectMount: true}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, server.Unmount()) })

	files := map[string]string{"a": "new"}
	input := inputTree(t, files)
	runWriter(t, "pack", input, dir+"/out.seq")
	require.Equal(t, files, extractedTree(t, backing+"/out.seq"))

	runWriter(t, "extract", backing+"/out.seq", dir)
	require.Equal(t, "new", seqtest.ReadTree(t, backing)["a"])
	require.NoError(t, os.Remove(dir+"/a"))

	result := seqtest.Run(t, "pack", input, dir+"/raced")
	require.Equal(t, 2, result.Status)
	require.Contains(t, result.Stderr, "exists")
	left := seqtest.ReadTree(t, backing)
	require.Equal(t, "theirs", left["raced"])
	require.Len(t, left, 2, "no draft is left")
}

// interruptWhileWriting signals a command once it has written a little to a file below dir, named or not.
func interruptWhileWriting(t *testing.T, cmd *exec.Cmd, dir string, signal syscall.Signal) {
	t.Helper()
	require.NoError(t, cmd.Start())
	descriptors := fmt.Sprintf("/proc/%d/fd/", cmd.Process.Pid)
	require.Eventually(t, func() bool {
		entries, _ := os.ReadDir(descriptors)
		for _, entry := range entries {
			target, _ := os.Readlink(descriptors + entry.Name())
			info, err := os.Stat(descriptors + entry.Name())
			if err == nil && strings.HasPrefix(target, dir) && info.Mode().IsRegular() && info.Size() > 0 {
				return cmd.Process.Signal(signal) == nil
			}
		}
		return len(entries) == 0 // it has ended
	}, time.Minute, 100*time.Microsecond)
	_ = cmd.Wait() // on a busy machine it may have finished after all
}

func TestASignalDuringExtractLeavesNoCutFile(t *testing.T) {
	const size = 200 << 20
	root, archive := inputTree(t, map[string]string{"big": ""}), t.TempDir()+"/a.seq"
	require.NoError(t, os.Truncate(root+"/big", size))
	runWriter(t, "pack", root, archive, "--codec", "zstd")
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		out := t.TempDir()
		interruptWhileWriting(t, seqtest.Command(t, "extract", archive, out), out, signal)
		entries, err := os.ReadDir(out)
		require.NoError(t, err)
		for _, entry := range entries {
			info, err := entry.Info()
			require.NoError(t, err)
			require.Equal(t, "big", info.Name())
			require.EqualValues(t, size, info.Size())
		}
	}
}

func TestASignalDuringIndexLeavesNoDraft(t *testing.T) {
	dir := afterScript(t, `mkdir tree; seq 300000 | sed 's/$/\tv/' >tree/log; seqfs pack tree a.seq --lines`)
	out := t.TempDir()
	cmd := seqtest.Command(t, "index", dir+"/a.seq", "--index", out+"/index")
	interruptWhileWriting(t, cmd, out, syscall.SIGTERM)
	require.Subset(t, []string{"index"}, namesIn(t, out))
}

// The signal falls at each stage in turn, from the draft's first moment to its commit.
func TestASignalDuringAMapFileLeavesNoDraft(t *testing.T) {
	table := inputTree(t, map[string]string{"t.csv": "k,v\n1,a\n"}) + "/t.csv"
	for i := range 100 {
		out := t.TempDir()
		cmd := seqtest.Command(t, "import", table, out+"/map", "--mapfile", "--key=k:int", "--value=v:text")
		require.NoError(t, cmd.Start())
		for start := time.Now(); len(namesIn(t, out)) == 0; {
			require.Less(t, time.Since(start), time.Minute)
		}
		time.Sleep(time.Duration(i*i/2) * time.Microsecond)
		require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
		_ = cmd.Wait() // it may have finished
		if left := namesIn(t, out); len(left) > 0 {
			require.Equal(t, []string{"map"}, left)
			require.Equal(t, []string{"data", "index"}, namesIn(t, out+"/map"))
		}
	}
}

func namesIn(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

func TestAnAccessListDoesNotOpenAnOutputToTheGroup(t *testing.T) {
	root, out := inputTree(t, map[string]string{"f": "secret"}), t.TempDir()+"/out.seq"
	// user::rw- user:1:r-- group::--- mask::r-- other::---, which shows as 0640
	const none = "\xff\xff\xff\xff"
	acl := "\x02\x00\x00\x00" + "\x01\x00\x06\x00" + none + "\x02\x00\x04\x00\x01\x00\x00\x00" +
		"\x04\x00\x00\x00" + none + "\x10\x00\x04\x00" + none + "\x20\x00\x00\x00" + none
	if err := syscall.Setxattr(root+"/f", "system.posix_acl_access", []byte(acl), 0); err != nil {
		t.Skipf("this file system has no access lists: %v", err)
	}
	runWriter(t, "pack", root, out)
	requireModes(t, "", map[string]os.FileMode{root + "/f": 0o640, out: 0o600})
}
