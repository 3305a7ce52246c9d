package sorter

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSortsLikeAStableSort(t *testing.T) {
	type pair struct{ key, value string }
	prefixes := []string{"", "a", "1234567", "\xff\xff\xff\xff\xff\xff\xff\xff", strings.Repeat("long/", 40)}
	for _, count := range []int{0, 1, 50, 30_000} {
		t.Run(fmt.Sprint(count), func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, uint64(count)))
			s := New()
			defer s.Close()
			s.batchSize, s.memoryBudget = 50_000, 200_000

			var want, got []pair
			for i := range count {
				key := prefixes[random.IntN(len(prefixes))]
				for range random.IntN(10) {
					key += []string{"\x00", "a", "\xff"}[random.IntN(3)]
				}
				want = append(want, pair{key, strconv.Itoa(i)})
				require.NoError(t, s.Add([]byte(key), []byte(strconv.Itoa(i))))
			}
			slices.SortStableFunc(want, func(a, b pair) int { return strings.Compare(a.key, b.key) })
			collect := func(key, value []byte) error {
				got = append(got, pair{string(key), string(value)})
				return nil
			}
			require.NoError(t, s.Each(collect))
			require.Equal(t, want, got)
			require.Equal(t, count == 30_000, s.spill != nil)

			ranges, err := s.Ranges()
			require.NoError(t, err)
			require.Equal(t, count == 30_000, len(ranges) > 10)
			got = nil
			for _, r := range ranges {
				before := len(got)
				require.NoError(t, r.Each(collect))
				require.True(t, before == 0 || before == len(got) || got[before-1].key < got[before].key, "a key is split")
			}
			require.Equal(t, want, got)
		})
	}
}

func TestEachStopsAtAnError(t *testing.T) {
	s := New()
	defer s.Close()
	require.NoError(t, s.Add([]byte("k"), nil))
	failure := errors.New("stop")
	require.ErrorIs(t, s.Each(func(_, _ []byte) error { return failure }), failure)
}

func TestALostRunFailsEveryLaterRead(t *testing.T) {
	s := New()
	defer s.Close()
	s.memoryBudget = 1
	require.NoError(t, s.Add([]byte("key"), nil))
	dir := filepath.Join(t.TempDir(), "missing")
	t.Setenv("TMPDIR", dir)
	_, err := s.Ranges()
	require.ErrorIs(t, err, fs.ErrNotExist)

	require.NoError(t, os.Mkdir(dir, 0o700))
	_, err = s.Ranges()
	require.ErrorIs(t, err, fs.ErrNotExist)
}
