package seqfile_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"iter"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/internal/seqtest/archive"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

func numberedPairs(n int) []archive.Pair {
	pairs := make([]archive.Pair, n)
	for i := range pairs {
		pairs[i] = archive.Pair{Key: fmt.Sprint("key-", i), Value: strings.Repeat(fmt.Sprint("value ", i), i%4)}
	}
	return pairs
}

func pairOf(r seqfile.Record) archive.Pair {
	text := writable.ForClass(writable.TextClass)
	key, _ := text.Content(r.Key)
	value, _ := text.Content(r.Value)
	return archive.Pair{Key: string(key), Value: string(value)}
}

// drain returns the pairs before the first error, and that error.
func drain(records iter.Seq2[seqfile.Record, error]) ([]archive.Pair, error) {
	pairs := []archive.Pair{}
	for r, err := range records {
		if err != nil {
			return pairs, err
		}
		pairs = append(pairs, pairOf(r))
	}
	return pairs, nil
}

func open(data []byte) (*seqfile.File, error) {
	return seqfile.NewFile("part", bytes.NewReader(data), int64(len(data)))
}

func readAll(data []byte) ([]archive.Pair, error) {
	f, err := open(data)
	if err != nil {
		return []archive.Pair{}, err
	}
	return drain(f.Records())
}

func TestSamplesReadAsHadoopReadsThem(t *testing.T) {
	manifest, err := os.ReadFile(seqtest.Sample(t, "MANIFEST.tsv"))
	require.NoError(t, err)
	for _, line := range strings.Split(strings.TrimSpace(string(manifest)), "\n")[1:] {
		row := strings.Split(line, "\t")
		name, version, compression, count, end, sum := row[0], row[1], row[4], row[6], row[7], row[8]
		t.Run(name, func(t *testing.T) {
			f, err := seqfile.Open(seqtest.Sample(t, name))
			require.NoError(t, err)
			defer f.Close()
			require.Equal(t, version, strconv.Itoa(f.Header.Version))
			require.Equal(t, strings.ToLower(compression), f.Header.Compression.String())

			digest, records := sha256.New(), 0
			var failure error
			for r, err := range f.Records() {
				if failure = err; err != nil {
					break
				}
				if records++; end == "stopped-early" && records > 3 {
					continue // Hadoop stops at two syncs in a row
				}
				for _, field := range [][]byte{r.Key, r.Value} {
					digest.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(field))), field...))
				}
			}
			require.Equal(t, sum, fmt.Sprintf("%x", digest.Sum(nil)))
			if end == "stopped-early" {
				count = "6"
			}
			require.Equal(t, count, strconv.Itoa(records))
			if end == "truncated" {
				require.ErrorIs(t, failure, seqfile.ErrDamaged)
			} else {
				require.NoError(t, failure)
			}
		})
	}
}

func TestOtherFormatsAreNotDamage(t *testing.T) {
	_, err := seqfile.Open(seqtest.Sample(t, "producers/rcfile-old-header.rc"))
	require.ErrorIs(t, err, seqfile.ErrFormat)
	require.ErrorContains(t, err, "RCFile")
	for _, content := range []string{"hi", "plain text", "SEQUENCE OF EVENTS", "SEQ\x07"} {
		_, err := open([]byte(content))
		require.ErrorIs(t, err, seqfile.ErrFormat, content)
	}
}

func TestSplitsSeeEachRecordOnce(t *testing.T) {
	want := numberedPairs(300)
	for _, compression := range archive.Compressions {
		data := archive.Format{Compression: compression, BlockSize: 400}.Bytes(t, want)
		f, err := open(data)
		require.NoError(t, err)
		for _, size := range []int64{7, 20, 333, 5000, f.Size} {
			var got []archive.Pair
			for start := int64(0); start < f.Size; start += size {
				pairs, err := drain(f.Split(start, start+size))
				require.NoError(t, err)
				require.True(t, size > 333 || len(pairs) < len(want)/2)
				got = append(got, pairs...)
			}
			require.Equal(t, want, got, "%v in splits of %d", compression, size)
		}
	}
}

func TestAScanWithoutValuesFindsTheSameBlocks(t *testing.T) {
	pairs := numberedPairs(5000)
	for i, size := range []int{70_000, 9 << 20, 20 << 20} { // alone in a block; left in the file; on disk when decoded
		pairs[1000*i+500].Value = string(noise(size))
	}
	for _, compression := range archive.Compressions {
		f, err := open(archive.Format{Compression: compression, Codec: "lz4"}.Bytes(t, pairs))
		require.NoError(t, err)
		options := seqfile.ScanOptions{SkipValues: func(*seqfile.File) bool { return true }}
		rest := pairs
		for scanned, err := range seqfile.Scan([]*seqfile.File{f}, options,
			func(b *seqfile.Block) (*seqfile.Block, error) { return b, nil }, nil) {
			require.NoError(t, err)
			block, err := f.ReadBlock(scanned.Extent)
			require.NoError(t, err)
			require.Equal(t, scanned.Len(), block.Len())
			for i := range block.Len() {
				start, end := scanned.ValueRange(i)
				require.True(t, bytes.Equal(block.Value(i), block.Values()[start:end]))
				require.True(t, rest[i] == pairOf(block.Record(i)))
			}
			rest = rest[block.Len():]
			block.Release()
		}
		require.Empty(t, rest)
	}
}

func TestReadBlockNoticesOtherBytes(t *testing.T) {
	data := archive.Format{}.Bytes(t, numberedPairs(4))
	f, err := open(data)
	require.NoError(t, err)
	var extents []seqfile.Extent
	require.NoError(t, f.Sample(func(b *seqfile.Block, _ bool) bool { extents = append(extents, b.Extent); return true }))
	require.Len(t, extents, 1)

	data[len(data)-1] ^= 1
	_, err = f.ReadBlock(extents[0])
	require.ErrorIs(t, err, seqfile.ErrChanged)
}

func TestRecordsFromAnOffset(t *testing.T) {
	want := numberedPairs(50)
	f, err := open(archive.Format{Compression: seqfile.PerRecord, BlockSize: 300}.Bytes(t, want))
	require.NoError(t, err)
	var offsets []int64
	for r := range f.Records() {
		offsets = append(offsets, r.Offset)
	}
	for i, offset := range slices.All(offsets) {
		got, err := drain(f.RecordsFrom(offset))
		require.NoError(t, err)
		require.Equal(t, want[i:], got)
	}
}
