package segment

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/index/layout"
	"seqfs/internal/seqtest/archive"
	"seqfs/seqfile"
)

func scan(t *testing.T, pairs []archive.Pair) *Segment {
	data := archive.Format{}.Bytes(t, pairs)
	f, err := seqfile.NewFile("part", bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	rules, err := layout.Compile(layout.Options{Kind: layout.Lines})
	require.NoError(t, err)
	l, err := rules.Layout(rules.SpecFor(&f.Header))
	require.NoError(t, err)
	b := NewBuilder(1)
	defer b.Release()
	for p, err := range seqfile.Scan([]*seqfile.File{f}, seqfile.ScanOptions{}, l.Place, nil) {
		require.NoError(t, err)
		_, err = b.Add(seqfile.Extent{}, 0, layout.Lines, p)
		require.NoError(t, err)
	}
	var file bytes.Buffer
	summary, err := b.Write(&file)
	require.NoError(t, err)
	require.EqualValues(t, file.Len(), summary.Size())
	return Open(summary, func(offset, size int64) (*io.SectionReader, error) {
		return io.NewSectionReader(bytes.NewReader(file.Bytes()), offset, size), nil
	})
}

func TestTheExampleByHand(t *testing.T) {
	s := scan(t, []archive.Pair{
		{Key: "b.log\t7", Value: "one"}, {Key: "d/a.log\t75", Value: "two"}, {Key: "b.log\t7", Value: "three"},
	})
	const flags = byte(jumps | relabeled)
	for section, want := range map[int][]byte{
		outlineSection: []byte("\x00\x00\x05b.log\x00\x06" + "\x01\x01\x07d/a.log\x06\x07" + "\x00\x0d\x08"),
		lineSection:    {flags, 0, 0, 0, 6, 2, flags, 0, 1, 6, 7, 3, flags, 0, 0, 13, 8, 2},
		fixedSections:  {0, 1, '7', 2, 2, 0, 2, 1, 1, '5', 1, 1},
	} {
		require.Equal(t, want, s.section(section).Bytes(0, int(s.section(section).Size())), section)
	}
}

// So many records take several ranges of the sorter.
func TestManyValuesAreFoundAndAbsentOnesFiltered(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var pairs []archive.Pair
	counts := map[string]int64{}
	for i := range 500_000 {
		key := strconv.Itoa(random.IntN(1 << random.IntN(22)))
		pairs = append(pairs, archive.Pair{Key: fmt.Sprintf("%d.log\t%s", i/100, key), Value: "v"})
		counts[key]++
	}
	s := scan(t, pairs)
	c := s.Values(0)
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		found := int64(0)
		require.NoError(t, s.Select(Query{Terms: []Term{{0, name}}}, func(*Line) error { found++; return nil }))
		if !c.Next() || string(c.Name) != name || c.Count(nil) != counts[name] || found != counts[name] {
			t.Fatalf("%s has %d events; found %d, and the cursor is at %s", name, counts[name], found, c.Name)
		}
	}
	require.False(t, c.Next())

	passed := 0
	for i := range 100_000 {
		if s.mayHave(Term{0, strconv.Itoa(1<<22 + i)}) {
			passed++
		}
	}
	require.Less(t, passed, 1000)
}
