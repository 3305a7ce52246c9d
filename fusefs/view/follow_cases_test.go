package view_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/fusefs/view"
	"seqfs/index"
	"seqfs/index/layout"
	"seqfs/internal/seqtest/archive"
	"seqfs/internal/storage"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

const interval = 2 * time.Second

// A spyStore is the local disk. It counts what is asked of it, and can tamper with listings.
type spyStore struct {
	storage.Store
	tamper                      func([]storage.Entry) ([]storage.Entry, error)
	requests, bytesRead, opened atomic.Int64

	mu     sync.Mutex
	listed []string // base names
}

type spyFile struct {
	storage.File
	store *spyStore
}

func (s *spyStore) ReadDir(dir string) ([]storage.Entry, error) {
	s.requests.Add(1)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.listed = append(s.listed, filepath.Base(dir))
	entries, err := s.Store.ReadDir(dir)
	if s.tamper != nil && err == nil {
		return s.tamper(entries)
	}
	return entries, err
}

func (s *spyStore) takeListed() (listed []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	listed, s.listed = s.listed, nil
	return listed
}

func (s *spyStore) Open(entry storage.Entry) (storage.File, error) {
	s.requests.Add(1)
	f, err := s.Store.Open(entry)
	if err != nil {
		return nil, err
	}
	s.opened.Add(1)
	return spyFile{f, s}, nil
}

func (f spyFile) ReadAt(p []byte, offset int64) (int, error) {
	f.store.bytesRead.Add(int64(len(p)))
	return f.File.ReadAt(p, offset)
}

func (f spyFile) Close() error {
	f.store.opened.Add(-1)
	return f.File.Close()
}

// A followed is a source and a view that follows it, on a clock that only sleeping moves.
type followed struct {
	*view.View
	t     *testing.T
	dir   string
	store *spyStore
	parts map[string]*archive.Growing
}

func follow(t *testing.T, options layout.Options, test func(t *testing.T, f *followed)) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		f := &followed{t: t, dir: t.TempDir(), store: &spyStore{Store: storage.Local}, parts: map[string]*archive.Growing{}}
		f.View = openViewIn(t, f.store, f.dir, view.Options{
			Index: index.Options{Layout: options, Follow: interval}, CacheSize: 16 << 20,
		})
		test(t, f)
	})
}

// add appends records, each a key, "=" and a value, to a part that it makes if need be. Then the interval passes.
func (f *followed) add(name string, records ...string) {
	path := filepath.Join(f.dir, name)
	if f.parts[name] == nil {
		f.parts[name] = archive.NewGrowing(f.t, seqfile.Header{KeyClass: writable.TextClass, ValueClass: writable.TextClass})
		require.NoError(f.t, os.MkdirAll(filepath.Dir(path), 0o777))
		require.NoError(f.t, os.WriteFile(path, f.parts[name].Start, 0o666))
	}
	var stored []archive.Record
	for _, r := range records {
		key, value, _ := strings.Cut(r, "=")
		stored = append(stored,
			archive.Record{Key: writable.AppendText(nil, []byte(key)), Value: writable.AppendText(nil, []byte(value))})
	}
	appendTo(f.t, path, f.parts[name].Piece(f.t, stored...))
	f.age(name, 0)
	time.Sleep(interval)
}

// age sets the time of a part by the test's clock.
func (f *followed) age(name string, age time.Duration) {
	require.NoError(f.t, os.Chtimes(filepath.Join(f.dir, name), time.Time{}, time.Now().Add(-age)))
}

func (f *followed) rename(from, to string) {
	require.NoError(f.t, os.Rename(filepath.Join(f.dir, from), filepath.Join(f.dir, to)))
	f.parts[to] = f.parts[from]
	delete(f.parts, from)
}

func (f *followed) remove(name string) {
	require.NoError(f.t, os.RemoveAll(filepath.Join(f.dir, name)))
	delete(f.parts, name)
	time.Sleep(interval)
}

func (f *followed) id(path string) view.ID { return resolve(f.t, f.View, path).ID }

func (f *followed) read(path string) string {
	id := f.id(path)
	defer f.Forget(id, 1)
	return readFile(f.t, f.View, id)
}

func (f *followed) shows(want map[string]string) {
	f.t.Helper()
	require.Equal(f.t, want, readTree(f.t, f.View, view.Root))
}

func (f *followed) mayGrow(path string) bool {
	mayGrow, err := f.MayGrow(f.t.Context(), f.id(path))
	require.NoError(f.t, err)
	return mayGrow
}

var timedValues = layout.Options{Kind: layout.Records, ValuesOnly: true, Time: "start"}

func TestPrefixesAndLayoutsStayAsFirstShown(t *testing.T) {
	follow(t, layout.Options{}, func(t *testing.T, f *followed) {
		f.add("m", "/var/log/a.log\t1=one")
		f.shows(map[string]string{"a.log": "1\tone\n"})
		f.add("n", "/var/tmp/b.log\t2=two")
		f.shows(map[string]string{"a.log": "1\tone\n", "var/tmp/b.log": "2\ttwo\n"})
		f.add("b", "x=3", "y=4", "z=5") // most records now look like those of the records layout
		f.remove("m")
		f.shows(map[string]string{"var/tmp/b.log": "2\ttwo\n", "x": "3\n", "y": "4\n", "z": "5\n"})
	})
}

func TestNumberedNamesStayAsFirstShown(t *testing.T) {
	follow(t, layout.Options{Kind: layout.Files}, func(t *testing.T, f *followed) {
		f.add("m", "a.txt=first")
		first := f.id("a.txt")
		f.add("c", "a.txt=second")
		f.shows(map[string]string{"a.txt": "first", "a~2.txt": "second"})
		f.add("b", "a.txt=third")
		f.shows(map[string]string{"a.txt": "first", "a~2.txt": "second", "a~3.txt": "third"})
		require.Equal(t, first, f.id("a.txt"))
		third := f.id("a~3.txt")
		f.remove("m")
		f.remove("c")
		f.shows(map[string]string{"a~3.txt": "third"})
		require.Equal(t, third, f.id("a~3.txt"))
	})
}

func TestAListingThatFailsKeepsTheView(t *testing.T) {
	follow(t, timedValues, func(t *testing.T, f *followed) {
		f.add("day/a.tmp", "k=one")
		id := f.id("day/a")
		f.store.tamper = func([]storage.Entry) ([]storage.Entry, error) { return nil, errOutage }
		f.add("day/a.tmp", "k=two")
		f.shows(map[string]string{"day/a": "one\n"})
		require.ErrorIs(t, f.Index.Activity().LastError, errOutage)

		f.store.tamper = nil
		time.Sleep(interval)
		require.Equal(t, "one\ntwo\n", readFile(t, f.View, id))
	})
}

// No store lists a directory in one step, so a rename can leave a listing with neither name, or with both.
func TestARenameDuringAListingLeavesTheSameFile(t *testing.T) {
	for _, both := range []bool{false, true} {
		follow(t, timedValues, func(t *testing.T, f *followed) {
			f.add("a.tmp", "k=one")
			id := f.id("a")
			f.add("a.tmp", "k=two")
			f.store.tamper = func(before []storage.Entry) ([]storage.Entry, error) {
				f.store.tamper = nil
				f.rename("a.tmp", "a")
				if !both {
					return nil, nil
				}
				after, err := storage.Local.ReadDir(f.dir)
				return slices.Concat(before, after), err
			}
			f.shows(map[string]string{"a": "one\ntwo\n"})
			require.Equal(t, id, f.id("a"))
		})
	}
}

func TestOnlyWhatIsLookedAtIsListedAndOncePerInterval(t *testing.T) {
	follow(t, timedValues, func(t *testing.T, f *followed) {
		f.add("mon/a", "k=1800000000 one")
		f.add("tue/a", "k=1800000001 two")
		f.read("timeline")
		f.store.takeListed()
		requests := f.store.requests.Load()
		time.Sleep(time.Hour)
		require.Equal(t, requests, f.store.requests.Load(), "while idle")

		for range 3 {
			f.read("tue/a")
			f.read("tue/by-key/k/timeline")
			time.Sleep(interval / 3)
		}
		require.Equal(t, []string{filepath.Base(f.dir), "tue"}, f.store.takeListed())
	})
}

func TestTheSpaceOfADeletedPartIsLetGo(t *testing.T) {
	follow(t, timedValues, func(t *testing.T, f *followed) {
		f.add("a", "k=one")
		id := f.id("a")
		require.Equal(t, "one\n", readFile(t, f.View, id))
		require.Positive(t, f.store.opened.Load())
		f.remove("a")
		time.Sleep(5 * time.Second)
		require.Zero(t, f.store.opened.Load(), "although nothing has looked since")
		require.ErrorIs(t, f.Copy(t.Context(), io.Discard, id), view.ErrStale)
	})
}

func TestOnlyFilesThatMayGrowPassTheKernelsCacheBy(t *testing.T) {
	follow(t, timedValues, func(t *testing.T, f *followed) {
		for _, name := range []string{"closed", "open.tmp", "latest"} {
			f.add(name, "k=one")
		}
		time.Sleep(time.Hour)
		require.Equal(t, []bool{false, true, true}, []bool{f.mayGrow("closed"), f.mayGrow("open"), f.mayGrow("latest")})

		closed, open := f.id("closed"), f.id("open")
		f.add("closed", "k=two")
		require.NotEqual(t, closed, f.id("closed"), "the kernel may have its last page")
		f.add("open.tmp", "k=two")
		f.rename("open.tmp", "open")
		time.Sleep(interval)
		require.True(t, f.mayGrow("open"), "the kernel may still have an earlier size")
		time.Sleep(time.Hour)
		require.False(t, f.mayGrow("open"))
		require.Equal(t, open, f.id("open"))
	})
}

func TestARenamedPartMakesAnotherTimelineOfPaths(t *testing.T) {
	follow(t, timedValues, func(t *testing.T, f *followed) {
		f.add("a", "k=1800000000 one")
		id := f.id("timeline-paths")
		f.rename("a", "b")
		time.Sleep(interval)
		require.Equal(t, "b\t1800000000 one\n", f.read("timeline-paths"))
		require.NotEqual(t, id, f.id("timeline-paths"))
	})
}

// Hosts flush at different times, so the timeline of a live source seldom just grows at its end.
func TestLateEventsDoNotCutOffTheReaderOfATimeline(t *testing.T) {
	follow(t, timedValues, func(t *testing.T, f *followed) {
		const old, late = "1800000001 one\n1800000003 three\n", "1800000000 late"
		f.add("a.tmp", "k=1800000001 one", "k=1800000003 three")
		ctx, id := t.Context(), f.id("timeline")
		f.add("b.tmp", "k="+late)
		attr, err := f.Stat(ctx, id)
		require.NoError(t, err, "as cat does, just after it opens a file")
		require.EqualValues(t, len(old), attr.Size)
		require.Equal(t, late+"\n"+old, f.read("timeline"))
		require.NotEqual(t, id, f.id("timeline"))

		f.add("b.tmp", "k="+late)
		got, err := io.ReadAll(io.NewSectionReader(fileOf{f.View, t, id}, 0, 1<<20))
		require.NoError(t, err)
		require.Equal(t, old, string(got))
		_, err = f.Stat(ctx, id)
		require.ErrorIs(t, err, view.ErrStale, "so that tail -f does not wait for nothing")
	})
}

type fileOf struct {
	*view.View
	t  *testing.T
	id view.ID
}

func (f fileOf) ReadAt(p []byte, offset int64) (int, error) {
	return f.View.ReadAt(f.t.Context(), f.id, p, offset)
}

func TestReadingATimelineListsNothingBeforeItsEnd(t *testing.T) {
	follow(t, timedValues, func(t *testing.T, f *followed) {
		f.add("a.tmp", "k=1800000000 one")
		file, want := fileOf{f.View, t, f.id("timeline")}, "1800000000 one\n"
		f.store.takeListed()
		for offset := range int64(5) {
			f.add("a.tmp", fmt.Sprint("k=180000001", offset))
			want += fmt.Sprint("180000001", offset, "\n")
			_, err := file.ReadAt(make([]byte, 1), offset)
			require.NoError(t, err)
		}
		require.Empty(t, f.store.takeListed(), "or a long one would be sorted again for each read")
		got, err := io.ReadAll(io.NewSectionReader(file, 0, 1<<20))
		require.NoError(t, err)
		require.Equal(t, want, string(got))
	})
}
