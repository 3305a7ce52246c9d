package main

import (
	"context"
	"os"
	"syscall"
	"testing"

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

	result := seqtest.Run(t, "pack", input, dir+"/raced")
	require.Equal(t, 2, result.Status)
	require.Contains(t, result.Stderr, "exists")
	left := seqtest.ReadTree(t, backing)
	require.Equal(t, "theirs", left["raced"])
	require.Len(t, left, 2, "no draft is left")
}
