package index

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/index/layout"
	"seqfs/index/source"
	"seqfs/internal/seqtest"
	"seqfs/internal/seqtest/archive"
	"seqfs/internal/storage"
)

var logPairs = []archive.Pair{
	{Key: "logs/b.log\t7", Value: "one"},
	{Key: "logs/d/a.log\t75", Value: "two"},
	{Key: "logs/b.log\t7", Value: "three"},
}

func list(t testing.TB, path string, options source.TreeOptions) *source.Tree {
	src, err := source.ListTree(storage.Local, path, options)
	require.NoError(t, err)
	t.Cleanup(src.Close)
	return src
}

// open returns an index, and whether it took a scan.
func open(t testing.TB, src *source.Tree, options Options) (x *Index, scanned bool) {
	options.Progress = func(int64) { scanned = true }
	x, err := Open(src, options)
	require.NoError(t, err)
	t.Cleanup(x.Close)
	return x, scanned
}

func useCache(t testing.TB) string {
	dir := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", dir)
	return filepath.Join(dir, "seqfs")
}

func TestASmallIndexByHand(t *testing.T) {
	useCache(t)
	x, _ := open(t, list(t, archive.Format{}.Temp(t, logPairs), source.TreeOptions{}), Options{})
	node := func(parent, end, nameEnd byte) []byte {
		return []byte{parent, 0, 0, 0, end, 0, 0, 0, 0, 0, 0, 0, nameEnd, 0, 0, 0, 0, 0, 0, 0}
	}
	// The page is "7\tone\n" "75\ttwo\n" "7\tthree\n", and the nodes are the root, b.log, d and d/a.log.
	require.Equal(t, slices.Concat(node(0, 4, 0), node(0, 2, 5), node(0, 4, 6), node(2, 4, 11)), x.sections[nodeSection])
	require.Equal(t, "b.logda.log", string(x.sections[nameSection]))
	require.Equal(t, []byte{1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0}, x.sections[byNameSection])
	require.Equal(t, []byte{3, 1, 0, 0, 6, 0, 0, 13, 8, 2, 0, 6, 7}, x.sections[spanSection])
	require.Equal(t, []byte{
		0, 1, '7', 9, 2, 1, 0, 2, 4, 0, 0, 15, 6,
		1, 1, '5', 5, 1, 3, 0, 9, 4,
	}, x.sections[keySection])
	require.Equal(t, "logs/", x.Groups[0].Prefix)
}

// So many records take several ranges of the sorter, and several chunks of the checksum.
func TestManyKeysAreFoundByNameAndByNumber(t *testing.T) {
	useCache(t)
	random := rand.New(rand.NewPCG(1, 2))
	var pairs []archive.Pair
	counts := map[string]int{}
	for i := range 300_000 {
		key := strconv.Itoa(random.IntN(1 << random.IntN(22)))
		pairs = append(pairs, archive.Pair{Key: fmt.Sprintf("logs/%d.log\t%s", i/100, key), Value: "v"})
		counts[key]++
	}
	x, _ := open(t, list(t, archive.Format{}.Temp(t, pairs), source.TreeOptions{}), Options{})
	require.Greater(t, x.StoredSize(), 2*checksumChunk)
	require.EqualValues(t, len(counts), x.Keys)
	for i, name := range slices.Sorted(maps.Keys(counts)) {
		key, found := x.FindKey([]byte(name))
		require.True(t, found && key == Key(i+1) && x.Spans(key).Len() == counts[name], name)
	}
}

func TestAnIndexIsReusedOnlyWhileItIsRight(t *testing.T) {
	cache := useCache(t)
	path := archive.Format{}.Temp(t, logPairs)
	scans := func(options Options) bool {
		_, scanned := open(t, list(t, path, source.TreeOptions{}), options)
		return scanned
	}
	x, scanned := open(t, list(t, path, source.TreeOptions{}), Options{})
	require.True(t, scanned)
	require.False(t, scans(Options{}))

	for name, mode := range map[string]os.FileMode{cache: os.ModeDir | 0o700, x.Path: 0o600} {
		info, err := os.Stat(name)
		require.NoError(t, err)
		require.Equal(t, mode, info.Mode())
	}

	other := Options{Layout: layout.Options{LineKeys: layout.LineKeys{Field: 2}}}
	require.True(t, scans(other))
	require.False(t, scans(Options{}), "other options have an index of their own")

	info, err := os.Stat(path)
	require.NoError(t, err)
	archive.Format{}.Write(t, path, logPairs)
	require.NoError(t, os.Chtimes(path, time.Time{}, info.ModTime()))
	require.True(t, scans(Options{}), "only the sync marker tells this file from the last")

	require.NoError(t, os.Chtimes(path, time.Time{}, info.ModTime().Add(time.Second)))
	require.True(t, scans(Options{}))
}

func TestADamagedIndexIsRebuilt(t *testing.T) {
	src := list(t, archive.Format{}.Temp(t, logPairs), source.TreeOptions{})
	options := Options{Path: filepath.Join(t.TempDir(), "index")}
	open(t, src, options)
	whole, err := os.ReadFile(options.Path)
	require.NoError(t, err)
	for at := 0; at < len(whole); at += 7 {
		flipped := slices.Clone(whole)
		flipped[at] ^= 4
		for _, damaged := range [][]byte{flipped, whole[:at]} {
			require.NoError(t, os.Remove(options.Path))
			require.NoError(t, os.WriteFile(options.Path, damaged, 0o600))
			x, scanned := open(t, src, options)
			require.True(t, scanned, at)
			require.EqualValues(t, 3, x.Records)
		}
	}
}

func TestASalvagedIndexIsNotReused(t *testing.T) {
	useCache(t)
	for range 2 {
		x, scanned := open(t, list(t, seqtest.Sample(t, "custom/donations-torn.seq"), source.TreeOptions{Salvage: true}),
			Options{})
		require.True(t, scanned)
		require.EqualValues(t, 24, x.Records)
		require.Len(t, x.Losses, 1)
	}
}

func TestAnIndexNeverReplacesAnotherFile(t *testing.T) {
	path := archive.Format{}.Temp(t, logPairs)
	_, err := Open(list(t, path, source.TreeOptions{}), Options{Path: path})
	require.ErrorContains(t, err, "not a seqfs index")
}

func TestAnIndexWorksWithoutACache(t *testing.T) {
	path := archive.Format{}.Temp(t, logPairs)
	for _, cache := range []string{"", filepath.Join(path, "below-a-file")} {
		t.Setenv("HOME", "")
		t.Setenv("XDG_CACHE_HOME", cache)
		x, _ := open(t, list(t, path, source.TreeOptions{}), Options{})
		require.Error(t, x.StoreErr)
		_, found := x.FindKey([]byte("75"))
		require.True(t, found)
	}
}

func TestTrim(t *testing.T) {
	dir, now := t.TempDir(), time.Now()
	for name, age := range map[string]time.Duration{
		"new.index": 0, "recent.index": time.Hour, "third.index": 2 * time.Hour, "idle.index": 2 * maxIdleTime,
		draftPrefix + "live": time.Minute, draftPrefix + "dead": 2 * maxDraftAge, "seqfs.log": 2 * maxIdleTime,
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("0123456789"), 0o600))
		require.NoError(t, os.Chtimes(filepath.Join(dir, name), now, now.Add(-age)))
	}
	trim(dir, 1000, now)
	require.NoFileExists(t, filepath.Join(dir, "idle.index"))
	require.FileExists(t, filepath.Join(dir, "third.index"))
	trim(dir, 25, now)
	const content = "0123456789"
	require.Equal(t, map[string]string{"new.index": content, "recent.index": content, draftPrefix + "live": content,
		"seqfs.log": content},
		seqtest.ReadTree(t, dir))
}

// FuzzIndex seals whatever sections it is given, so that they get past the checksum to the queries.
func FuzzIndex(f *testing.F) {
	src := list(f, seqtest.Sample(f, "logs/relative-keys.seq"), source.TreeOptions{})
	good, _ := open(f, src, Options{Path: filepath.Join(f.TempDir(), "index")})
	for section, data := range good.sections {
		f.Add(uint8(section), data[:min(len(data), 600)])
	}
	f.Fuzz(func(t *testing.T, section uint8, data []byte) {
		var sealed bytes.Buffer
		out := newOutput(&sealed)
		m := manifest{Summary: good.Summary, PartGroups: good.partGroups}
		sections := good.sections
		sections[section%sectionCount] = data
		for i, s := range sections {
			out.add(s)
			m.Ends[i] = out.size
		}
		require.NoError(t, out.seal(&m))
		x, err := newIndex(src, sealed.Bytes(), m.Fingerprint)
		if err != nil {
			return
		}
		for n := range x.Nodes() {
			require.Greater(t, x.End(n), n)
			require.True(t, n == Root || x.Parent(n) < n)
			x.Lookup(x.Parent(n), x.Name(n))
			x.ModTime(n)
			x.Spans(AllKeys).SeekByte(x.Spans(AllKeys).SeekNode(n).Before)
		}
		for entry := range x.KeysFrom(1) {
			if entry.Text(); entry.Key%50 == 1 {
				key, _ := x.FindKey(entry.Name())
				for c := x.Spans(key).SeekNode(Root); c.Valid(); c.Next() {
					x.BlockSizes(c.Block)
				}
			}
		}
		if page, err := x.ReadPage(0); err == nil {
			page.Release()
		}
	})
}
