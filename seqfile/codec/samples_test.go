package codec_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

// The samples hold frames of several chunks, randomized bzip2 blocks, and zstd frames with and without a size.
func TestHadoopsStreams(t *testing.T) {
	listings, err := filepath.Glob(seqtest.Sample(t, "codecs") + "/*.seq.text.gz")
	require.NoError(t, err)
	require.Len(t, listings, 19)
	for _, listing := range listings {
		archive := listing[:len(listing)-len(".text.gz")]
		t.Run(filepath.Base(archive), func(t *testing.T) {
			stored, err := os.ReadFile(listing)
			require.NoError(t, err)
			plain, err := gzip.NewReader(bytes.NewReader(stored))
			require.NoError(t, err)
			want, err := io.ReadAll(plain)
			require.NoError(t, err)

			f, err := seqfile.Open(archive)
			require.NoError(t, err)
			defer f.Close()
			var got []byte
			for record, err := range f.Records() {
				require.NoError(t, err)
				for i, text := range [][]byte{record.Key, record.Value} {
					_, prefix := writable.ReadVLong(text)
					got = append(append(got, text[prefix:]...), "\t\n"[i])
				}
			}
			require.True(t, bytes.Equal(want, got))
		})
	}
}
