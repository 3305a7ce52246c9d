package bunzip

import (
	"bytes"
	standard "compress/bzip2"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/dsnet/compress/bzip2"
	"github.com/stretchr/testify/require"
)

// Randomized blocks are tested with Hadoop's samples, in package codec.

func compress(t testing.TB, plain []byte) []byte {
	var stored bytes.Buffer
	w, err := bzip2.NewWriter(&stored, &bzip2.WriterConfig{Level: bzip2.BestSpeed})
	require.NoError(t, err)
	_, err = w.Write(plain)
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return stored.Bytes()
}

// runs makes bytes from an alphabet of the given size, in runs up to the given length.
func runs(size, alphabet, longest int) []byte {
	random := rand.New(rand.NewPCG(uint64(alphabet), uint64(longest)))
	var b []byte
	for len(b) < size {
		b = append(b, bytes.Repeat([]byte{byte(random.IntN(alphabet))}, 1+random.IntN(longest))...)
	}
	return b[:size]
}

func TestRunsAlphabetsAndBlocks(t *testing.T) {
	var r Reader
	for _, size := range []int{0, 1, 4, 5, 259, 260, 250_000} {
		for _, alphabet := range []int{1, 2, 256} {
			for _, longest := range []int{1, 6, 600} {
				plain := runs(size, alphabet, longest)
				r.Reset(bytes.NewReader(compress(t, plain)))
				got, err := io.ReadAll(&r)
				require.NoError(t, err)
				require.True(t, bytes.Equal(plain, got), "%d bytes of %d kinds, in runs up to %d", size, alphabet, longest)
			}
		}
	}
}

// corruptAndLong decodes to more than a MiB before its checksum is reached.
const corruptAndLong = "BZh11AY&SY0000\x0000\x000\x7f9 \x00 \x00HB\x90%8 \xdfy197\xe000000000ABAAAB00"

func TestALongCorruptBlockFailsAtItsEnd(t *testing.T) {
	var r Reader
	r.Reset(strings.NewReader(corruptAndLong))
	_, err := io.Copy(io.Discard, &r)
	require.ErrorIs(t, err, errChecksum)
	_, err = io.Copy(io.Discard, standard.NewReader(strings.NewReader(corruptAndLong)))
	require.ErrorContains(t, err, "checksum")
}

func FuzzAgreesWithStandardLibrary(f *testing.F) {
	f.Add(compress(f, nil))
	f.Add([]byte(corruptAndLong))
	f.Add(compress(f, runs(200, 3, 9)))
	f.Add(compress(f, runs(300, 256, 1)))
	var r Reader
	f.Fuzz(func(t *testing.T, stored []byte) {
		const most = 1 << 20
		r.Reset(bytes.NewReader(stored))
		got, err := io.ReadAll(io.LimitReader(&r, most))
		want, wantErr := io.ReadAll(io.LimitReader(standard.NewReader(bytes.NewReader(stored)), most))
		// Until its end, no checksum has vouched for a stream, and decoders may differ on a corrupt one.
		if ended := min(len(got), len(want)) < most; ended && err == nil && wantErr == nil {
			require.True(t, bytes.Equal(want, got))
		}
	})
}
