package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/moby/sys/mountinfo"
	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
)

func TestTheMountIsReadOnlyWhateverItsSourceIsCalled(t *testing.T) {
	source := filepath.Join(t.TempDir(), `a,rw,suid,allow_other,b\,"c d.seq`)
	require.NoError(t, os.Rename(smallLogs(t), source))
	mounts, err := mountinfo.GetMounts(mountinfo.SingleEntryFilter(seqtest.Mount(t, source, "-o", "rw,noexec")))
	require.NoError(t, err)
	assert.Equal(t, source, mounts[0].Source)
	assert.Subset(t, strings.Split(mounts[0].Options, ","), []string{"ro", "nosuid", "nodev", "noexec"})
	assert.Regexp(t, "^ro,", mounts[0].VFSOptions)
	assert.NotContains(t, mounts[0].VFSOptions, "allow_other")
}

func TestOwnersMayBeNamed(t *testing.T) {
	dir := seqtest.Mount(t, smallLogs(t), "-o", "uid=daemon,gid=bin")
	require.Equal(t, "daemon bin\n", seqtest.Finish(t, exec.Command("stat", "-c", "%U %G", dir)).Stdout)
	for _, option := range []string{"uid=no-such-name", "gid=no-such-name", "uid=", "gid=-1"} {
		requireRefusal(t, seqtest.Run(t, "mount", smallLogs(t), t.TempDir(), "-o", option), statusFailure, option)
	}
}

func TestASloppyHelperPassesOverUnknownOptionsOnly(t *testing.T) {
	seqtest.NeedMounts(t)
	helper, dir := filepath.Join(t.TempDir(), mountHelperName), t.TempDir()
	require.NoError(t, os.Symlink(seqtest.Binary(t), helper))
	mount := func(args ...string) seqtest.Result {
		cmd := seqtest.Command(t, append([]string{smallLogs(t), dir}, args...)...)
		cmd.Path, cmd.Args[0] = helper, helper
		return seqtest.Finish(t, cmd)
	}
	requireRefusal(t, mount("-o", "intr"), statusFailure, "intr", "unknown")
	requireRefusal(t, mount("-s", "-o", "umask=9"), statusFailure, "umask=9")

	result := mount("-s", "-o", "intr,umask=077")
	require.Zero(t, result.Status, result.Stderr)
	defer stdoutOf(t, "unmount", dir)
	assert.Equal(t, 1, strings.Count(result.Stderr, "intr"))
	assert.Equal(t, "500\n", seqtest.Finish(t, exec.Command("stat", "-c", "%a", dir)).Stdout)
}

func TestContextsCountWhereSELinuxIsOn(t *testing.T) {
	defer func(real string) { selinuxProof = real }(selinuxProof)
	labels := func(words string) (map[string]string, error) {
		m, cmd := new(mounter), new(cobra.Command)
		m.bind(cmd)
		m.words = []string{words}
		err := m.applyOptions(cmd.Flags())
		return m.options.Labels, err
	}
	const words = `context="u:r:t:s0:c1,c2",rootcontext=u:r:root_t:s0`

	selinuxProof = t.TempDir()
	got, err := labels(words)
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"context": "u:r:t:s0:c1,c2", "rootcontext": "u:r:root_t:s0"}, got)
	_, err = labels(`context=a"b,suid"`)
	require.ErrorContains(t, err, "not an SELinux context")

	selinuxProof = filepath.Join(t.TempDir(), "absent")
	got, err = labels(words)
	require.NoError(t, err)
	assert.Empty(t, got)
}
