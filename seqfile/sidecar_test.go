package seqfile_test

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/internal/seqtest/archive"
	"seqfs/seqfile"
	"seqfs/seqfile/sidecar"
)

type countingReader struct {
	io.ReaderAt
	reads, bytes atomic.Int64
}

func (r *countingReader) ReadAt(p []byte, offset int64) (int, error) {
	r.reads.Add(1)
	r.bytes.Add(int64(len(p)))
	return r.ReaderAt.ReadAt(p, offset)
}

func bytesOf(data []byte) sidecar.Bytes {
	return sidecar.Bytes{ReaderAt: &countingReader{ReaderAt: bytes.NewReader(data)}, Size: int64(len(data))}
}

func readChecked(data, sums []byte, options sidecar.Options) ([]archive.Pair, error) {
	f, err := seqfile.NewCheckedFile("part", bytesOf(data), bytesOf(sums), seqfile.CheckOptions{Options: options})
	if err != nil {
		return []archive.Pair{}, err
	}
	return drain(f.Records())
}

func TestOpenChecksTheSidecar(t *testing.T) {
	f, err := seqfile.Open(seqtest.Sample(t, "faults/sidecar/accounts.seq"))
	require.NoError(t, err)
	defer f.Close()
	got, err := drain(f.Records())
	require.ErrorIs(t, err, seqfile.ErrDamaged)
	require.NotEmpty(t, got)
	for _, pair := range got {
		require.Equal(t, "1000", pair.Value)
	}
}

func TestEveryFlipBesideASidecarGivesTheRecordsBeforeItsChunk(t *testing.T) {
	want := numberedPairs(100)
	for _, compression := range archive.Compressions {
		data := archive.Format{Compression: compression, Codec: "snappy", BlockSize: 300}.Bytes(t, want)
		sums := archive.Sidecar(data)
		f, err := open(data)
		require.NoError(t, err)
		marks := landmarks(data, f.Header)
		for at := range data {
			data[at] ^= 1
			got, err := readChecked(data, sums, sidecar.Options{})
			data[at] ^= 1
			damage, ok := errors.AsType[*seqfile.DamageError](err)
			require.True(t, ok, "%v, byte %d: %v", compression, at, err)
			require.Equal(t, seqfile.BadSidecar, damage.Cause)
			next := slices.IndexFunc(marks, func(m landmark) bool { return m.offset > at/512*512 })
			require.Equal(t, want[:marks[max(next-1, 0)].records], got, "%v, byte %d", compression, at)
		}
	}
}

func TestSalvageLosesOnlyWhatABadChunkTouches(t *testing.T) {
	pairs := numberedPairs(1000)
	for _, compression := range archive.Compressions {
		format := archive.Format{Compression: compression, Codec: "snappy"}
		if compression == seqfile.PerBlock {
			format.BlockSize = 300
		}
		data := format.Bytes(t, pairs)
		sums := archive.Sidecar(data)
		plain, err := open(data)
		require.NoError(t, err)
		marks := landmarks(data, plain.Header)
		for _, victim := range []int{2, len(marks) / 2, len(marks) - 1} {
			at := marks[victim].offset - 1 // no length is there
			start, end := at/512*512, min(at/512*512+512, len(data))
			before := max(0, slices.IndexFunc(marks, func(m landmark) bool { return m.offset > start })-1)
			after := slices.IndexFunc(marks, func(m landmark) bool {
				return m.offset >= end && (compression != seqfile.PerBlock || m.offset == len(data) || data[m.offset] == 0xff)
			})
			data[at] ^= 1
			f, err := seqfile.NewCheckedFile("part", bytesOf(data), bytesOf(sums), seqfile.CheckOptions{TrustHeader: true})
			require.NoError(t, err)
			got, losses := salvageFile(t, f)
			data[at] ^= 1
			require.Equal(t, slices.Concat(pairs[:marks[before].records], pairs[marks[after].records:]), got, compression)
			require.Len(t, losses, 1)
		}
	}
}

func TestNoFlipMakesSalvageInventARecord(t *testing.T) {
	pairs := numberedPairs(150)
	data := archive.Format{BlockSize: 1500}.Bytes(t, pairs)
	sums := archive.Sidecar(data)
	for at := 512; at < 1536; at++ {
		data[at] ^= 1 << (at % 8)
		f, err := seqfile.NewCheckedFile("part", bytesOf(data), bytesOf(sums), seqfile.CheckOptions{})
		require.NoError(t, err)
		got, losses := salvageFile(t, f)
		data[at] ^= 1 << (at % 8)
		require.Subset(t, pairs, got)
		require.Len(t, losses, 1)
	}
}

func TestABadChunkInALargeValue(t *testing.T) {
	pairs := []archive.Pair{{Key: "a", Value: "1"}, {Key: "b", Value: string(noise(9 << 20))}}
	data := archive.Format{}.Bytes(t, pairs)
	sums := archive.Sidecar(data)
	got, err := readChecked(data, sums, sidecar.Options{})
	require.NoError(t, err)
	require.True(t, slices.Equal(pairs, got))

	data[len(data)-1000] ^= 1
	got, err = readChecked(data, sums, sidecar.Options{})
	require.ErrorIs(t, err, seqfile.ErrDamaged)
	require.Equal(t, pairs[:1], got)
}

func TestASidecarOfAnotherLength(t *testing.T) {
	pairs := numberedPairs(200)
	data := archive.Format{}.Bytes(t, pairs)
	grown := sidecar.Options{HasGrown: func() bool { return true }}
	for name, sums := range map[string][]byte{
		"lagging":     archive.Sidecar(data[:1024]),
		"appended to": archive.Sidecar(data[:1000]),
		"ahead":       archive.Sidecar(slices.Concat(data, data)),
	} {
		_, err := readChecked(data, sums, sidecar.Options{})
		require.ErrorIs(t, err, seqfile.ErrDamaged, name)
		for _, options := range []sidecar.Options{{Unfinished: true}, grown} {
			got, err := readChecked(data, sums, options)
			require.NoError(t, err, name)
			require.Equal(t, pairs, got, name)

			rotten := bytes.Replace(data, []byte(pairs[5].Value), bytes.ToUpper([]byte(pairs[5].Value)), 1)
			_, err = readChecked(rotten, sums, options)
			require.ErrorIs(t, err, seqfile.ErrDamaged, name)
		}
	}

	begun, err := seqfile.NewCheckedFile("part", bytesOf(data[:200]), bytesOf(archive.Sidecar(data)),
		seqfile.CheckOptions{Options: sidecar.Options{Unfinished: true}})
	require.NoError(t, err)
	require.NoError(t, begun.Warning, "Hadoop closes a sidecar before its file")

	f, err := seqfile.NewCheckedFile("part", bytesOf(data), bytesOf(archive.Sidecar(noise(2000))), seqfile.CheckOptions{})
	require.NoError(t, err)
	require.ErrorIs(t, f.Warning, sidecar.ErrStale)
	_, err = readChecked(data, archive.Sidecar(noise(len(data))), sidecar.Options{Unfinished: true})
	require.ErrorIs(t, err, seqfile.ErrDamaged, "a sidecar of the right length is never stale")
}

func TestCheckingCostsFewReads(t *testing.T) {
	stored := archive.Format{}.Bytes(t, numberedPairs(500_000))
	data, sums := bytesOf(stored), bytesOf(archive.Sidecar(stored))
	f, err := seqfile.NewCheckedFile("part", data, sums, seqfile.CheckOptions{})
	require.NoError(t, err)
	for _, err := range f.Records() {
		require.NoError(t, err)
	}
	require.Less(t, data.ReaderAt.(*countingReader).bytes.Load(), data.Size+8<<10)
	require.LessOrEqual(t, data.ReaderAt.(*countingReader).reads.Load(), data.Size>>20+5)
	require.LessOrEqual(t, sums.ReaderAt.(*countingReader).reads.Load(), data.Size>>23+1)
}

func TestABlockOfNullRecordsTakesNoSpace(t *testing.T) {
	t.Setenv("TMPDIR", "/nonexistent")
	data := archive.NullBlocks(t, 3, seqfile.MaxBlockRecords)
	f, err := open(data)
	require.NoError(t, err)
	records := 0
	count := func(b *seqfile.Block) (int, error) { return b.Len() - len(b.Key(b.Len()-1)), nil }
	for n, err := range seqfile.Scan([]*seqfile.File{f}, seqfile.ScanOptions{}, count, nil) {
		require.NoError(t, err)
		records += n
	}
	require.Equal(t, 3*seqfile.MaxBlockRecords, records)
}
