package index

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/index/source"
	"seqfs/internal/seqtest/archive"
	"seqfs/internal/storage"
)

var onePair = []archive.Pair{{Key: "k", Value: "v"}}

func openIndex(t *testing.T, store storage.Store, path string, options Options) *Index {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	src, err := source.New(store, path, source.Options{})
	require.NoError(t, err)
	t.Cleanup(src.Close)
	x, err := Open(src, options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, x.Close()) })
	return x
}

// A hookedStore lets a test step in before each listing and each open.
type hookedStore struct {
	storage.Store
	before func() error
}

func (s *hookedStore) ReadDir(dir string) ([]storage.Entry, error) {
	if err := s.before(); err != nil {
		return nil, err
	}
	return s.Store.ReadDir(dir)
}

func (s *hookedStore) Open(file storage.Entry) (storage.File, error) {
	if err := s.before(); err != nil {
		return nil, err
	}
	return s.Store.Open(file)
}

func TestNoCallerGetsASnapshotWhileItIsBeingDistrusted(t *testing.T) {
	var x *Index
	var meanwhile *Snapshot
	x = openIndex(t, storage.Local, archive.Format{}.Temp(t, onePair), Options{
		Notice: func(error) { meanwhile, _ = x.Root().Current(t.Context()) },
	})
	first, err := x.Root().Current(t.Context())
	require.NoError(t, err)
	x.Root().Distrust(first, ErrInvalid)
	require.True(t, meanwhile.Sound())
}

func TestAListingMayBeForgottenWhileOthersAskForIt(t *testing.T) {
	d := openIndex(t, storage.Local, t.TempDir(), Options{}).Root()
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			for range 500 {
				l, err := d.list(context.Background())
				assert.NoError(t, err)
				d.forget(l)
			}
		})
	}
	callers.Wait()
}

func TestAViewAgesDuringAnOutage(t *testing.T) {
	var outage error
	store := &hookedStore{storage.Local, func() error { return outage }}
	d := openIndex(t, store, filepath.Dir(archive.Format{}.Temp(t, onePair)), Options{Follow: time.Nanosecond}).Root()
	before, err := d.Scan(t.Context())
	require.NoError(t, err)
	outage = errors.New("no route to host")
	during, err := d.Scan(t.Context())
	require.NoError(t, err)
	require.EqualValues(t, 1, during.Records)
	require.Equal(t, before.ListedAt, during.ListedAt)
}

// manyLinks returns a directory with many names for one part, and for its sidecar if that is given.
func manyLinks(t *testing.T, count int, part, sidecar []byte) (dir string) {
	dir = t.TempDir()
	link := func(pattern string, content []byte) {
		name := func(i int) string { return filepath.Join(dir, fmt.Sprintf(pattern, i)) }
		require.NoError(t, os.WriteFile(name(0), content, 0o666))
		for i := 1; i < count; i++ {
			require.NoError(t, os.Link(name(0), name(i)))
		}
	}
	link("%d", part)
	if sidecar != nil {
		link(".%d.crc", sidecar)
	}
	return dir
}

func TestCloseDoesNotWaitForEveryHeader(t *testing.T) {
	const parts = 1000
	var x *Index
	var calls atomic.Int64
	ctx, cancel := context.WithCancel(t.Context())
	store := &hookedStore{storage.Local, func() error {
		if calls.Add(1) > 1 { // past the listing
			cancel()
			<-x.life.Done()
		}
		return nil
	}}
	x = openIndex(t, store, manyLinks(t, parts, archive.Format{}.Bytes(t, onePair), nil), Options{})
	_, err := x.Root().Current(ctx)
	require.ErrorIs(t, err, context.Canceled)
	require.NoError(t, x.Close())
	require.Less(t, int(calls.Load()), parts/2)
}

func TestDirectoriesOfLargeBlocksAreScannedOneByOne(t *testing.T) {
	const stored = 1 << 20
	atATime := func(x *Index) int { return int(scanBudget / x.gate.weigh(stored)) }
	for valueSize, want := range map[int]int{100: maxSmallScans, 20 << 20: 1} {
		pairs := []archive.Pair{{Key: "k", Value: strings.Repeat("v", valueSize)}}
		remote := &hookedStore{storage.Local, func() error { return nil }}
		x := openIndex(t, remote, archive.Format{}.Temp(t, pairs), Options{})
		require.Equal(t, 1, atATime(x), "before any block is known")
		_, err := x.Root().Current(t.Context())
		require.NoError(t, err)
		require.Equal(t, want, atATime(x))
	}
}

func TestOpenPartsAreChargedForTheirSidecars(t *testing.T) {
	part := archive.Format{}.Bytes(t, []archive.Pair{{Key: "k", Value: strings.Repeat("v", 8<<20)}})
	sidecar := []byte("crc\x00\x00\x00\x02\x00")
	for chunk := range slices.Chunk(part, 512) {
		sidecar = binary.BigEndian.AppendUint32(sidecar, crc32.ChecksumIEEE(chunk))
	}
	x := openIndex(t, storage.Local, manyLinks(t, 600, part, sidecar), Options{})
	l, err := x.Root().list(t.Context())
	require.NoError(t, err)
	for i := range l.parts {
		_, err := x.files.open(x.Root(), &l.parts[i])
		require.NoError(t, err)
	}
	require.LessOrEqual(t, len(x.files.files)*(64<<10), openPartsBudget) // each has read that much of its sidecar
}
