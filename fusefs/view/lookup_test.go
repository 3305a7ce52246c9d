package view_test

import (
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/fusefs/view"
	"seqfs/index"
	"seqfs/index/layout"
	"seqfs/internal/seqtest/archive"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

// liveHeap collects garbage until the pools are empty, and what that let go has been cleaned up.
func liveHeap() int64 {
	for range 3 {
		runtime.GC()
		runtime.Gosched()
	}
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return int64(memory.HeapAlloc)
}

func TestALookupCostsLittleUntilItIsForgotten(t *testing.T) {
	const count = 60_000 // the cache of lists is full after half of them
	var pairs []archive.Pair
	for i := range 2 * count {
		pairs = append(pairs, archive.Pair{Key: fmt.Sprintf("%012x", i)})
	}
	v := openView(t, archive.Format{}.Temp(t, pairs), view.Options{})
	byKey, ids := resolve(t, v, "by-key").ID, make([]view.ID, 0, 2*count)
	lookUp := func(pairs []archive.Pair) int64 {
		for _, pair := range pairs {
			attr, err := v.Lookup(t.Context(), byKey, pair.Key)
			if ids = append(ids, attr.ID); err != nil {
				t.Fatal(err)
			}
		}
		return liveHeap()
	}
	for i := 0; i < len(pairs); i += 8 { // so that the index has cached its pages
		v.Forget(resolve(t, v, "by-key/"+pairs[i].Key).ID, 1)
	}
	before, half, whole := liveHeap(), lookUp(pairs[:count]), lookUp(pairs[count:])
	t.Logf("%d bytes each", (whole-half)/count)
	assert.LessOrEqual(t, (whole-half)/count, int64(200))

	for _, id := range ids {
		v.Forget(id, 1)
	}
	assert.Less(t, (liveHeap()-before)/count, int64(8), "bytes each, once forgotten")
	_, err := v.Stat(t.Context(), ids[0])
	require.ErrorIs(t, err, view.ErrStale)
	require.Equal(t, ids[0], resolve(t, v, "by-key/"+pairs[0].Key).ID, "a filter keeps its inode number")
}

// writeFlume writes a part whose keys are times, with a block for each piece.
func writeFlume(t *testing.T, path string, pieces ...[]archive.Record) {
	part := archive.NewGrowing(t, seqfile.Header{
		KeyClass: writable.LongClass, ValueClass: writable.TextClass, Compression: seqfile.PerBlock,
	})
	data := part.Start
	for _, piece := range pieces {
		data = slices.Concat(data, part.Piece(t, piece...))
	}
	require.NoError(t, os.WriteFile(path, data, 0o666))
}

func flumeEvent(millis int, text string) archive.Record {
	key := binary.BigEndian.AppendUint64(nil, uint64(1_800_000_000_000+millis))
	return archive.Record{Key: key, Value: writable.AppendText(nil, []byte(text))}
}

func TestATimelineLargerThanTheCacheDecodesEachBlockAtMostTwice(t *testing.T) {
	const blocks, perBlock = 120, 100 // of 12 kB
	for _, hosts := range []int{1, 4, 12, 20, 30, 60, blocks} {
		dir, lines := t.TempDir(), make([]string, blocks*perBlock)
		for host := range hosts {
			var events []archive.Record
			for at := host; at < len(lines); at += hosts {
				lines[at] = fmt.Sprintf("%0120d", at)
				events = append(events, flumeEvent(at, lines[at]))
			}
			writeFlume(t, filepath.Join(dir, fmt.Sprint("host", host)), slices.Collect(slices.Chunk(events, perBlock))...)
		}
		const cacheSize = 512 << 10
		v := openView(t, dir, view.Options{
			Index: index.Options{Layout: layout.Options{ValuesOnly: true}}, CacheSize: cacheSize,
		})
		require.True(t, strings.Join(lines, "\n")+"\n" == readFile(t, v, resolve(t, v, view.Timeline).ID))
		assert.LessOrEqual(t, v.Stats().Decoded, int64(2*blocks), "%d hosts", hosts)
		assert.LessOrEqual(t, v.Stats().PeakMemory, cacheSize)
	}
}

func TestWhereEventsHaveTimesEvenAnEmptyDirectoryHasATimeline(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "today"), 0o777))
	writeFlume(t, filepath.Join(dir, "part"), []archive.Record{flumeEvent(0, "one")})
	v := openView(t, dir, view.Options{Lazy: true})
	require.Empty(t, readFile(t, v, resolve(t, v, "today/timeline").ID))

	untimed := openView(t, archive.Format{}.Temp(t, []archive.Pair{{Key: "k", Value: "v"}}), view.Options{})
	_, err := untimed.Resolve(t.Context(), view.Root, view.Timeline)
	require.ErrorIs(t, err, view.ErrNotFound)
}

func TestAnEmptyFileIsNoLineOfATimeline(t *testing.T) {
	path := filepath.Join(t.TempDir(), "part")
	writeFlume(t, path, []archive.Record{flumeEvent(0, ""), flumeEvent(1, "one\ntwo")})
	v := openView(t, path, view.Options{Index: index.Options{Layout: layout.Options{Kind: layout.Files}}})
	require.Equal(t, "1800000000001\tone\n1800000000001\ttwo\n", readFile(t, v, resolve(t, v, view.TimelinePaths).ID))
}

func TestStoredNamesWinAndPathsInATimelineStayOnOneLine(t *testing.T) {
	source := archive.Format{}.Temp(t, []archive.Pair{
		{Key: "d/timeline", Value: "1800000002 stored"},
		{Key: "d/by-time", Value: "1800000001 too"},
		{Key: "a\tb\n\\", Value: "1800000000 odd"},
	})
	v := openView(t, source, view.Options{Index: index.Options{Layout: layout.Options{Kind: layout.Files, Time: "start"}}})
	for path, want := range map[string]string{
		"d/timeline":     "1800000002 stored",
		"d/by-time":      "1800000001 too",
		"timeline-paths": `a\tb\n\\` + "\t1800000000 odd\nd/by-time\t1800000001 too\nd/timeline\t1800000002 stored\n",
	} {
		require.Equal(t, want, readFile(t, v, resolve(t, v, path).ID), path)
	}
}
