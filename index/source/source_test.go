package source_test

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"seqfs/index/source"
	"seqfs/internal/seqtest"
	"seqfs/internal/seqtest/archive"
	"seqfs/internal/storage"
	"seqfs/seqfile"
)

var onePair = []archive.Pair{{Key: "k", Value: "v"}}

func treeOf(t *testing.T, parts ...string) string {
	dir := t.TempDir()
	for _, name := range parts {
		archive.Format{}.Write(t, filepath.Join(dir, name), onePair)
	}
	return dir
}

func open(t *testing.T, url string, options source.Options) *source.Source {
	src, err := source.Open(url, options)
	require.NoError(t, err)
	t.Cleanup(src.Close)
	return src
}

// walk returns the paths of the parts, and the reasons for what is skipped by path.
func walk(t *testing.T, src *source.Source) (parts []string, skipped map[string]source.Reason) {
	skipped = map[string]source.Reason{}
	for step, err := range src.Walk() {
		require.NoError(t, err)
		for _, p := range step.Parts {
			parts = append(parts, path.Join(step.Dir.Path, p.Name))
		}
		for _, skip := range step.Skipped {
			skipped[path.Join(step.Dir.Path, skip.Name)] = skip.Reason
		}
	}
	return parts, skipped
}

func onlyPart(t *testing.T, src *source.Source) source.Part {
	listing, err := src.List(src.Root())
	require.NoError(t, err)
	require.Len(t, listing.Parts, 1)
	return listing.Parts[0]
}

func jobDirectory(t *testing.T) string {
	dir := treeOf(t, "b/part-1", "b/part-0", "a.seq", "c", "lone/data", "open.tmp", "x._COPYING_", "_flume.tmp",
		".flume2.tmp", "_temporary/0/part-0", ".hidden", "b/_SUCCESS", ".seqfs-draft-ABC.tmp")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "empty"), nil, 0o666))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "_notes"), []byte("some notes"), 0o666))
	return dir
}

func TestPartsAndSkippedFiles(t *testing.T) {
	dir := jobDirectory(t)
	t.Chdir(dir)
	for _, spelling := range []string{dir, dir + "/", ".", "./", "b/..", "file://" + dir} {
		parts, skipped := walk(t, open(t, spelling, source.Options{}))
		require.Equal(t, []string{"a.seq", "b/part-0", "b/part-1", "c", "lone"}, parts)
		require.Equal(t, map[string]source.Reason{
			"empty": source.Empty, "open.tmp": source.Unfinished, "x._COPYING_": source.Unfinished,
			"_flume.tmp": source.Unfinished, ".flume2.tmp": source.Unfinished,
		}, skipped)
	}
}

func TestHiddenNamesOnlySequenceFiles(t *testing.T) {
	src := open(t, jobDirectory(t), source.Options{})
	hidden, err := src.Hidden(src.Root())
	require.NoError(t, err)
	require.Equal(t, []source.Skip{
		{Name: ".hidden", Reason: source.HiddenName}, {Name: "_temporary/0/part-0", Reason: source.HiddenName},
	}, hidden)
}

func TestFinalName(t *testing.T) {
	for name, want := range map[string]string{
		"X.tmp": "X", "_X.tmp": "X", ".X.tmp": "X", "X._COPYING_": "X", "X": "X", "_X": "_X", ".tmp": ".tmp",
	} {
		require.Equal(t, want, source.Part{Name: name}.FinalName())
	}
}

func TestOptionsChooseParts(t *testing.T) {
	dir := jobDirectory(t)
	for _, c := range []struct {
		path    string
		options source.Options
		want    []string
	}{
		{"", source.Options{Include: []string{"/b", "/part-0"}}, []string{"b/part-0", "b/part-1"}},
		{"", source.Options{Include: []string{"part-0"}}, []string{"b/part-0"}},
		{"", source.Options{Include: []string{"./b/", "*.seq"}}, []string{"a.seq", "b/part-0", "b/part-1"}},
		{"", source.Options{Include: []string{"b"}, Exclude: []string{"*/*-1"}}, []string{"b/part-0"}},
		{"", source.Options{Exclude: []string{"b", "lone/"}}, []string{"a.seq", "c"}},
		{"", source.Options{Include: []string{"*.tmp"}, Unfinished: true}, []string{"_flume.tmp", ".flume2.tmp", "open.tmp"}},
		{"", source.Options{Include: []string{"flume"}, Unfinished: true}, []string{"_flume.tmp"}},
		{"lone", source.Options{}, []string{"lone"}},
		{"open.tmp", source.Options{}, []string{"open.tmp"}},
	} {
		parts, _ := walk(t, open(t, filepath.Join(dir, c.path), c.options))
		require.Equal(t, c.want, parts, "%+v", c)
	}
	_, err := source.Open(dir, source.Options{Exclude: []string{"["}})
	require.ErrorIs(t, err, path.ErrBadPattern)
}

// A spyStore notes what is listed and opened. The source takes it for a remote one.
type spyStore struct {
	storage.Store
	listed, opened chan string
}

func (s spyStore) ReadDir(dir string) ([]storage.Entry, error) {
	s.listed <- path.Base(dir)
	return s.Store.ReadDir(dir)
}

func (s spyStore) Open(file storage.Entry) (storage.File, error) {
	s.opened <- path.Base(file.Path)
	return s.Store.Open(file)
}

func TestWhatIsRuledOutIsNotListedAndNothingIsOpened(t *testing.T) {
	dir := treeOf(t, "2027/01/p", "2027/02/p", "2027/03/p", "2026/01/p")
	spy := spyStore{storage.Local, make(chan string, 100), make(chan string, 100)}
	src, err := source.New(spy, dir, source.Options{Include: []string{"2027/0[12]", "2028/*"}, Exclude: []string{"02"}})
	require.NoError(t, err)
	parts, _ := walk(t, src)
	require.Equal(t, []string{"2027/01/p"}, parts)
	require.Equal(t, []string{path.Base(dir), "2027", "01"}, []string{<-spy.listed, <-spy.listed, <-spy.listed})
	require.Empty(t, spy.listed)
	require.Empty(t, spy.opened)
	require.Equal(t, []string{"2028/*"}, src.UnusedIncludes())
}

func TestOnlyARealMapFileIsOnePart(t *testing.T) {
	dir := treeOf(t, "two/data", "two/index", "bloom/data", "bloom/bloom", "nested/data", "nested/sub/p", "zeroed/data")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "zeroed/index"), make([]byte, 100), 0o666))
	for _, name := range []string{"real", "crowded"} {
		require.NoError(t, os.CopyFS(filepath.Join(dir, name), os.DirFS(seqtest.Sample(t, "faults/caseless-map"))))
	}
	archive.Format{}.Write(t, filepath.Join(dir, "crowded/other"), onePair)

	parts, _ := walk(t, open(t, dir, source.Options{}))
	require.Equal(t, []string{
		"bloom/bloom", "bloom/data", "crowded/data", "crowded/index", "crowded/other", "nested/data", "nested/sub/p",
		"real", "two/data", "two/index", "zeroed",
	}, parts)
}

func TestLinks(t *testing.T) {
	disk, dir := treeOf(t, "old/p"), treeOf(t, "2027/01/p")
	for link, target := range map[string]string{
		dir + "/latest": "2027/01", dir + "/disk": disk, disk + "/last": "old", dir + "/2027/up": "..",
		dir + "/dangling": "gone", disk + "/back": dir,
	} {
		require.NoError(t, os.Symlink(target, link))
	}
	parts, skipped := walk(t, open(t, dir, source.Options{}))
	require.Equal(t, []string{"2027/01/p", "disk/last/p", "disk/old/p", "latest/p"}, parts)
	require.Equal(t, map[string]source.Reason{"2027/up": source.Link, "dangling": source.Link, "disk/back": source.Link},
		skipped)
}

func TestDirectoriesThatAllLinkToEachOther(t *testing.T) {
	dir := t.TempDir()
	for i := range 9 {
		archive.Format{}.Write(t, fmt.Sprintf("%s/%d/p", dir, i), onePair)
		for j := range 9 {
			require.NoError(t, os.Symlink(fmt.Sprintf("../%d", j), fmt.Sprintf("%s/%d/to-%d", dir, i, j)))
		}
	}
	parts, _ := walk(t, open(t, dir, source.Options{}))
	require.Len(t, parts, 9+9*8)
	parts, _ = walk(t, open(t, dir+"/0", source.Options{}))
	require.Len(t, parts, 1+8+8*7+8*7*6)
}

func TestWhatVanishes(t *testing.T) {
	dir := treeOf(t, "p", "sub/p")
	src := open(t, dir, source.Options{})
	listing, err := src.List(src.Root())
	require.NoError(t, err)
	require.NoError(t, os.RemoveAll(dir))

	_, err = src.List(listing.Dirs[0])
	require.ErrorIs(t, err, fs.ErrNotExist)
	_, err = src.Open(src.Root(), listing.Parts[0])
	skip, _ := source.SkipFor(listing.Parts[0], err)
	require.Equal(t, source.Skip{Name: "p", Reason: source.Vanished}, skip)
}

func TestAChangingFileOfAnotherFormatIsSkipped(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(dir+"/status", []byte("starting up"), 0o666))
	src := open(t, dir, source.Options{})
	part := onlyPart(t, src)
	require.NoError(t, os.WriteFile(dir+"/status", []byte("working"), 0o666))
	_, err := src.Open(src.Root(), part)
	require.ErrorIs(t, err, seqfile.ErrFormat)
}

func TestAnUnfinishedPartDoesNotUpsetTheWalksOrder(t *testing.T) {
	parts, _ := walk(t, open(t, treeOf(t, "a/1", "b", "_z.tmp"), source.Options{Unfinished: true}))
	require.Equal(t, []string{"a/1", "b", "_z.tmp"}, parts)
}

func TestAPartIsSmall(t *testing.T) {
	require.LessOrEqual(t, unsafe.Sizeof(source.Part{}), uintptr(80))
}
