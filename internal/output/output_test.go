package output_test

import (
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/internal/output"
	"seqfs/internal/storage"
)

// inTree enters a new directory that anyone can reach. An item is a file, "dir/" or "link -> target".
func inTree(t *testing.T, items ...string) {
	t.Helper()
	root := t.TempDir()
	require.NoError(t, os.Chmod(path.Dir(root), 0o755))
	t.Chdir(root)
	for _, item := range items {
		name, target, isLink := strings.Cut(item, " -> ")
		require.NoError(t, os.MkdirAll(path.Dir(name), 0o755))
		if isLink {
			require.NoError(t, os.Symlink(target, name))
		} else if !strings.HasSuffix(name, "/") {
			require.NoError(t, os.WriteFile(name, nil, 0o644))
		}
	}
}

func requireChecks(t *testing.T, store storage.Store, source string, want map[error][]string) {
	t.Helper()
	for verdict, targets := range want {
		for _, target := range targets {
			err := output.CheckIndex(output.Place{Store: store, Path: source}, output.Place{Store: store, Path: target})
			require.ErrorIs(t, err, verdict, target)
		}
	}
}

func TestNoPathLeadsAnOutputOntoAFileThatIsRead(t *testing.T) {
	inTree(t, "d/f.seq", "d/sub/", "hop -> d/f.seq", "link -> hop", "alias -> d", "deep -> d/sub")
	requireChecks(t, storage.Local, "link", map[error][]string{
		output.ErrInput: {"link", "hop", "d/f.seq", "alias/f.seq", "deep/../f.seq", "d/.f.seq.crc", ".link.crc", "d", "d/"},
		nil:             {"d/other", "f.seq", "d/new/f.seq"},
		fs.ErrNotExist:  {"new/../d/f.seq"},
	})
}

func TestNoPathAddsAVisibleFileToASource(t *testing.T) {
	inTree(t, "src/day/part", "src/_work/", "src/out -> ../linked", "linked/deep/", "linked/loop -> ../src",
		"src/part -> ../other/part", "other/part", "src/dangling -> ../other/later", "alias -> src/day")
	requireChecks(t, storage.Local, "src", map[error][]string{
		output.ErrInSource: {
			"src/x", "src/day/part", "src/day/.part.crc", "src/_a.tmp", "src/new/.x", "alias/x", "linked/deep/x",
		},
		output.ErrInput: {"src", "other/part", "other/later"},
		nil:             {"x", "src/.x", "src/day/_x", "src/_work/x", "src/_new/a/b", "other/x", "src/../x"},
	})
}

// A remoteStore has a directory at every path that has no dot. Only its owner may enter /user/ann.
type remoteStore struct{ storage.Store }

func (remoteStore) URL(name string) string { return "hdfs://nn" + path.Clean(name) }

func (remoteStore) Stat(name string) (storage.Entry, error) {
	if name == "/user/ann" {
		return storage.Entry{IsDir: true, Withheld: 0o077}, nil
	}
	return storage.Entry{IsDir: !strings.Contains(name, "."), Withheld: 0o022}, nil
}

func TestRemoteSourcesAreGuardedByName(t *testing.T) {
	requireChecks(t, remoteStore{}, "/a/src/", map[error][]string{
		output.ErrInSource: {"/a/src/x", "/a/src/day/.part.crc"},
		output.ErrInput:    {"/a/src", "/a", "/a/.src.crc"},
		nil:                {"/a/src2", "/a/src/_index/x"},
	})

	inTree(t)
	var in output.Inputs
	require.NoError(t, in.AddSource(output.Place{Store: remoteStore{}, Path: "/user/ann/logs/f.seq"}))
	require.Equal(t, fs.FileMode(0o044), in.Withheld(output.Local("out")))
	require.Zero(t, in.Withheld(output.Place{Store: remoteStore{}, Path: "/user/ann/out"}))
}

func TestAnInputIsAsPrivateAsItsDirectories(t *testing.T) {
	inTree(t, "home/docs/t.csv", "team/t.csv", "team/sub/", "mine/", "link -> home/docs/t.csv", "src/closed/part")
	for dir, mode := range map[string]fs.FileMode{"home": 0o700, "team": 0o750, "mine": 0o700, "src/closed": 0o700} {
		require.NoError(t, os.Chmod(dir, mode))
	}
	for route, want := range map[[2]string]fs.FileMode{
		{"home/docs/t.csv", "out"}:      0o600,
		{"link", "team/out"}:            0o600,
		{"src", "out"}:                  0o600,
		{"team/t.csv", "new/out"}:       0o640,
		{"team/t.csv", "team/sub/out"}:  0o644,
		{"home/docs/t.csv", "mine/out"}: 0o644,
	} {
		var in output.Inputs
		require.NoError(t, in.AddSource(output.Local(route[0])))
		require.Equal(t, want, storage.Permit(0o644, in.Withheld(output.Local(route[1]))), route)
	}
}

func TestOutputsCollideByAnyPath(t *testing.T) {
	inTree(t, "d/", "alias -> d")
	for other, want := range map[string]bool{"alias/a": true, "d/./a": true, "d/.a.crc": true, "d/b": false, "a": false} {
		require.Equal(t, want, output.Collide(output.Local("d/a"), output.Local(other)), other)
	}
}
