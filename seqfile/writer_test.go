package seqfile_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/internal/scratch"
	"seqfs/internal/seqtest"
	"seqfs/seqfile"
	"seqfs/seqfile/codec"
	"seqfs/seqfile/writable"
)

var everyCompression = []seqfile.Compression{seqfile.None, seqfile.PerRecord, seqfile.PerBlock}

// serializedPair is a record's key and value.
type serializedPair [2]string

func textToBytesHeader(compression seqfile.Compression) seqfile.Header {
	return seqfile.Header{KeyClass: writable.TextClass, ValueClass: writable.BytesClass, Compression: compression}
}

func randomPairs(valueSizes ...int) (pairs []serializedPair) {
	random := rand.NewChaCha8([32]byte{})
	for i, size := range valueSizes {
		value := make([]byte, size)
		_, _ = random.Read(value[:size/2]) // the rest compresses
		key := writable.AppendText(nil, fmt.Append(nil, "key ", i))
		pairs = append(pairs, serializedPair{string(key), string(writable.AppendBytes(nil, value))})
	}
	return pairs
}

func writePairs(t *testing.T, header seqfile.Header, pairs []serializedPair, options ...seqfile.WriterOption) []byte {
	t.Helper()
	var out bytes.Buffer
	w, err := seqfile.NewWriter(&out, header, options...)
	require.NoError(t, err)
	for i, pair := range pairs {
		if i%2 == 0 {
			require.NoError(t, w.Append([]byte(pair[0]), []byte(pair[1])))
		} else {
			require.NoError(t, w.AppendFrom([]byte(pair[0]), strings.NewReader(pair[1]), int64(len(pair[1]))))
		}
	}
	require.NoError(t, w.Close())
	require.EqualValues(t, out.Len(), w.Size())
	return out.Bytes()
}

func openWritten(t *testing.T, archive []byte) *seqfile.File {
	t.Helper()
	file, err := seqfile.NewFile("written", bytes.NewReader(archive), int64(len(archive)))
	require.NoError(t, err)
	return file
}

func collectPairs(t *testing.T, records func(func(seqfile.Record, error) bool)) (pairs []serializedPair) {
	t.Helper()
	for record, err := range records {
		require.NoError(t, err)
		pairs = append(pairs, serializedPair{string(record.Key), string(record.Value)})
	}
	return pairs
}

func TestWriterReproducesHadoopsBytes(t *testing.T) {
	for _, name := range []string{
		"writables/text.seq", "writables/metadata.seq", "writables/null.seq", "custom/donations.seq",
		"writables/empty-none.seq", "writables/empty-record.seq", "writables/empty-block.seq",
	} {
		hadoops, err := os.ReadFile(seqtest.Sample(t, name))
		require.NoError(t, err)
		file := openWritten(t, hadoops)
		if file.Header.Compression != seqfile.None { // two deflaters need not agree, so compare the header alone
			hadoops = hadoops[:file.Header.Size]
			file = openWritten(t, hadoops)
		}
		require.Equal(t, hadoops, writePairs(t, file.Header, collectPairs(t, file.Records())), name)
	}
}

func TestWriterKeepsRecordsUnderEveryCodec(t *testing.T) {
	pairs := randomPairs(0, 1, 127, 128, 30_000, 30_000, 30_000, 600_000, 5, 0)
	for _, name := range []string{"default", "gzip", "bzip2", "snappy", "lz4", "zstd"} {
		for _, compression := range everyCompression {
			t.Run(name+"/"+compression.String(), func(t *testing.T) {
				c, err := codec.ForName(name)
				require.NoError(t, err)
				header := textToBytesHeader(compression)
				header.Codec = c.Class
				file := openWritten(t, writePairs(t, header, pairs))
				require.Equal(t, compression, file.Header.Compression)
				require.Equal(t, pairs, collectPairs(t, file.Records()))
			})
		}
	}
}

func TestWriterTakesValuesTooLargeForTheHeap(t *testing.T) {
	pairs := randomPairs(10, 2*scratch.HeapLimit+1, 10)
	for _, compression := range everyCompression {
		got := collectPairs(t, openWritten(t, writePairs(t, textToBytesHeader(compression), pairs)).Records())
		require.Len(t, got, len(pairs))
		require.True(t, [3]serializedPair(pairs) == [3]serializedPair(got), compression)
	}
}

func TestWrittenArchivesSplitAndSeek(t *testing.T) {
	sizes := make([]int, 2000)
	for i := range sizes {
		sizes[i] = i % 90
	}
	pairs := randomPairs(sizes...)
	for _, compression := range everyCompression {
		firstKeys := map[int64]string{}
		file := openWritten(t, writePairs(t, textToBytesHeader(compression), pairs, seqfile.WithBlockSize(1000),
			seqfile.OnBlock(func(key []byte, offset int64) error { firstKeys[offset] = string(key); return nil })))

		var joined []serializedPair
		for start := int64(0); start < file.Size; start += 3000 {
			split := collectPairs(t, file.Split(start, start+3000))
			require.Less(t, len(split), len(pairs)/5)
			joined = append(joined, split...)
		}
		require.Equal(t, pairs, joined)

		require.Greater(t, len(firstKeys), 100)
		for offset, key := range firstKeys {
			require.Equal(t, key, collectPairs(t, file.RecordsFrom(offset))[0][0])
		}
	}
}

func TestWriterDrawsANewMarker(t *testing.T) {
	header := textToBytesHeader(seqfile.None)
	require.NotEqual(t, writePairs(t, header, nil), writePairs(t, header, nil))
}

func TestWriterRefusesBadHeaders(t *testing.T) {
	for message, change := range map[string]func(*seqfile.Header){
		"needs a key class":   func(h *seqfile.Header) { h.KeyClass = "" },
		"unsupported codec":   func(h *seqfile.Header) { h.Codec = "com.example.Codec" },
		"cannot write":        func(h *seqfile.Header) { h.Codec = "com.hadoop.compression.lzo.LzoCodec" },
		"unknown compression": func(h *seqfile.Header) { h.Compression = 3 },
		"the header would take": func(h *seqfile.Header) {
			h.Metadata = map[string]string{"big": strings.Repeat("x", seqfile.MaxHeaderSize)}
		},
	} {
		header := textToBytesHeader(seqfile.PerBlock)
		change(&header)
		_, err := seqfile.NewWriter(io.Discard, header)
		require.ErrorContains(t, err, message)
	}
	for _, size := range []int{0, 1 << 30} {
		_, err := seqfile.NewWriter(io.Discard, textToBytesHeader(seqfile.PerBlock), seqfile.WithBlockSize(size))
		require.ErrorContains(t, err, "block size")
	}
}

func TestWriterRefusesBadRecordsAndGoesOn(t *testing.T) {
	good := randomPairs(3)
	key, value := []byte(good[0][0]), []byte(good[0][1])
	var out bytes.Buffer
	w, err := seqfile.NewWriter(&out, textToBytesHeader(seqfile.PerBlock))
	require.NoError(t, err)

	require.ErrorIs(t, w.Append(writable.AppendText(nil, make([]byte, seqfile.MaxKeySize)), value), seqfile.ErrTooLarge)
	require.ErrorIs(t, w.AppendFrom(key, nil, math.MaxInt32), seqfile.ErrTooLarge)
	require.ErrorContains(t, w.Append([]byte("no prefix"), value), "malformed key")
	require.ErrorContains(t, w.Append(key, []byte("no prefix")), "malformed value")
	require.NoError(t, w.Append(key, value))
	require.NoError(t, w.Close())
	require.NoError(t, w.Close())
	require.ErrorContains(t, w.Append(key, value), "closed")
	require.Equal(t, good, collectPairs(t, openWritten(t, out.Bytes()).Records()))
}

func TestWriterFailsWithAShortValue(t *testing.T) {
	w, err := seqfile.NewWriter(io.Discard, textToBytesHeader(seqfile.PerBlock))
	require.NoError(t, err)
	require.ErrorIs(t, w.AppendFrom([]byte{0}, strings.NewReader(""), 10), io.ErrUnexpectedEOF)
	require.ErrorIs(t, w.Close(), io.ErrUnexpectedEOF)
}

var errOutputFull = errors.New("full")

type boundedOutput struct{ room int }

func (o *boundedOutput) Write(p []byte) (int, error) {
	if o.room -= len(p); o.room < 0 {
		return 0, errOutputFull
	}
	return len(p), nil
}

func TestWriterReportsEveryFailedWrite(t *testing.T) {
	pair := randomPairs(20_000)[0]
	for _, compression := range everyCompression {
		for _, records := range []int{0, 1, 1000} {
			w, err := seqfile.NewWriter(&boundedOutput{room: 10 + 300*records}, textToBytesHeader(compression))
			require.NoError(t, err)
			for i := 0; i < records && err == nil; i++ {
				err = w.Append([]byte(pair[0]), []byte(pair[1]))
			}
			require.ErrorIs(t, w.Close(), errOutputFull)
		}
	}
}
