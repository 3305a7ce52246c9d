package codec

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	checksummed = []string{"default", "deflate", "gzip", "bzip2", "zstd"}
	framed      = []string{"snappy", "lz4"}
	writable    = slices.Concat(checksummed, framed)
)

func named(name string) *Codec {
	return codecs[slices.IndexFunc(codecs, func(c *Codec) bool { return c.Name == name })]
}

func eachCodec(t *testing.T, names []string, test func(t *testing.T, c *Codec)) {
	for _, name := range names {
		t.Run(name, func(t *testing.T) { test(t, named(name)) })
	}
}

func logLines(size int) []byte {
	random := rand.New(rand.NewPCG(1, uint64(size)))
	var text []byte
	for len(text) < size {
		text = fmt.Appendf(text, "GET /item/%d took %d ms\n", random.IntN(5000), random.IntN(300))
	}
	return text[:size]
}

func noise(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}

func encode(t testing.TB, c *Codec, pieces ...[]byte) []byte {
	t.Helper()
	var stored bytes.Buffer
	w := c.NewWriter(&stored)
	for _, piece := range pieces {
		_, err := w.Write(piece)
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return stored.Bytes()
}

func decode(c *Codec, stored []byte) ([]byte, error) {
	r := c.NewReader(bytes.NewReader(stored))
	defer r.Close()
	return io.ReadAll(r)
}

func requireDecodes(t *testing.T, c *Codec, stored, want []byte) {
	t.Helper()
	got, err := decode(c, stored)
	require.NoError(t, err)
	require.True(t, bytes.Equal(want, got), "got %d bytes, want %d", len(got), len(want))
}

func TestLookup(t *testing.T) {
	for class, name := range map[string]string{
		"org.apache.hadoop.io.compress.DefaultCodec": "default",
		"org.apache.hadoop.io.compress.LzoCodec":     "lzo",
		"com.hadoop.compression.lzo.LzoCodec":        "lzo",
	} {
		c, err := ForClass(class)
		require.NoError(t, err)
		assert.Equal(t, name, c.Name)
	}
	_, err := ForClass("com.hadoop.compression.lzo.LzopCodec\n")
	assert.ErrorContains(t, err, `"com.hadoop.compression.lzo.LzopCodec\n"`)

	c, err := ForName("zstd")
	require.NoError(t, err)
	assert.Equal(t, "org.apache.hadoop.io.compress.ZStandardCodec", c.Class)
	_, err = ForName("lzo")
	assert.ErrorContains(t, err, "default, deflate, gzip, bzip2, snappy, lz4, zstd")
}

func TestRoundTrip(t *testing.T) {
	eachCodec(t, writable, func(t *testing.T, c *Codec) {
		for _, plain := range [][]byte{nil, {7}, logLines(writtenChunk), noise(writtenChunk + 1), logLines(1 << 20)} {
			half := len(plain) / 2
			stored := encode(t, c, plain[:half], nil, plain[half:])
			requireDecodes(t, c, stored, plain)

			r := c.NewReader(bufio.NewReader(bytes.NewReader(stored)))
			whole := make([]byte, len(plain)+1)
			n, err := r.Read(whole)
			require.Equal(t, io.EOF, err, "one large Read takes the whole stream")
			require.True(t, bytes.Equal(plain, whole[:n]))
			require.NoError(t, r.Close())
		}
	})
}

func TestReaderContract(t *testing.T) {
	eachCodec(t, writable, func(t *testing.T, c *Codec) {
		plain := logLines(3000)
		r := c.NewReader(bytes.NewReader(encode(t, c, plain)))
		require.NoError(t, iotest.TestReader(r, plain))
		require.NoError(t, r.Close())
	})
}

func TestStandardLibraryReadsWhatWeWrite(t *testing.T) {
	for name, open := range map[string]func(io.Reader) (io.Reader, error){
		"default": func(r io.Reader) (io.Reader, error) { return zlib.NewReader(r) },
		"gzip":    func(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) },
		"bzip2":   func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil },
	} {
		for _, plain := range [][]byte{{}, logLines(100_000)} {
			r, err := open(bytes.NewReader(encode(t, named(name), plain)))
			require.NoError(t, err, name)
			got, err := io.ReadAll(r)
			require.NoError(t, err, name)
			assert.True(t, bytes.Equal(plain, got), name)
		}
	}
}

func TestEmptyStreamsAreHadoops(t *testing.T) {
	for name, want := range map[string]string{
		"default": "\x78\x5e\x03\x00\x00\x00\x00\x01", // the second byte tells the level: 0x9c at Hadoop's
		"bzip2":   "BZh9\x17\x72\x45\x38\x50\x90\x00\x00\x00\x00",
		"snappy":  "\x00\x00\x00\x00",
		"lz4":     "\x00\x00\x00\x00",
	} {
		assert.Equal(t, []byte(want), encode(t, named(name)), name)
	}
	assert.Len(t, encode(t, named("gzip")), 20)
	assert.True(t, bytes.HasPrefix(encode(t, named("zstd")), []byte("\x28\xb5\x2f\xfd")))
}

func TestNoStoredBytes(t *testing.T) {
	for _, name := range []string{"bzip2", "snappy", "lz4", "lzo", "zstd"} {
		requireDecodes(t, named(name), nil, nil)
	}
	for _, name := range []string{"default", "gzip"} {
		_, err := decode(named(name), nil)
		assert.ErrorIs(t, err, io.ErrUnexpectedEOF, name)
	}
}

func TestJoinedStreams(t *testing.T) {
	eachCodec(t, writable, func(t *testing.T, c *Codec) {
		stored := slices.Concat(encode(t, c, []byte("one ")), encode(t, c), encode(t, c, []byte("two")))
		requireDecodes(t, c, stored, []byte("one two"))
		for _, junk := range []string{"x", "junk", "a longer piece of junk"} {
			_, err := decode(c, append(slices.Clip(stored), junk...))
			assert.Error(t, err, "followed by %q", junk)
		}
	})
}

func TestEveryCutFails(t *testing.T) {
	eachCodec(t, writable, func(t *testing.T, c *Codec) {
		for _, plain := range [][]byte{logLines(2000), noise(100), make([]byte, 150_000)} {
			stored := encode(t, c, plain)
			for size := 1; size < len(stored); size++ {
				_, err := decode(c, stored[:size])
				require.Error(t, err, "cut at %d of %d", size, len(stored))
				require.NotErrorIs(t, err, io.EOF)
			}
		}
	})
}

func TestEveryFlipFailsOrIsHarmless(t *testing.T) {
	eachCodec(t, checksummed, func(t *testing.T, c *Codec) {
		plain := logLines(1000)
		stored := encode(t, c, plain)
		for i := range stored {
			damaged := slices.Clone(stored)
			damaged[i] ^= 1 << (i % 8)
			if got, err := decode(c, damaged); err == nil {
				require.Equal(t, plain, got, "flip in byte %d", i)
			}
		}
	})
}

func TestAbandonedStreamLeavesNothingBehind(t *testing.T) {
	eachCodec(t, writable, func(t *testing.T, c *Codec) {
		d := c.newDecoder()
		require.NoError(t, d.reset(bytes.NewReader(encode(t, c, logLines(100_000)))))
		_, err := io.ReadFull(d, make([]byte, 5))
		require.NoError(t, err)

		require.NoError(t, d.reset(bytes.NewReader(encode(t, c, []byte("next")))))
		got, err := io.ReadAll(d)
		require.NoError(t, err)
		assert.Equal(t, "next", string(got))
	})
}

var errDisk = errors.New("the disk failed")

func TestSourceErrorsSurface(t *testing.T) {
	eachCodec(t, writable, func(t *testing.T, c *Codec) {
		stored := encode(t, c, logLines(500))
		for size := range len(stored) + 1 {
			r := c.NewReader(bufio.NewReader(io.MultiReader(bytes.NewReader(stored[:size]), iotest.ErrReader(errDisk))))
			_, err := io.ReadAll(r)
			require.ErrorIs(t, err, errDisk, "after %d of %d bytes", size, len(stored))
			require.NoError(t, r.Close())
		}
	})
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errDisk }

func TestWriteErrorsSurface(t *testing.T) {
	eachCodec(t, writable, func(t *testing.T, c *Codec) {
		w := c.NewWriter(fullDisk{})
		_, err := w.Write(logLines(1000))
		assert.ErrorIs(t, errors.Join(err, w.Close()), errDisk)
	})
}

func FuzzReader(f *testing.F) {
	for i, c := range codecs {
		if c.newEncoder != nil {
			f.Add(uint8(i), encode(f, c, logLines(300)))
			f.Add(uint8(i), encode(f, c))
		} else {
			f.Add(uint8(i), frame(5, []byte(lzoHello)))
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, stored []byte) {
		// Small reads and one large read take different paths, and must agree.
		const most = 1 << 20
		read := func(size int) ([]byte, error) {
			r := codecs[int(which)%len(codecs)].NewReader(bytes.NewReader(stored))
			defer r.Close()
			var plain bytes.Buffer
			_, err := io.CopyBuffer(struct{ io.Writer }{&plain}, io.LimitReader(r, most), make([]byte, size))
			return plain.Bytes(), err
		}
		small, smallErr := read(61)
		large, largeErr := read(usualChunk)
		require.True(t, bytes.Equal(small, large))
		if len(small) < most {
			require.Equal(t, smallErr == nil, largeErr == nil, "%v, %v", smallErr, largeErr)
		}
	})
}

func BenchmarkReader(b *testing.B) {
	for _, name := range writable {
		for _, size := range []int{100, 64 << 10} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				c, plain := named(name), logLines(size)
				stored := encode(b, c, plain)
				var src bytes.Reader
				b.SetBytes(int64(size))
				b.ReportAllocs()
				for b.Loop() {
					src.Reset(stored)
					r := c.NewReader(&src)
					if _, err := io.ReadFull(r, plain); err != nil {
						b.Fatal(err)
					}
					_ = r.Close()
				}
			})
		}
	}
}
