package codec

import (
	"bytes"
	"encoding/binary"
	"math"
	"runtime"
	"slices"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// lzoHello is an LZO1X block: a run of five literals and the end mark.
const lzoHello = "\x16hello\x11\x00\x00"

func frame(plainSize int, chunks ...[]byte) []byte {
	b := binary.BigEndian.AppendUint32(nil, uint32(plainSize))
	for _, chunk := range chunks {
		b = append(binary.BigEndian.AppendUint32(b, uint32(len(chunk))), chunk...)
	}
	return b
}

// block compresses with the libraries alone.
func block(t *testing.T, c *Codec, plain []byte) []byte {
	if c.Name == "snappy" {
		return snappy.Encode(nil, plain)
	}
	stored := make([]byte, lz4.CompressBlockBound(len(plain)))
	n, err := lz4.CompressBlock(plain, stored, nil)
	require.NoError(t, err)
	return stored[:n]
}

func TestFrameOfSeveralChunks(t *testing.T) {
	eachCodec(t, framed, func(t *testing.T, c *Codec) {
		plain := logLines(3 << 20) // the last chunk is far larger than Hadoop's default buffer
		stored := slices.Concat(
			frame(4, block(t, c, plain[:4])),
			frame(len(plain)-4, block(t, c, plain[4:1000]), block(t, c, plain[1000:200_000]), block(t, c, plain[200_000:])),
			frame(0))
		requireDecodes(t, c, stored, plain)
	})
	requireDecodes(t, named("lzo"), frame(10, []byte(lzoHello), []byte(lzoHello)), []byte("hellohello"))
}

func TestGreatestExpansion(t *testing.T) {
	eachCodec(t, framed, func(t *testing.T, c *Codec) {
		zeros := make([]byte, 8<<20)
		requireDecodes(t, c, frame(len(zeros), block(t, c, zeros)), zeros)
	})
}

func TestBadFramesFailWithoutAllocating(t *testing.T) {
	eachCodec(t, framed, func(t *testing.T, c *Codec) {
		hello := block(t, c, []byte("hello"))
		for name, stored := range map[string][]byte{
			"chunk larger than its frame": frame(4, hello),
			"frame larger than its chunk": frame(math.MaxInt32, hello),
			"negative plain size":         frame(-5, hello),
			"negative stored size":        slices.Concat(frame(5), frame(-1), hello),
			"stored size over the limit":  slices.Concat(frame(5), frame(math.MaxInt32), hello),
			"stored size past the end":    slices.Concat(frame(5), frame(maxChunk), hello),
			"wild size inside the chunk":  frame(math.MaxInt32, []byte("\xff\xff\xff\xff\x03junk")),
			"empty chunk":                 frame(5, nil),
		} {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := decode(c, stored)
			runtime.ReadMemStats(&after)
			assert.Error(t, err, name)
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20), name)
		}
	})
}

func TestWrittenChunksFitHadoopsBuffers(t *testing.T) {
	eachCodec(t, framed, func(t *testing.T, c *Codec) {
		plain := slices.Concat(noise(2*218_422), logLines(218_422))
		var got []byte
		for stored := encode(t, c, plain); len(stored) > 0; {
			plainSize, storedSize := binary.BigEndian.Uint32(stored), binary.BigEndian.Uint32(stored[4:])
			require.NotZero(t, plainSize, "Hadoop stops at an empty frame")
			require.LessOrEqual(t, plainSize, uint32(218_422))
			require.LessOrEqual(t, storedSize, uint32(262_144))

			chunk, expanded := stored[8:8+storedSize], make([]byte, plainSize)
			var err error
			if c.Name == "snappy" {
				expanded, err = snappy.DecodeStrict(expanded, chunk)
			} else {
				_, err = lz4.UncompressBlock(chunk, expanded)
			}
			require.NoError(t, err)
			got, stored = append(got, expanded...), stored[8+storedSize:]
		}
		assert.True(t, bytes.Equal(plain, got))
	})
}
