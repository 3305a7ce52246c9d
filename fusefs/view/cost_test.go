package view_test

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/fusefs/view"
	"seqfs/index"
	"seqfs/index/layout"
	"seqfs/internal/seqtest"
	"seqfs/internal/seqtest/archive"
	"seqfs/internal/storage"
	"seqfs/seqfile"
)

// A watchedStore notes what is opened and listed below a root, and can step in before a file is opened.
type watchedStore struct {
	storage.Store
	root       string
	beforeOpen func(name string)

	mu             sync.Mutex
	opened, listed map[string]bool
}

func watch(root string) *watchedStore {
	return &watchedStore{Store: storage.Local, root: root, opened: map[string]bool{}, listed: map[string]bool{}}
}

func (s *watchedStore) note(seen map[string]bool, path string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	name, _ := filepath.Rel(s.root, path)
	seen[name] = true
	return name
}

func (s *watchedStore) Open(file storage.Entry) (storage.File, error) {
	if name := s.note(s.opened, file.Path); s.beforeOpen != nil {
		s.beforeOpen(name)
	}
	return s.Store.Open(file)
}

func (s *watchedStore) ReadDir(dir string) ([]storage.Entry, error) {
	s.note(s.listed, dir)
	return s.Store.ReadDir(dir)
}

func sortedNames(seen map[string]bool) []string { return slices.Sorted(maps.Keys(seen)) }

var inBlocks = archive.Format{Compression: seqfile.PerBlock, BlockSize: 200}

func eventsOf(part string, count int) (pairs []archive.Pair) {
	for i := range count {
		pairs = append(pairs, archive.Pair{Key: fmt.Sprint("k", i%7), Value: fmt.Sprint("event ", i, " of ", part)})
	}
	return pairs
}

func writeParts(t *testing.T, names ...string) (root string) {
	root = t.TempDir()
	for _, name := range names {
		inBlocks.Write(t, filepath.Join(root, name), eventsOf(name, 50))
	}
	return root
}

// indexAndCount opens a view, and returns the parts that this opened and the bytes that it scanned.
func indexAndCount(t *testing.T, root string, options view.Options) (opened []string, scanned int64) {
	store := watch(root)
	v := openViewIn(t, store, root, options)
	return sortedNames(store.opened), v.Index.Activity().Scanned
}

func TestOnlyWhatHasChangedIsOpened(t *testing.T) {
	for _, file := range []string{"", filepath.Join(t.TempDir(), "index")} {
		root := writeParts(t, "a/2", "a/4", "b/1", "5")
		options := view.Options{Index: index.Options{File: file}}
		opens := func() []string { opened, _ := indexAndCount(t, root, options); return opened }
		require.Equal(t, []string{"5", "a/2", "a/4", "b/1"}, opens())
		require.Empty(t, opens())

		for _, name := range []string{"a/3", "a/1", "c/1"} {
			inBlocks.Write(t, filepath.Join(root, name), eventsOf(name, 50))
			require.Equal(t, []string{name}, opens())
		}
		require.NoError(t, os.Remove(filepath.Join(root, "a/1")))
		require.Empty(t, opens())

		before, err := os.Stat(filepath.Join(root, "a/4"))
		require.NoError(t, err)
		appendPairs(t, filepath.Join(root, "a/4"), inBlocks, eventsOf("more", 1))
		after, err := os.Stat(filepath.Join(root, "a/4"))
		require.NoError(t, err)
		opened, scanned := indexAndCount(t, root, options)
		require.Equal(t, []string{"a/4"}, opened)
		require.Equal(t, after.Size()-before.Size(), scanned)
	}
}

func TestAnIndexFileServesACopyOfItsSource(t *testing.T) {
	root, options := writeParts(t, "1", "a/2"), view.Options{Index: index.Options{File: filepath.Join(t.TempDir(), "x")}}
	want := readTree(t, openView(t, root, options), view.Root)
	elsewhere := filepath.Join(t.TempDir(), "copy")
	require.NoError(t, os.CopyFS(elsewhere, os.DirFS(root)))
	v := openView(t, elsewhere, options)
	require.Zero(t, v.Index.Activity().Scanned)
	require.Equal(t, want, readTree(t, v, view.Root))
	require.Contains(t, want["a/2"], "k0\tevent 49 of a/2\n")
}

func TestManyChangesLeaveFewFiles(t *testing.T) {
	cache, root := t.TempDir(), writeParts(t, "part-000")
	t.Setenv("XDG_CACHE_HOME", cache)
	for i := 1; i < 150; i++ {
		inBlocks.Write(t, filepath.Join(root, fmt.Sprintf("part-%03d", i)), eventsOf("x", 20))
		_ = os.Remove(filepath.Join(root, fmt.Sprintf("part-%03d", i-100)))
		v, err := view.Open(t.Context(), root, view.Options{})
		require.NoError(t, err)
		require.NoError(t, v.Close())
		require.Less(t, len(seqtest.ReadTree(t, cache)), 16, i)
	}
}

func TestTheIndexOfADeletedDirectoryGoes(t *testing.T) {
	cache, root := t.TempDir(), writeParts(t, "keep/1")
	t.Setenv("XDG_CACHE_HOME", cache)
	openView(t, root, view.Options{})
	before := seqtest.ReadTree(t, cache)
	inBlocks.Write(t, filepath.Join(root, "old/day/1"), eventsOf("x", 1))
	openView(t, root, view.Options{})
	require.Greater(t, len(seqtest.ReadTree(t, cache)), len(before))
	require.NoError(t, os.RemoveAll(filepath.Join(root, "old")))
	openView(t, root, view.Options{})
	require.Len(t, seqtest.ReadTree(t, cache), len(before))
}

func TestALazyViewScansOnlyWhatIsLookedInto(t *testing.T) {
	root := writeParts(t, "top", "d1/h1/1", "d1/h2/1", "d2/h1/1")
	require.NoError(t, os.Mkdir(filepath.Join(root, "empty"), 0o777))
	store := watch(root)
	v := openViewIn(t, store, root, view.Options{Lazy: true})
	require.Equal(t, []string{"."}, sortedNames(store.listed))

	_, err := fs.Stat(v, "d1/h2")
	require.NoError(t, err)
	require.Empty(t, store.opened)
	content, err := fs.ReadFile(v, "d1/h2/by-key/k6/1")
	require.NoError(t, err)
	require.Equal(t, 7, strings.Count(string(content), " of d1/h2/1\n"))
	require.Equal(t, []string{"d1/h2/1"}, sortedNames(store.opened))
	require.Equal(t, []string{".", "d1", "d1/h2"}, sortedNames(store.listed))

	paths := func(fsys fs.FS) (paths []string) {
		require.NoError(t, fs.WalkDir(fsys, ".", func(path string, _ fs.DirEntry, err error) error {
			paths = append(paths, path)
			return err
		}))
		return paths
	}
	require.Contains(t, paths(v), "empty")
	require.Equal(t, paths(openView(t, root, view.Options{})), paths(v))
}

func TestDamageFailsOnlyItsDirectoryInALazyView(t *testing.T) {
	root := writeParts(t, "bad/1", "bad/below/1", "good/1")
	require.NoError(t, os.Truncate(filepath.Join(root, "bad/1"), 300))
	options := view.Options{Lazy: true, Index: index.Options{Layout: layout.Options{Time: "start"}}}
	v := openView(t, root, options)
	for _, path := range []string{"good/1", "bad/below/1", "by-key/k1/good/1", "good/timeline", "bad/below/timeline"} {
		_, err := fs.ReadFile(v, path)
		require.NoError(t, err, path)
	}
	for _, dir := range []string{".", "by-key/k1", "by-key/absent"} {
		entries, err := fs.ReadDir(v, dir)
		require.NoError(t, err)
		require.Equal(t, "bad", entries[0].Name())
		_, err = fs.ReadDir(v, filepath.Join(dir, "bad"))
		require.ErrorIs(t, err, seqfile.ErrDamaged, dir)
	}
	_, err := fs.ReadFile(v, "timeline")
	require.ErrorIs(t, err, seqfile.ErrDamaged)

	options.Lazy = false
	_, err = view.Open(t.Context(), root, options)
	require.ErrorIs(t, err, seqfile.ErrDamaged)
}

func TestAnInterruptedCallerStopsWaitingAndTheScanGoesOn(t *testing.T) {
	root := writeParts(t, "slow/1")
	store, reached, proceed := watch(root), make(chan struct{}), make(chan struct{})
	store.beforeOpen = func(string) { close(reached); <-proceed } // a second scan would panic here
	v := openViewIn(t, store, root, view.Options{Lazy: true})
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-reached; cancel() }()
	_, err := v.Resolve(ctx, view.Root, "slow/1")
	require.ErrorIs(t, err, context.Canceled)
	close(proceed)
	require.Positive(t, resolve(t, v, "slow/1").Size)
}

func TestAPartThatIsDeletedDuringAScanIsPassedOverAloud(t *testing.T) {
	root := writeParts(t, "1", "2", "3")
	store := watch(root)
	store.beforeOpen = func(name string) {
		if name == "2" {
			_ = os.Remove(filepath.Join(root, name))
		}
	}
	var notices []string
	v := openViewIn(t, store, root, view.Options{
		Index: index.Options{Notice: func(err error) { notices = append(notices, err.Error()) }},
	})
	require.Equal(t, []string{"1", "3"}, slices.Sorted(maps.Keys(readTree(t, v, view.Root))))
	require.Len(t, notices, 1)
	require.Contains(t, notices[0], filepath.Join(root, "2"))
}

func TestAGrownPartStillGivesWhatItHad(t *testing.T) {
	root := writeParts(t, "1")
	want := readTree(t, openView(t, root, view.Options{}), view.Root)
	v := openView(t, root, view.Options{})
	appendPairs(t, filepath.Join(root, "1"), inBlocks, eventsOf("more", 5))
	require.Equal(t, want, readTree(t, v, view.Root))
}

// overwrite changes a file in place and gives it back its time, as cp -p does.
func overwrite(t *testing.T, path string, content []byte) {
	info, err := os.Stat(path)
	require.NoError(t, err)
	time.Sleep(20 * time.Millisecond) // a tick of the clock that stamps inodes
	require.NoError(t, os.WriteFile(path, content, 0o666))
	require.NoError(t, os.Chtimes(path, time.Time{}, info.ModTime()))
}

func TestARestoredPartIsIndexedAgain(t *testing.T) {
	for _, file := range []string{"", filepath.Join(t.TempDir(), "index")} {
		good := archive.Format{}.Bytes(t, []archive.Pair{{Key: "alice", Value: "1"}})
		path, options := filepath.Join(t.TempDir(), "part"), view.Options{Index: index.Options{File: file}}
		require.NoError(t, os.WriteFile(path, []byte(strings.Replace(string(good), "alice", "alike", 1)), 0o666))
		resolve(t, openView(t, path, options), "by-key/alike")
		overwrite(t, path, good)
		content, err := fs.ReadFile(openView(t, path, options), "by-key/alice/part")
		require.NoError(t, err)
		require.Equal(t, "1\n", string(content))
	}
}

// A rottingStore changes a byte of what it reads, with no trace in what it lists.
type rottingStore struct {
	storage.Store
	at int64
}

type rottingFile struct {
	storage.File
	at int64
}

func (s rottingStore) Open(entry storage.Entry) (storage.File, error) {
	f, err := s.Store.Open(entry)
	return rottingFile{f, s.at}, err
}

func (f rottingFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	if at := f.at - offset; at >= 0 && at < int64(n) {
		p[at] ^= 1
	}
	return n, err
}

func TestRotAfterIndexingIsDamage(t *testing.T) {
	data := archive.Format{}.Bytes(t, []archive.Pair{{Key: "k", Value: "1000"}})
	path := filepath.Join(t.TempDir(), "part")
	require.NoError(t, os.WriteFile(path, data, 0o666))
	openView(t, path, view.Options{})
	_, err := fs.ReadFile(openViewIn(t, rottingStore{storage.Local, int64(len(data) - 4)}, path, view.Options{}), "part")
	require.ErrorIs(t, err, seqfile.ErrDamaged)
}

func TestADamagedIndexNeverGivesWrongBytes(t *testing.T) {
	cache, root := t.TempDir(), writeParts(t, "1", "2")
	inBlocks.Write(t, filepath.Join(root, "3"), eventsOf("3", 4000)) // so that the index is mapped, and not read whole
	t.Setenv("XDG_CACHE_HOME", cache)
	options := view.Options{}
	want, _ := everything(t, root, options)
	require.Contains(t, want["by-key/k0/2"], "event 49 of 2\n")
	for round := range 60 {
		v := openView(t, root, options) // the damage comes while this has the files open
		stored := seqtest.ReadTree(t, cache)
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(stored)), func(name string) bool { return stored[name] == "" })
		name := names[round%len(names)]
		at := int64(round * 7919 % len(stored[name]))
		f, err := os.OpenFile(filepath.Join(cache, name), os.O_WRONLY, 0)
		require.NoError(t, err)
		if round%3 == 0 {
			err = f.Truncate(at)
		} else {
			_, err = f.WriteAt([]byte{stored[name][at] ^ 4}, at)
		}
		require.NoError(t, err)
		require.NoError(t, f.Close())

		for path, content := range want {
			got, err := fs.ReadFile(v, path)
			require.NoError(t, err, round)
			require.Equal(t, content, string(got), round)
		}
		got, _ := everything(t, root, options)
		require.Equal(t, want, got, round)
	}
}

func TestADamagedIndexFileIsMadeAgain(t *testing.T) {
	root, options := writeParts(t, "1"), view.Options{Index: index.Options{File: filepath.Join(t.TempDir(), "index")}}
	want, _ := everything(t, root, options)
	whole, err := os.ReadFile(options.Index.File)
	require.NoError(t, err)
	for at := 0; at < len(whole); at += 29 {
		flipped := slices.Clone(whole)
		flipped[at] ^= 4
		for _, damaged := range [][]byte{flipped, whole[:at]} {
			require.NoError(t, os.WriteFile(options.Index.File, damaged, 0o600))
			got, _ := everything(t, root, options)
			require.Equal(t, want, got, at)
		}
	}
}

func TestAnIndexNeverReplacesAnotherFile(t *testing.T) {
	path := archive.Format{}.Temp(t, eventsOf("x", 1))
	_, err := view.Open(t.Context(), path, view.Options{Index: index.Options{File: path}})
	require.ErrorContains(t, err, "not a seqfs index")
}

func TestAViewWorksWithoutACache(t *testing.T) {
	path := archive.Format{}.Temp(t, eventsOf("x", 1))
	for _, cache := range []string{"", filepath.Join(path, "below-a-file")} {
		t.Setenv("HOME", "")
		t.Setenv("XDG_CACHE_HOME", cache)
		v := openView(t, path, view.Options{})
		_, failure := v.Index.Location()
		require.Error(t, failure)
		resolve(t, v, "by-key/k0")
	}
}

func TestTheCacheIsPrivate(t *testing.T) {
	cache := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", cache)
	openView(t, writeParts(t, "1", "a/2"), view.Options{})
	require.NoError(t, filepath.Walk(filepath.Join(cache, "seqfs"), func(path string, info fs.FileInfo, err error) error {
		require.NoError(t, err)
		require.Zero(t, info.Mode()&0o077, path)
		return nil
	}))
}

type forbiddingStore struct {
	storage.Store
	name string
}

func (s forbiddingStore) Open(entry storage.Entry) (storage.File, error) {
	if filepath.Base(entry.Path) == s.name {
		return nil, &fs.PathError{Op: "open", Path: entry.Path, Err: fs.ErrPermission}
	}
	return s.Store.Open(entry)
}

func TestAForbiddenPartDoesNotHoldUpAFollowedDirectory(t *testing.T) {
	root := writeParts(t, "1", "2", "3")
	v := openViewIn(t, forbiddingStore{storage.Local, "2"}, root, view.Options{Index: index.Options{Follow: time.Hour}})
	require.Equal(t, []string{"1", "3"}, slices.Sorted(maps.Keys(readTree(t, v, view.Root))))
	require.ErrorContains(t, v.Index.Activity().LastError, "permission denied")
}
