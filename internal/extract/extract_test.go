package extract_test

import (
	"io"
	"io/fs"
	"iter"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/internal/extract"
	"seqfs/internal/output"
	"seqfs/internal/parallel"
	"seqfs/internal/seqtest"
)

// In a list, each file holds its own path.
type list []extract.Node

func (l list) Nodes() iter.Seq2[extract.Node, error] { return parallel.Each(l) }

func (list) Copy(w io.Writer, file extract.Node) error {
	_, err := io.WriteString(w, file.Path)
	return err
}

var longAgo = time.Unix(1e9, 5)

func packed(path string, mode fs.FileMode) extract.Node {
	return extract.Node{Path: path, Mode: mode, ModTime: longAgo, Packed: true}
}

func link(path, target string) extract.Node {
	node := packed(path, fs.ModeSymlink|0o777)
	node.Target = target
	return node
}

func (l list) into(t *testing.T, dir string, replace bool) error {
	return extract.Dir(dir, l, extract.Options{
		Source: output.Local(seqtest.Sample(t, "released/files.seq")), Replace: replace,
		Progress: func(int64) {}, Damaged: func(err error) { t.Error(err) },
	})
}

func requireMode(t *testing.T, want fs.FileMode, path string) fs.FileInfo {
	t.Helper()
	info, err := os.Lstat(path)
	require.NoError(t, err)
	require.Equal(t, want.String(), info.Mode().String(), path)
	return info
}

func TestAllIsRestoredButSetIDBits(t *testing.T) {
	const setID = fs.ModeSetuid | fs.ModeSetgid
	tree := list{
		packed("", fs.ModeDir|0o751), packed("shut", fs.ModeDir|0o500), link("shut/link", "/nowhere"),
		packed("shut/program", setID|0o777), packed("tmp", fs.ModeDir|fs.ModeSticky|setID|0o777),
	}
	out := t.TempDir() + "/new/out/"
	for _, replace := range []bool{false, true} {
		require.NoError(t, tree.into(t, out, replace))
		for _, node := range tree {
			require.Equal(t, longAgo, requireMode(t, node.Mode&^setID, out+node.Path).ModTime(), node.Path)
		}
	}
	require.NoError(t, os.Chmod(out+"shut", 0o700))
}

// On a file system that ignores letter case, distinct names of a tree can collide like this.
func TestNothingIsWrittenThroughANewLink(t *testing.T) {
	for _, replace := range []bool{false, true} {
		tree := list{
			packed("", fs.ModeDir|0o755), packed("victim", fs.ModeDir|0o755), link("d", "victim"),
			packed("d", fs.ModeDir|0o755), packed("d/f", 0o644),
		}
		out := t.TempDir()
		require.Error(t, tree.into(t, out, replace))
		require.Equal(t, map[string]string{"d/f": "d/f"}, seqtest.ReadTree(t, out))
	}
}

func TestALinkIsReplacedOnlyWhenAsked(t *testing.T) {
	out, top := t.TempDir(), packed("", fs.ModeDir|0o755)
	require.NoError(t, list{top, link("a", "first"), link("b", "first"), packed("c", 0o644)}.into(t, out, false))
	again := list{top, link("a", "second"), packed("b", 0o644), link("c", "second")}
	require.ErrorAs(t, list{top, again[1]}.into(t, out, false), new(*output.ExistsError))

	require.NoError(t, again.into(t, out, true))
	for _, name := range []string{"/a", "/c"} {
		target, err := os.Readlink(out + name)
		require.NoError(t, err)
		require.Equal(t, "second", target)
	}
	requireMode(t, 0o644, out+"/b")
	require.NoFileExists(t, out+"/first")
}

func TestFilesOfAClosedDirectoryStayPrivateInAnOpenOne(t *testing.T) {
	tree := list{packed("", fs.ModeDir|0o700), packed("d", fs.ModeDir|0o755), packed("d/f", 0o644)}
	empty, inUse := t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(inUse+"/other", nil, 0o644))
	for _, out := range []string{empty, inUse} {
		require.NoError(t, os.Chmod(out, 0o755))
		require.NoError(t, tree.into(t, out, false))
	}
	requireMode(t, fs.ModeDir|0o700, empty)
	requireMode(t, 0o644, empty+"/d/f")
	requireMode(t, fs.ModeDir|0o755, inUse)
	requireMode(t, 0o600, inUse+"/d/f")
}
