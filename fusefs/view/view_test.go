package view_test

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/fstest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/fusefs/view"
	"seqfs/internal/seqtest"
	"seqfs/internal/seqtest/archive"
	"seqfs/internal/storage"
	"seqfs/seqfile"
)

func TestFSConforms(t *testing.T) {
	files := openView(t, seqtest.Sample(t, "files/uri-keys.seq"), view.Options{})
	require.NoError(t, fstest.TestFS(files.FS(), "README.txt", "bin/all-bytes.bin"))
	records := openView(t, seqtest.Sample(t, "producers/spark-snappy"), view.Options{ListKeys: true})
	require.NoError(t, fstest.TestFS(records.FS(), "part-00000", "by-key"))
}

func TestListingsFollowStorageOrderAndResume(t *testing.T) {
	path := archive.Format{}.Temp(t, []archive.Pair{{Key: "z.log\t1"}, {Key: "d/x.log\t2"}, {Key: "a.log\t1"},
		{Key: "d/b.log\t1"}})
	v := openView(t, path, view.Options{ListKeys: true})
	oneByOne := func(path string) (names []string) {
		dir := resolve(t, v, path).ID
		for next, more := view.Position(0), true; more; {
			more = false
			require.NoError(t, v.Continue(t.Context(), dir, new(*view.Listing), next, func(entry view.Entry) bool {
				names, next, more = append(names, entry.Name), entry.Next, true
				return false
			}))
		}
		return names
	}
	require.Equal(t, []string{"z.log", "d", "a.log", "by-key"}, oneByOne(""))
	require.Equal(t, []string{"x.log", "b.log"}, oneByOne("d"))
	require.Equal(t, []string{"1", "2"}, oneByOne("by-key"))
	require.Equal(t, []string{"z.log", "d", "a.log"}, oneByOne("by-key/1"))
	require.Equal(t, []string{"b.log"}, oneByOne("by-key/1/d"))
}

func TestMissingKeysAndValuesTakeNoTab(t *testing.T) {
	lines := archive.Format{Metadata: map[string]string{seqfile.MetaLayout: "lines"}}.Temp(t, []archive.Pair{
		{Key: "d/a", Value: "no key"}, {Key: "d/a"}, {Key: "d/a\t", Value: "empty key"}, {Key: "d/a\tk"},
		{Key: "d/b" + seqfile.EmptyFileKey},
	})
	require.Equal(t, map[string]string{"d/a": "no key\n\n\tempty key\nk\t\n", "d/b": ""},
		readTree(t, openView(t, lines, view.Options{}), view.Root))

	for sample, notInFirstLine := range map[string]string{"mapfiles/setfile": "\t", "producers/hive-000000_0": "\t"} {
		tree := readTree(t, openView(t, seqtest.Sample(t, sample), view.Options{}), view.Root)
		first, _, _ := strings.Cut(tree[filepath.Base(sample)], "\n")
		require.NotEmpty(t, first)
		require.NotContains(t, first, notInFirstLine)
	}
}

// logFiles returns the records and the content of count files, each of whose lines has the key "all" or one of its own.
func logFiles(count int) (pairs []archive.Pair, files []string) {
	for file := range count {
		content := ""
		for line := range 40 {
			key, value := "all", fmt.Sprintf("line %d of file %d %s", line, file, strings.Repeat("x", line))
			if line == 7 {
				key = fmt.Sprint(file)
			}
			pairs = append(pairs, archive.Pair{Key: fmt.Sprintf("d%d/%d.log\t%s", file/50, file, key), Value: value})
			content += key + "\t" + value + "\n"
		}
		files = append(files, content)
	}
	return pairs, files
}

func TestASequentialReadDecodesEachBlockOnce(t *testing.T) {
	pairs, files := logFiles(4000)
	path := archive.Format{Compression: seqfile.PerBlock, BlockSize: 16 << 10}.Temp(t, pairs)
	v := openView(t, path, view.Options{CacheSize: len(files[0]) * len(files) / 10})
	require.Len(t, readTree(t, v, view.Root), len(files))
	require.EqualValues(t, v.Index.Root().Summary().Blocks, v.Stats().Decoded)
}

func TestInterleavedFilesDecodeEachBlockTwice(t *testing.T) {
	const hosts = 100
	var pairs []archive.Pair
	want := map[string]string{}
	for i := range 200 * hosts {
		name, line := fmt.Sprint(i%hosts, ".log"), fmt.Sprint("line ", i)
		pairs = append(pairs, archive.Pair{Key: name + "\tk", Value: line})
		want[name] += "k\t" + line + "\n"
	}
	path := archive.Format{Compression: seqfile.PerBlock, BlockSize: 4000}.Temp(t, pairs)
	v := openView(t, path, view.Options{CacheSize: 32 << 10})
	require.Equal(t, want, readTree(t, v, view.Root))
	require.Less(t, v.Stats().Decoded, 3*v.Index.Root().Summary().Blocks)
}

func TestALargeValueIsDecodedOnceWhateverTheCache(t *testing.T) {
	content := make([]byte, 40<<20)
	for i := range content {
		content[i] = byte(i % 251)
	}
	for _, compression := range archive.Compressions {
		path := archive.Format{Compression: compression, Binary: true}.Temp(t,
			[]archive.Pair{{Key: "big.bin", Value: string(content)}})
		v := openView(t, path, view.Options{CacheSize: 1 << 20})
		id := resolve(t, v, "big.bin").ID
		var readers sync.WaitGroup
		for seed := range uint64(2) {
			readers.Go(func() {
				random, got := rand.New(rand.NewPCG(seed, 0)), make([]byte, 1000)
				for range 100 {
					offset := random.IntN(len(content) - len(got))
					_, err := v.ReadAt(t.Context(), id, got, int64(offset))
					assert.NoError(t, err)
					assert.Equal(t, content[offset:][:len(got)], got)
				}
			})
		}
		readers.Wait()
		require.EqualValues(t, 1, v.Stats().Decoded)
	}
}

// flakyStore fails or panics in some of its reads, once it is switched on.
type flakyStore struct {
	storage.Store
	on atomic.Bool
}

type flakyFile struct {
	storage.File
	store *flakyStore
}

var errOutage = errors.New("outage")

func (s *flakyStore) Open(entry storage.Entry) (storage.File, error) {
	f, err := s.Store.Open(entry)
	return flakyFile{f, s}, err
}

func (f flakyFile) ReadAt(p []byte, offset int64) (int, error) {
	if dice := rand.IntN(6); f.store.on.Load() && dice == 0 {
		panic(errOutage)
	} else if f.store.on.Load() && dice == 1 {
		return 0, errOutage
	}
	return f.File.ReadAt(p, offset)
}

func TestFailuresSurfaceAndPass(t *testing.T) {
	pairs, files := logFiles(500)
	store := &flakyStore{Store: storage.Local}
	path := archive.Format{Compression: seqfile.PerBlock, BlockSize: 1000}.Temp(t, pairs)
	v := openViewIn(t, store, path, view.Options{CacheSize: 8 << 10})
	for _, outage := range []bool{true, false} {
		store.on.Store(outage)
		failed := 0
		for i, want := range files {
			got, err := fs.ReadFile(v.FS(), fmt.Sprintf("d%d/%d.log", i/50, i))
			if err == nil {
				require.Equal(t, want, string(got))
				continue
			}
			require.ErrorContains(t, err, errOutage.Error())
			require.NotErrorIs(t, err, seqfile.ErrDamaged)
			failed++
		}
		require.Equal(t, outage, failed > 0)
	}
}

// TestStress runs for two seconds, or for as long as SEQFS_STRESS says.
func TestStress(t *testing.T) {
	const budget, partSize = 64 << 10, 2 * 40
	duration, err := time.ParseDuration(os.Getenv("SEQFS_STRESS"))
	if err != nil {
		duration = 2 * time.Second
	}
	pairs, files := logFiles(300)
	dir := t.TempDir()
	for part := range len(pairs) / partSize { // more parts than may be open at once
		archive.Format{Compression: archive.Compressions[part%3], BlockSize: 2000}.
			Write(t, filepath.Join(dir, fmt.Sprintf("part-%03d", part)), pairs[part*partSize:][:partSize])
	}
	descriptors := func() int { open, _ := os.ReadDir("/dev/fd"); return len(open) }
	goroutinesBefore, descriptorsBefore := runtime.NumGoroutine(), descriptors()

	t.Run("readers", func(t *testing.T) {
		v := openView(t, dir, view.Options{CacheSize: budget})
		deadline := time.Now().Add(duration)
		var readers sync.WaitGroup
		for seed := range uint64(64) {
			readers.Go(func() {
				for random := rand.New(rand.NewPCG(seed, 0)); time.Now().Before(deadline) && !t.Failed(); {
					readSomething(t, v, files, random)
				}
			})
		}
		readers.Wait()
		require.LessOrEqual(t, v.Stats().PeakMemory, budget)
		require.Greater(t, v.Stats().Decoded, v.Index.Root().Summary().Blocks)
	})
	require.Equal(t, descriptorsBefore, descriptors())
	for wait := 0; runtime.NumGoroutine() > goroutinesBefore && wait < 500; wait++ {
		time.Sleep(10 * time.Millisecond) // a goroutine that is done may not have exited yet
	}
	require.LessOrEqual(t, runtime.NumGoroutine(), goroutinesBefore)
}

func readSomething(t *testing.T, v *view.View, files []string, random *rand.Rand) {
	file := random.IntN(len(files))
	path := fmt.Sprintf("d%d/%d.log", file/50, file)
	switch random.IntN(3) {
	case 0:
		id := resolve(t, v, path).ID
		want := files[file][random.IntN(len(files[file])):]
		got := make([]byte, len(want))
		_, err := v.ReadAt(t.Context(), id, got, int64(len(files[file])-len(want)))
		assert.NoError(t, err)
		assert.Equal(t, want, string(got))
	case 1:
		entries, err := fs.ReadDir(v.FS(), fmt.Sprint("by-key/all/d", file/50))
		assert.NoError(t, err)
		assert.Len(t, entries, 50)
	case 2:
		got, err := fs.ReadFile(v.FS(), fmt.Sprint("by-key/", file, "/", path))
		assert.NoError(t, err)
		assert.Equal(t, fmt.Sprintf("line 7 of file %d xxxxxxx\n", file), string(got))
	}
}
