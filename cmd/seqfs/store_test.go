package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/internal/seqtest/archive"
)

// A fleet is a source and a store, used by hosts that each start with an empty cache.
type fleet struct {
	*testing.T
	source, store string
}

// newFleet makes a source with a part in each of dirs.
func newFleet(t *testing.T, dirs ...string) fleet {
	top := afterScript(t, "mkdir source")
	f := fleet{t, top + "/source", top + "/store"}
	for _, dir := range dirs {
		f.addPart(dir, "one")
	}
	return f
}

// addPart writes a file called name.log, with one line under the key 7.
func (f fleet) addPart(dir, name string) {
	pairs := []archive.Pair{{Key: name + ".log\t7", Value: "text of " + name}}
	archive.Format{}.Write(f, filepath.Join(f.source, dir, name), pairs)
}

func (f fleet) command(verb string, args ...string) *exec.Cmd {
	cmd := seqtest.Command(f, append([]string{verb, f.source, "--index-store", f.store}, args...)...)
	cmd.Env = append(cmd.Env, "XDG_CACHE_HOME="+f.TempDir())
	return cmd
}

func (f fleet) finish(cmd *exec.Cmd) seqtest.Result {
	f.Helper()
	result := seqtest.Finish(f, cmd)
	require.Zero(f, result.Status, result.Stderr)
	return result
}

func (f fleet) run(verb string, args ...string) seqtest.Result {
	f.Helper()
	return f.finish(f.command(verb, args...))
}

func (f fleet) pending() []string { return strings.Fields(f.run("index", "--pending").Stdout) }

// files returns the paths of the store's files whose names end in suffix.
func (f fleet) files(suffix string) (paths []string) {
	require.NoError(f, filepath.WalkDir(f.store, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasSuffix(path, suffix) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func (f fleet) letADayPass() {
	for _, path := range f.files("") {
		require.NoError(f, os.Chtimes(path, time.Time{}, time.Now().Add(-25*time.Hour)))
	}
}

// requireLookUp reads a/one.log by its key, and returns what was said meanwhile.
func (f fleet) requireLookUp(flags ...string) string {
	f.Helper()
	result := f.run("cat", append(flags, "by-key/7/a/one.log")...)
	require.Equal(f, "text of one\n", result.Stdout)
	return result.Stderr
}

// segmentsIn returns the IDs of the segments that a cache or a store has, in whole or in part.
func segmentsIn(t *testing.T, dir string) (ids []string) {
	t.Helper()
	for name := range seqtest.ReadTree(t, dir) {
		if id, _, isSegment := strings.Cut(filepath.Base(name), ".segment"); isSegment {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func TestPendingNamesSurviveAPipe(t *testing.T) {
	f := newFleet(t, ".", "a", "a/below", "tab\tand\nline", " 100% ", "é\xff", "by-key", "-")
	names := f.pending()
	require.Len(t, names, 8)
	for i, name := range names {
		require.Regexp(t, `^[!-~]+$`, name)
		task := f.command("index", "-")
		task.Stdin = strings.NewReader(fmt.Sprintf([]string{"%s", "42\t%s\n", "%s\t\r\n"}[i%3], name))
		task.Env = append(task.Env, "XDG_CACHE_HOME=", "HOME=") // as under YARN
		f.finish(task)
		require.Equal(t, names[i+1:], f.pending())
	}
	f.addPart("a", "two")
	require.Equal(t, []string{"a"}, f.pending())
}

func TestRivalWritersLeaveAWholeIndex(t *testing.T) {
	f := newFleet(t, "a", "b", "c", "d")
	var rivals []*exec.Cmd
	for range 4 {
		rivals = append(rivals, f.command("index"))
	}
	for _, rival := range rivals {
		require.NoError(t, rival.Start())
	}
	for _, rival := range rivals {
		require.NoError(t, rival.Wait())
	}
	for range 2 {
		require.Empty(t, f.pending())
		require.Empty(t, f.requireLookUp())
		f.run("index")
		f.letADayPass()
	}
	require.Len(t, f.files(".segment"), 4)
	require.Empty(t, f.files(".unused"))
}

func TestPublishingRemovesWhatNothingHasNamedForADay(t *testing.T) {
	f := newFleet(t, "a", "emptied", "gone/deep/down")
	f.run("index")
	old := f.files(".segment")
	require.Len(t, old, 3)
	f.letADayPass() // their own age must not count
	require.NoError(t, os.Remove(f.source+"/emptied/one"))
	require.NoError(t, os.RemoveAll(f.source+"/gone"))
	f.addPart("a", "one") // with another marker
	for range 2 {
		f.run("index")
		require.Subset(t, f.files(".segment"), old)
	}
	f.letADayPass()
	f.run("index")
	require.Len(t, f.files(".segment"), 1)
	require.Len(t, f.files("manifest"), 1)
	folders, err := filepath.Glob(f.store + "/*/*/*/*")
	require.NoError(t, err)
	require.Empty(t, folders)
	require.Empty(t, f.requireLookUp())
}

func TestPublishingRemovesNothingThatItCannotSee(t *testing.T) {
	f, other := newFleet(t, "a", "b"), newFleet(t, "c")
	f.run("index")
	other.store = f.store
	for _, publish := range []func(){func() { f.run("index", "--exclude", "b") }, func() { other.run("index") }} {
		for range 2 {
			publish()
			f.letADayPass()
		}
		require.Empty(t, f.pending())
	}
}

func TestABadStoreIsPassedOverAloudAndMended(t *testing.T) {
	edit := func(suffix string, change func([]byte) []byte) func(fleet) {
		return func(f fleet) {
			data, err := os.ReadFile(f.files(suffix)[0])
			require.NoError(f, err)
			require.NoError(f, os.WriteFile(f.files(suffix)[0], change(data), 0o644))
		}
	}
	flip := func(data []byte) []byte { data[30] ^= 1; return data }
	halve := func(data []byte) []byte { return data[:len(data)/2] }
	for name, test := range map[string]struct {
		spoil func(fleet)
		want  string
	}{
		"damaged manifest": {edit("manifest", flip), "passed over the store's index of a"},
		"short manifest":   {edit("manifest", halve), "passed over the store's index of a"},
		"damaged segment":  {edit(".segment", flip), "indexing a again"},
		"short segment":    {edit(".segment", halve), "indexing a again"},
		"missing segment":  {func(f fleet) { require.NoError(f, os.Remove(f.files(".segment")[0])) }, "indexing a again"},
		"stale":            {func(f fleet) { f.addPart("a", "two") }, "is stale"},
		"missing store":    {func(f fleet) { require.NoError(f, os.RemoveAll(f.store)) }, "scanning, because"},
		"foreign": {func(f fleet) {
			other := newFleet(f.T)
			other.store = f.store
			other.addPart("a", "theirs")
			other.run("index")
		}, "it is of other parts"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, "a")
			f.run("index")
			test.spoil(f)
			require.Contains(t, f.requireLookUp(), test.want)
			f.run("index")
			require.Empty(t, f.requireLookUp())
		})
	}
}

func TestAStoreOfOtherFlagsSaysWhich(t *testing.T) {
	f := newFleet(t, "a")
	f.run("index", "--by", "word=field:1")
	before := f.files("")
	require.Contains(t, f.requireLookUp("--layout", "lines"), `with --by "word=field:1" and without --layout "lines"`)
	require.Equal(t, before, f.files(""), "only index may write")
}

func TestAReaderThatMissesASegmentTakesTheNewManifest(t *testing.T) {
	f := newFleet(t, "a")
	f.run("index")
	cache := t.TempDir()
	reader := func(verb string, args ...string) seqtest.Result {
		cmd := f.command(verb, args...)
		cmd.Env = append(cmd.Env, "XDG_CACHE_HOME="+cache)
		return f.finish(cmd)
	}
	reader("cat", "a/one.log")
	require.Empty(t, segmentsIn(t, cache), "a file is read by the manifest alone")

	require.NoError(t, os.RemoveAll(f.store))
	f.run("index")
	require.Equal(t, "text of one\n", reader("cat", "by-key/7/a/one.log").Stdout)
	require.Equal(t, segmentsIn(t, f.store), segmentsIn(t, cache), "a scan would have made another")
}

func TestLazyAndFollowingMountsBuildOnTheStore(t *testing.T) {
	for _, flag := range []string{"--lazy", "--follow=100ms"} {
		f := newFleet(t, "a", "b")
		f.run("index")
		seqtest.NeedMounts(t)
		mount, cache := t.TempDir(), t.TempDir()
		cmd := f.command("mount", mount, flag)
		cmd.Env = append(cmd.Env, "XDG_CACHE_HOME="+cache)
		f.finish(cmd)
		t.Cleanup(func() { f.finish(seqtest.Command(t, "unmount", mount)) })
		f.addPart("a", "two")
		require.Eventually(t, func() bool {
			data, _ := os.ReadFile(mount + "/by-key/7/a/two.log")
			return string(data) == "text of two\n"
		}, time.Minute, 50*time.Millisecond, flag)
		data, err := os.ReadFile(mount + "/by-key/7/b/one.log")
		require.NoError(t, err)
		require.Equal(t, "text of one\n", string(data))
		require.Subset(t, segmentsIn(t, cache), segmentsIn(t, f.store))
		require.Len(t, segmentsIn(t, cache), 3, "only the new part is scanned")
	}
}

func TestTheStoreIsNoMoreOpenThanTheParts(t *testing.T) {
	f := newFleet(t, "a")
	requireAll := func(want fs.FileMode) {
		t.Helper()
		for _, path := range append(f.files(".segment"), f.files("manifest")...) {
			info, err := os.Stat(path)
			require.NoError(t, err)
			require.Equal(t, want, info.Mode().Perm()&0o044, path)
		}
	}
	publish := "seqfs index source --index-store store"
	for _, step := range []struct {
		script string
		want   fs.FileMode
	}{
		{"chmod -R go+rX source", 0o044},
		{"chmod o= source/a", 0o040},
		{"chmod g= source/a/one", 0},
	} {
		result := runScript(t, filepath.Dir(f.source), step.script+"; "+publish)
		require.Zero(t, result.Status, result.Stderr)
		requireAll(step.want)
	}

	// The cache's segment still holds the keys of a private part that has been deleted.
	f = newFleet(t, "a")
	f.addPart("a", "two")
	result := runScript(t, filepath.Dir(f.source),
		"chmod -R go+rX source; chmod go= source/a/two; seqfs index source; rm source/a/two; "+publish)
	require.Zero(t, result.Status, result.Stderr)
	for _, path := range f.files(".segment") {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.False(t, strings.Contains(string(data), "two.log") && info.Mode()&0o044 != 0)
	}
}

func TestAStoreCannotLieInItsSource(t *testing.T) {
	f := newFleet(t, "a")
	f.store = f.source + "/store"
	require.Equal(t, statusFailure, seqtest.Finish(t, f.command("index")).Status)
	require.NoDirExists(t, f.store)
}

func TestStoreServesPartsThatAreNotInTheOrderOfTheirNames(t *testing.T) {
	f := newFleet(t, "a")
	f.addPart("a", "one-more.tmp")
	f.addPart("a", "one-more-still") // sorts after one-more, and before one-more.tmp
	f.run("index", "--salvage")
	require.Empty(t, f.requireLookUp("--salvage"))
}
