package seqfile_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/internal/seqtest/archive"
	"seqfs/seqfile"
)

func noise(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}

// salvage returns every pair that a salvaging scan finds, and what it says is lost.
func salvage(t *testing.T, data []byte) (pairs []archive.Pair, losses []seqfile.Loss) {
	f, err := open(data)
	require.NoError(t, err)
	return salvageFile(t, f)
}

func salvageFile(t *testing.T, f *seqfile.File) (pairs []archive.Pair, losses []seqfile.Loss) {
	options := seqfile.ScanOptions{Salvage: func(l seqfile.Loss) { losses = append(losses, l) }}
	for block, err := range seqfile.Scan([]*seqfile.File{f}, options,
		func(b *seqfile.Block) (*seqfile.Block, error) { return b, nil }, nil) {
		require.NoError(t, err)
		again, err := f.ReadBlock(block.Extent)
		require.NoError(t, err, "an index must be able to read what was salvaged")
		for i := range again.Len() {
			pairs = append(pairs, pairOf(again.Record(i)))
		}
		again.Release()
	}
	return pairs, losses
}

// A landmark is an offset at which a file can end unnoticed, and the number of records before it.
type landmark struct{ offset, records int }

// landmarks walks an archive by the format's definition, sharing no code with the reader.
func landmarks(data []byte, header seqfile.Header) []landmark {
	at, records := int(header.Size), 0
	number := func(size int) (n int) {
		for _, b := range data[at : at+size] {
			n = n<<8 | int(b)
		}
		at += size
		return n
	}
	vint := func() int {
		if first := number(1); first < 0x80 {
			return first
		} else {
			return number(0x90 - first)
		}
	}
	marks := []landmark{{at, 0}}
	for at < len(data) {
		switch {
		case bytes.HasPrefix(data[at:], []byte{0xff, 0xff, 0xff, 0xff}):
			at += 20
		case header.Compression == seqfile.PerBlock:
			records += vint()
			for range 4 {
				size := vint()
				at += size
			}
		default:
			size := number(4)
			at, records = at+4+size, records+1
		}
		marks = append(marks, landmark{at, records})
	}
	return marks
}

func TestEveryCutGivesAPrefixAndAnError(t *testing.T) {
	want := numberedPairs(30)
	for _, compression := range archive.Compressions {
		data := archive.Format{Compression: compression, BlockSize: 200}.Bytes(t, want)
		f, err := open(data)
		require.NoError(t, err)
		marks := landmarks(data, f.Header)
		for cut := range len(data) {
			next, clean := slices.BinarySearchFunc(marks, cut, func(m landmark, cut int) int { return m.offset - cut })
			got, err := readAll(data[:cut])
			if clean {
				require.NoError(t, err)
				require.Equal(t, want[:marks[next].records], got)
				continue
			}
			damage, ok := errors.AsType[*seqfile.DamageError](err)
			require.True(t, ok, "%v cut at %d: %v", compression, cut, err)
			require.Equal(t, seqfile.CutShort, damage.Cause)
			require.Equal(t, want[:marks[max(next-1, 0)].records], got, "%v cut at %d", compression, cut)
		}
	}
}

func TestNoFlipInAChecksummedBlockGivesOtherBytes(t *testing.T) {
	want := numberedPairs(30)
	for _, codec := range []string{"gzip", "default"} {
		data := archive.Format{Compression: seqfile.PerBlock, Codec: codec, BlockSize: 300}.Bytes(t, want)
		f, err := open(data)
		require.NoError(t, err)
		for at := int(f.Header.Size); at < len(data); at++ {
			for _, mask := range []byte{0x01, 0x10, 0x80, 0xff} {
				data[at] ^= mask
				got, err := readAll(data)
				data[at] ^= mask
				require.Equal(t, want[:len(got)], got)
				if len(got) < len(want) || err != nil {
					require.ErrorIs(t, err, seqfile.ErrDamaged, "%s, byte %d, mask %#x", codec, at, mask)
				}
			}
		}
	}
}

func TestDamageNamesItsCause(t *testing.T) {
	pairs := numberedPairs(60)
	for _, compression := range archive.Compressions {
		format := archive.Format{Compression: compression, BlockSize: 300}
		data := format.Bytes(t, pairs)
		f, err := open(data)
		require.NoError(t, err)
		sync, err := f.NextSync(f.Header.Size + 1)
		require.NoError(t, err)
		patched := func(at int64, with ...byte) []byte {
			return slices.Concat(data[:at], with, data[int(at)+len(with):])
		}
		cases := map[seqfile.Cause]struct {
			data   []byte
			offset int64
		}{
			seqfile.Joined:      {slices.Concat(data, format.Bytes(t, pairs)), f.Size},
			seqfile.ZeroTail:    {slices.Concat(data, make([]byte, 4096)), f.Size},
			seqfile.WrongMarker: {patched(sync+9, ^data[sync+9]), sync},
			seqfile.BadLength:   {patched(sync+20, 0x7f, 0x8c, 0x7f, 0xff), sync + 20},
		}
		for cause, c := range cases {
			if compression == seqfile.PerBlock && cause == seqfile.BadLength {
				c.offset = sync
			}
			_, err := readAll(c.data)
			damage, ok := errors.AsType[*seqfile.DamageError](err)
			require.True(t, ok, "%v, %s: %v", compression, cause, err)
			require.Equal(t, cause, damage.Cause, "%v: %v", compression, err)
			require.Equal(t, c.offset, damage.Offset, "%v: %v", compression, err)
		}
	}
}

func TestALengthPrefixMustAgreeWithItsRecord(t *testing.T) {
	data := archive.Format{}.Bytes(t, []archive.Pair{{Key: "a", Value: "first"}, {Key: "b", Value: "second"}})
	data[bytes.Index(data, []byte("second"))-1] = 3
	got, err := readAll(data)
	require.Equal(t, []archive.Pair{{Key: "a", Value: "first"}}, got)
	require.ErrorIs(t, err, seqfile.ErrDamaged)
}

func TestSalvageKeepsAllButTheDamagedStretches(t *testing.T) {
	pairs := numberedPairs(200)
	for _, compression := range archive.Compressions {
		data := archive.Format{Compression: compression, BlockSize: 400}.Bytes(t, pairs)
		f, err := open(data)
		require.NoError(t, err)
		marks := landmarks(data, f.Header)
		isSync := func(m landmark) bool { return bytes.HasPrefix(data[m.offset:], []byte{0xff, 0xff, 0xff, 0xff}) }

		var want []archive.Pair
		var wantLost [][2]int64
		kept := 0
		for _, i := range []int{len(marks) / 4, 2 * len(marks) / 3} {
			for isSync(marks[i]) {
				i++
			}
			resume := marks[i+slices.IndexFunc(marks[i:], isSync)]
			copy(data[marks[i].offset+4:], "\x7fgarbage")
			start := marks[i].offset
			if compression == seqfile.PerBlock {
				start -= 20
			}
			want, kept = append(want, pairs[kept:marks[i].records]...), resume.records
			wantLost = append(wantLost, [2]int64{int64(start), int64(resume.offset)})
		}
		got, losses := salvage(t, data)
		require.Equal(t, append(want, pairs[kept:]...), got, compression)
		require.Len(t, losses, 2)
		for i, loss := range losses {
			require.Equal(t, wantLost[i], [2]int64{loss.Offset, loss.End})
		}
	}
}

func TestSalvageReadsOnIntoJoinedFiles(t *testing.T) {
	pairs := numberedPairs(90)
	for _, compression := range archive.Compressions {
		format := archive.Format{Compression: compression, BlockSize: 300}
		first, second, third := format.Bytes(t, pairs[:30]), format.Bytes(t, pairs[30:60]), format.Bytes(t, pairs[60:])
		header := int64(len(format.Bytes(t, nil)))
		got, losses := salvage(t, slices.Concat(first, second, third))
		require.Equal(t, pairs, got)
		require.Len(t, losses, 2)
		require.Equal(t, [2]int64{int64(len(first)), int64(len(first)) + header}, [2]int64{losses[0].Offset, losses[0].End})

		format.Binary = true
		unlike := slices.Concat(first, format.Bytes(t, pairs[30:]))
		got, losses = salvage(t, unlike)
		require.Equal(t, pairs[:30], got)
		require.EqualValues(t, len(unlike), losses[0].End)
	}
}

func TestAnUncheckedLengthCannotEmptyAValue(t *testing.T) {
	pairs := []archive.Pair{{Key: "a", Value: string(noise(1 << 16))}}
	data := archive.Format{Compression: seqfile.PerRecord, Binary: true}.Bytes(t, pairs)
	data[bytes.Index(data, []byte(pairs[0].Value[:8]))-3] ^= 1 // deflate stores noise as it is, and so its length too
	f, err := open(data)
	require.NoError(t, err)
	sizesOnly := seqfile.ScanOptions{SkipValues: func(*seqfile.File) bool { return true }}
	nothing := func(*seqfile.Block) (int, error) { return 0, nil }
	for _, err = range seqfile.Scan([]*seqfile.File{f}, sizesOnly, nothing, nil) {
	}
	require.ErrorIs(t, err, seqfile.ErrDamaged)
}

func TestSalvageKeepsTheRecordsBeforeABadValue(t *testing.T) {
	pairs := numberedPairs(10)
	data := archive.Format{Compression: seqfile.PerRecord}.Bytes(t, pairs)
	data[len(data)-1] ^= 1
	got, losses := salvage(t, data)
	require.Equal(t, pairs[:9], got)
	require.Len(t, losses, 1)
	require.Equal(t, seqfile.BadChecksum, losses[0].Cause)
}

// flakyReader fails one of its reads.
type flakyReader struct {
	io.ReaderAt
	reads  atomic.Int64
	failAt int64
	err    error
}

func (r *flakyReader) ReadAt(p []byte, offset int64) (int, error) {
	if r.reads.Add(1) == r.failAt {
		return len(p) / 2, r.err
	}
	return r.ReaderAt.ReadAt(p, offset)
}

func TestAFailureOfStorageIsNeverDamage(t *testing.T) {
	pairs := numberedPairs(40_000)
	pairs[20_000].Value = string(noise(9 << 20))
	for _, compression := range archive.Compressions {
		data := archive.Format{Compression: compression, Codec: "snappy"}.Bytes(t, pairs)
		failures := []error{errors.New("disk on fire"), io.ErrUnexpectedEOF, io.EOF}
		for failAt := int64(1); ; failAt += 1 + failAt/6 {
			r := &flakyReader{ReaderAt: bytes.NewReader(data), failAt: failAt, err: failures[failAt%3]}
			f, err := seqfile.NewFile("part", r, int64(len(data)))
			var got []archive.Pair
			if err == nil {
				got, err = drain(f.Records())
			}
			require.True(t, slices.Equal(pairs[:len(got)], got))
			if r.reads.Load() < failAt {
				require.NoError(t, err)
				require.Len(t, got, len(pairs))
				break
			}
			require.Error(t, err, "%v, read %d", compression, failAt)
			require.NotErrorIs(t, err, seqfile.ErrDamaged)
		}
	}
}

func addSeeds(f *testing.F, patterns ...string) {
	for _, pattern := range patterns {
		paths, err := filepath.Glob(filepath.Join(seqtest.Sample(f, "."), pattern))
		require.NoError(f, err)
		for _, path := range paths {
			data, err := os.ReadFile(path)
			require.NoError(f, err)
			f.Add(data)
		}
	}
}

func FuzzHeader(f *testing.F) {
	addSeeds(f, "legacy/*.seq", "writables/metadata.seq", "writables/empty-*.seq")
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := open(data)
		if err != nil {
			return
		}
		// A header is exactly as long as it says.
		alone, err := open(data[:file.Header.Size])
		require.NoError(t, err)
		require.Equal(t, file.Header, alone.Header)
		_, err = open(data[:file.Header.Size-1])
		require.ErrorIs(t, err, seqfile.ErrDamaged)
	})
}

func FuzzRecords(f *testing.F) {
	addSeeds(f, "legacy/*.seq", "writables/sync-*.seq", "writables/appended-*.seq", "writables/map.seq",
		"codecs/null-*.seq")
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := open(data)
		if err != nil {
			return
		}
		strict, err := drain(file.Records())
		salvaged, losses := salvage(t, data)
		require.True(t, slices.Equal(strict, salvaged[:len(strict)]))
		require.Equal(t, err != nil, len(losses) > 0)
		if err != nil {
			require.ErrorIs(t, err, seqfile.ErrDamaged)
		}
	})
}
