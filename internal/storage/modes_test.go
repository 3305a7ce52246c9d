package storage_test

import (
	"io/fs"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"seqfs/internal/storage"
)

const otherGroup = 54321

func modeOf(t *testing.T, name string) fs.FileMode {
	t.Helper()
	info, err := os.Lstat(name)
	require.NoError(t, err)
	return info.Mode().Perm()
}

func write(t *testing.T, name string, options storage.CreateOptions) fs.FileMode {
	t.Helper()
	out, err := storage.Local.Create(name, options)
	require.NoError(t, err)
	require.NoError(t, out.Commit())
	return modeOf(t, name)
}

func TestOutputsHaveNothingThatIsWithheld(t *testing.T) {
	defer unix.Umask(unix.Umask(0))
	for input, want := range map[fs.FileMode][2]fs.FileMode{
		0o666: {0o666, 0o777}, 0o444: {0o644, 0o755}, 0o640: {0o640, 0o750}, 0o600: {0o600, 0o700}, 0o622: {0o600, 0o700},
	} {
		inTree(t, nil)
		options := storage.CreateOptions{Withhold: storage.Withheld(input, uint32(os.Getegid()))}
		require.Equal(t, want[0], write(t, "file", options), "from %o", input)

		dir, err := storage.Local.CreateDir("dir", options)
		require.NoError(t, err)
		member, err := dir.Create("data")
		require.NoError(t, err)
		require.NoError(t, storage.CommitAll(member, dir))
		require.Equal(t, want, [2]fs.FileMode{modeOf(t, "dir/data"), modeOf(t, "dir")}, "from %o", input)
	}
}

func TestAnotherGroupGetsNoMoreThanOthers(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give files to any group")
	}
	defer unix.Umask(unix.Umask(0o022))
	inTree(t, map[string]string{"team/old": "", "old": ""})
	for _, name := range []string{"team", "team/old", "old"} {
		require.NoError(t, os.Chown(name, -1, otherGroup))
		require.NoError(t, os.Chmod(name, 0o640))
	}
	require.NoError(t, os.Chmod("team", fs.ModeSetgid|0o755))

	for _, input := range []fs.FileMode{0o640, 0o604} {
		options := storage.CreateOptions{Replace: true, Withhold: storage.Withheld(input, otherGroup)}
		require.Equal(t, fs.FileMode(0o600), write(t, input.String(), options))
	}
	require.Equal(t, fs.FileMode(0o600), write(t, "team/new", storage.CreateOptions{Withhold: 0o027}))
	require.Equal(t, fs.FileMode(0o600), write(t, "old", storage.CreateOptions{Replace: true}))
	require.Equal(t, fs.FileMode(0o640), write(t, "team/old", storage.CreateOptions{Replace: true}), "the group stays")
	require.Len(t, tree(t), 5, "no draft is left")
}

func TestAnExactModeIgnoresTheUmaskButWidensNothing(t *testing.T) {
	defer unix.Umask(unix.Umask(0o077))
	inTree(t, map[string]string{"old": ""})
	options := storage.CreateOptions{Replace: true, Mode: new(fs.ModeSetuid | 0o575), ModTime: time.Unix(-5, 7)}
	require.NoError(t, os.Chmod("old", 0o641))
	require.Equal(t, fs.FileMode(0o541), write(t, "old", options))
	write(t, "new", options)
	info, err := os.Stat("new")
	require.NoError(t, err)
	require.Equal(t, fs.FileMode(0o575), info.Mode())
	require.Equal(t, options.ModTime, info.ModTime())
}

func TestACacheLeavesSidecarsAndReplacesALinkItself(t *testing.T) {
	inTree(t, map[string]string{".link.crc": "kept", "target": "kept"})
	require.NoError(t, os.Symlink("target", "link"))
	write(t, "link", storage.CreateOptions{Replace: true, Cache: true})
	require.Equal(t, map[string]string{".link.crc": "kept", "target": "kept", "link": ""}, tree(t))
}
