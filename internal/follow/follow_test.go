package follow

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/index/source"
	"seqfs/internal/seqtest/archive"
	"seqfs/internal/storage"
	"seqfs/seqfile"
)

// A flakyStore is the local disk as if it were remote. It counts requests, and fails those for one path.
type flakyStore struct {
	storage.Store
	broken string

	mu              sync.Mutex
	listings, opens int
}

func (s *flakyStore) request(count *int, path string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	*count++
	if path == s.broken {
		return errors.New("the network is down")
	}
	return nil
}

func (s *flakyStore) ReadDir(dir string) ([]storage.Entry, error) {
	if err := s.request(&s.listings, dir); err != nil {
		return nil, err
	}
	return s.Store.ReadDir(dir)
}

func (s *flakyStore) Open(file storage.Entry) (storage.File, error) {
	if err := s.request(&s.opens, file.Path); err != nil {
		return nil, err
	}
	return s.Store.Open(file)
}

// A watch follows a directory of its own.
type watch struct {
	*testing.T
	*Follower
	root    string
	notices []string
}

func newWatch(t *testing.T, store storage.Store, options Options) *watch {
	return watchWith(t, store, source.Options{Unfinished: true}, options)
}

func watchWith(t *testing.T, store storage.Store, reading source.Options, options Options) *watch {
	w := &watch{T: t, root: t.TempDir()}
	src, err := source.New(store, w.root, reading)
	require.NoError(t, err)
	t.Cleanup(src.Close)
	options.Notice = func(err error) { w.notices = append(w.notices, err.Error()) }
	w.Follower = New(src, options)
	return w
}

func itself(b *seqfile.Block) (*seqfile.Block, error) { return b, nil }

// poll returns the keys of the new records.
func (w *watch) poll() (keys []string) {
	w.Helper()
	for b, err := range Poll(w.Follower, itself, nil) {
		require.NoError(w, err)
		for i := range b.Len() {
			keys = append(keys, string(b.Key(i)[1:]))
		}
	}
	return keys
}

func (w *watch) expect(keys string, notices ...string) {
	w.Helper()
	require.Equal(w, keys, strings.Join(w.poll(), ""))
	require.Len(w, w.notices, len(notices))
	for i, notice := range notices {
		require.Contains(w, w.notices[i], notice)
	}
	w.notices = nil
}

func (w *watch) path(name string) string { return filepath.Join(w.root, name) }

func (w *watch) append(name string, data []byte) {
	require.NoError(w, os.MkdirAll(filepath.Dir(w.path(name)), 0o777))
	f, err := os.OpenFile(w.path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o666)
	require.NoError(w, err)
	_, err = f.Write(data)
	require.NoError(w, errors.Join(err, f.Close()))
}

func (w *watch) rename(from, to string) { require.NoError(w, os.Rename(w.path(from), w.path(to))) }

func (w *watch) remove(name string) { require.NoError(w, os.RemoveAll(w.path(name))) }

// recordSize is that of each record of partOf.
const recordSize = 8 + 2 + 6

// partOf returns a part with a record for each letter, in two pieces: the second is its last tail bytes.
func partOf(t *testing.T, letters string, tail int) (first, second []byte) {
	var pairs []archive.Pair
	for _, letter := range letters {
		pairs = append(pairs, archive.Pair{Key: string(letter), Value: "value"})
	}
	data := archive.Format{}.Bytes(t, pairs)
	return data[:len(data)-tail], data[len(data)-tail:]
}

func (w *watch) write(name, letters string) []byte {
	data, _ := partOf(w.T, letters, 0)
	w.append(name, data)
	return data
}

// A flume writes parts a few bytes at a time, and rolls them.
type flume struct {
	*watch
	random      *rand.Rand
	name, draft string
	rest        []byte
	sent        []string
	closed      []string
}

func (f *flume) step() {
	switch {
	case f.draft == "":
		var pairs []archive.Pair
		for range f.random.IntN(30) {
			key := fmt.Sprint(f.name, "-", len(f.sent))
			f.sent, pairs = append(f.sent, key), append(pairs, archive.Pair{Key: key, Value: strings.Repeat("v", 50)})
		}
		f.rest = archive.Format{Compression: archive.Compressions[f.random.IntN(3)], BlockSize: 200}.Bytes(f.T, pairs)
		f.draft = fmt.Sprintf("%04d/%s%s.%04d.tmp", len(f.closed)/3, []string{"", "_", "."}[f.random.IntN(3)], f.name,
			len(f.closed))
		f.append(f.draft, nil)
	case len(f.rest) > 0:
		n := min(len(f.rest), 1+f.random.IntN(400))
		f.append(f.draft, f.rest[:n])
		f.rest = f.rest[n:]
	default:
		final := fmt.Sprintf("%s/%s.%04d", filepath.Dir(f.draft), f.name, len(f.closed))
		f.rename(f.draft, final)
		f.closed, f.draft = append(f.closed, final), ""
	}
}

func (f *flume) run(steps int) {
	for i := 0; i < steps || f.draft != ""; i++ {
		f.step()
	}
}

func TestEveryRecordOnceAndInOrder(t *testing.T) {
	for seed := range uint64(10) {
		w, random := newWatch(t, storage.Local, Options{}), rand.New(rand.NewPCG(seed, 0))
		writers := []*flume{{watch: w, random: random, name: "a"}, {watch: w, random: random, name: "b"}}
		var got []string
		for range 400 {
			writer := writers[random.IntN(2)]
			writer.step()
			if random.IntN(1+int(seed)*3) == 0 {
				got = append(got, w.poll()...)
				for _, old := range writer.closed[:max(len(writer.closed)-2, 0)] {
					w.remove(old)
				}
			}
		}
		writers[0].run(0)
		writers[1].run(0)
		got = append(got, w.poll()...)
		slices.SortStableFunc(got, func(a, b string) int { return int(a[0]) - int(b[0]) })
		require.Equal(t, slices.Concat(writers[0].sent, writers[1].sent), got, "seed %d", seed)
		require.Empty(t, w.notices, "seed %d", seed)
	}
}

func TestBesideARunningWriter(t *testing.T) {
	w := newWatch(t, storage.Local, Options{})
	writer := &flume{watch: w, random: rand.New(rand.NewPCG(1, 1)), name: "a"}
	done := make(chan struct{})
	go func() {
		defer close(done)
		writer.run(3000)
	}()
	var got []string
	for running := true; running; got = append(got, w.poll()...) {
		select {
		case <-done:
			running = false
		default:
		}
	}
	require.Equal(t, slices.Sorted(slices.Values(writer.sent)), slices.Sorted(slices.Values(got)))
	require.Empty(t, w.notices)
}

func TestMovesCopiesAndReplacements(t *testing.T) {
	w := newWatch(t, storage.Local, Options{})
	first, second := partOf(t, "abc", recordSize)
	w.append("day/x.open", first)
	w.expect("ab")
	w.append("day/x.open", second)
	w.rename("day/x.open", "day/x")
	w.expect("c")
	w.rename("day", "archive")
	w.expect("")

	require.NoError(t, os.Link(w.path("archive/x"), w.path("link")))
	w.expect("abc")
	w.append("_draft", slices.Concat(first, second))
	w.rename("_draft", "link")
	w.expect("")

	other, _ := partOf(t, "defg", 0)
	require.NoError(t, os.WriteFile(w.path("link"), other, 0o666))
	w.expect("defg", "link was replaced")
	// Some writers give every file the same marker.
	require.NoError(t, os.WriteFile(w.path("link"), slices.Concat(other[:len(other)-recordSize], second, second), 0o666))
	w.expect("defcc", "link was replaced")
}

// On S3 a rename is a copy and then a deletion.
func TestAPartUnderBothItsNames(t *testing.T) {
	w := newWatch(t, storage.Local, Options{})
	first, second := partOf(t, "abc", recordSize)
	w.append("x.tmp", first)
	w.append("x", slices.Concat(first, second))
	w.expect("abc")
	w.expect("")
	w.remove("x.tmp")
	w.expect("")
	w.write("x._COPYING_", "de")
	w.expect("de")
	w.rename("x._COPYING_", "x")
	w.expect("")
}

func TestBadPartsEndAloneAndAloud(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWatch(t, storage.Local, Options{})
		dead, rest := partOf(t, "ab", 3)
		w.append("1.tmp", dead)
		cut, _ := partOf(t, "cd", 3)
		w.append("2", cut)
		rotten, last := partOf(t, "ef", recordSize)
		w.append("3", slices.Concat(rotten, []byte("\x80garbage!"), last))
		w.write("4", "g")
		w.expect("aceg", "3: damaged at offset")
		w.append("notes", []byte("some text"))
		w.expect("", "not a SequenceFile")
		w.append("notes", []byte("more text"))
		w.append("3", last)
		w.expect("")

		time.Sleep(closedPatience)
		w.expect("", "2: damaged at offset")
		time.Sleep(unfinishedPatience)
		w.expect("", "writer may have died")
		w.expect("")
		w.append("1.tmp", rest)
		w.expect("b")
	})
}

func TestAPartThatWasFinishedIsNoTrouble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWatch(t, storage.Local, Options{})
		for _, tail := range []int{3, recordSize + 3} {
			first, second := partOf(t, "a", tail)
			name := fmt.Sprint(tail)
			w.append(name+".tmp", first)
			w.expect("")
			w.append(name+".tmp", second)
			w.rename(name+".tmp", name)
			w.expect("a")
		}
		time.Sleep(unfinishedPatience)
		w.expect("")
	})
}

// Hadoop closes a sidecar before the file that it describes.
func TestASidecarThatIsAheadOrWrong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWatch(t, storage.Local, Options{})
		letters := strings.Repeat("a", 40)
		first, second := partOf(t, letters, recordSize)
		sums := []byte("crc\x00\x00\x00\x02\x00")
		for chunk := range slices.Chunk(slices.Concat(first, second), 512) {
			sums = binary.BigEndian.AppendUint32(sums, crc32.ChecksumIEEE(chunk))
		}
		w.append(".x.crc", sums)
		w.append("x", first)
		early := len(w.poll())
		w.append("x", second)
		w.expect(letters[early:])

		w.append("late", first[:len(first)-recordSize])
		w.expect(letters[2:])
		w.append(".late.crc", sums)
		w.append("late", first[len(first)-recordSize:])
		w.expect("")
		w.append("late", second)
		w.expect(letters[:2])

		second[recordSize-1]++
		w.append(".y.crc", sums)
		w.append("y", slices.Concat(first, second))
		assert.Less(t, len(w.poll()), len(letters))
		time.Sleep(closedPatience)
		w.expect("", "y: damaged at offset")
	})
}

func TestSalvageGoesOnButWaitsForTheLastRecord(t *testing.T) {
	w := watchWith(t, storage.Local, source.Options{Unfinished: true, Salvage: true}, Options{})
	pairs := []archive.Pair{{Key: "a", Value: "1"}, {Key: "b", Value: "2"}, {Key: "c", Value: "3"}, {Key: "d", Value: "4"}}
	data := archive.Format{Compression: seqfile.PerBlock, BlockSize: 1}.Bytes(t, pairs)
	blocks := strings.SplitAfter(string(data), "\xff\xff\xff\xff")
	data[len(blocks[0])+len(blocks[1])+len(blocks[2])-6]++
	w.append("x", data[:len(data)-3])
	w.expect("ac", "lost bytes")
	w.append("x", data[len(data)-3:])
	w.expect("d")
}

func TestOutagesLoseAndRepeatNothing(t *testing.T) {
	store := &flakyStore{Store: storage.Local}
	w := newWatch(t, store, Options{})
	first, second := partOf(t, "ab", recordSize)
	w.append("far/below/x", first)
	w.expect("a")

	store.broken = w.path("far")
	w.append("far/below/x", second)
	w.expect("", "network is down")
	for i := range 2 * keptFor {
		w.write(fmt.Sprint("near/", i), "n")
		w.expect("n")
	}
	store.broken = w.path("far/below/x")
	w.expect("", "network is down")
	w.expect("")
	store.broken = ""
	w.expect("b")

	w.rename("far", "_unmounted")
	for range 2 * keptFor {
		w.expect("")
	}
	w.rename("_unmounted", "far")
	w.expect("")
}

func TestNewOnly(t *testing.T) {
	remote := &flakyStore{Store: storage.Local}
	for _, store := range []storage.Store{storage.Local, remote} {
		w := newWatch(t, store, Options{NewOnly: true})
		open, openRest := partOf(t, "abcd", recordSize+3)
		w.append("1.tmp", open)
		plain, plainRest := partOf(t, "ef", recordSize)
		w.append("2", plain)
		header, headerRest := partOf(t, "g", recordSize+10)
		w.append("3.tmp", header)
		w.write("4", "old")
		w.write("5", "old")
		w.expect("")
		assert.LessOrEqual(t, remote.opens, 2, "finished remote parts stay closed")

		w.append("1.tmp", openRest)
		w.rename("1.tmp", "1")
		w.append("2", plainRest)
		w.append("3.tmp", headerRest)
		w.rename("4", "moved")
		w.write("_5", "hijk")
		w.rename("_5", "5")
		w.write("6", "l")
		w.expect("cdfghijkl", "5 was replaced")
	}
}

func TestMemoryAndWorkStayFlat(t *testing.T) {
	store := &flakyStore{Store: storage.Local}
	w := newWatch(t, store, Options{})
	const rolls, kept = 300, 3
	for i := range rolls {
		w.write(fmt.Sprint(i, "/x.tmp"), "a")
		w.expect("a")
		w.rename(fmt.Sprint(i, "/x.tmp"), fmt.Sprint(i, "/x"))
		w.remove(fmt.Sprint(i - kept))
		w.expect("")
	}
	assert.LessOrEqual(t, len(w.ledger.byName), kept+keptFor+1)
	assert.LessOrEqual(t, len(w.ledger.byVersion), kept+keptFor+1)
	assert.LessOrEqual(t, store.opens, 2*rolls)
}

func TestOldDirectoriesAreSeldomListed(t *testing.T) {
	store := &flakyStore{Store: storage.Local}
	w := newWatch(t, store, Options{})
	first, second := partOf(t, "ab", recordSize)
	w.append("old/x", first)
	for _, name := range []string{"old/x", "old"} {
		require.NoError(t, os.Chtimes(w.path(name), time.Time{}, time.Now().Add(-2*settledAfter)))
	}
	w.expect("a")
	w.append("old/x", second)
	var got []string
	store.listings = 0
	for range settledPolls {
		got = append(got, w.poll()...)
	}
	assert.Equal(t, []string{"b"}, got)
	assert.Equal(t, settledPolls+1, store.listings)
}

func TestAFileThatIsNoPartIsRefused(t *testing.T) {
	for _, newOnly := range []bool{false, true} {
		src, err := source.Open("follow.go", source.Options{})
		require.NoError(t, err)
		defer src.Close()
		for _, yielded := range Poll(New(src, Options{NewOnly: newOnly}), itself, nil) {
			err = yielded
		}
		assert.ErrorIs(t, err, seqfile.ErrFormat)
	}
}
