// Package archive makes small SequenceFiles for tests.
package archive

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/seqfile"
	"seqfs/seqfile/codec"
	"seqfs/seqfile/writable"
)

// A Pair is the content of a key and a value.
type Pair struct{ Key, Value string }

// A Format says how to store pairs. The zero value is uncompressed Text and Text.
type Format struct {
	Compression seqfile.Compression
	Codec       string // a name, such as "gzip"
	BlockSize   int    // also the distance between syncs
	Binary      bool   // BytesWritable values
	Metadata    map[string]string
}

// Compressions lists the compression types.
var Compressions = []seqfile.Compression{seqfile.None, seqfile.PerRecord, seqfile.PerBlock}

// Bytes returns an archive of pairs.
func (f Format) Bytes(t testing.TB, pairs []Pair) []byte {
	t.Helper()
	header := seqfile.Header{
		KeyClass: writable.TextClass, ValueClass: writable.TextClass, Compression: f.Compression, Metadata: f.Metadata,
	}
	appendValue := writable.AppendText
	if f.Binary {
		header.ValueClass, appendValue = writable.BytesClass, writable.AppendBytes
	}
	if f.Codec != "" && f.Compression != seqfile.None {
		c, err := codec.ForName(f.Codec)
		require.NoError(t, err)
		header.Codec = c.Class
	}
	var options []seqfile.WriterOption
	if f.BlockSize > 0 {
		options = append(options, seqfile.WithBlockSize(f.BlockSize))
	}
	var out bytes.Buffer
	w, err := seqfile.NewWriter(&out, header, options...)
	require.NoError(t, err)
	for _, p := range pairs {
		if err := w.Append(writable.AppendText(nil, []byte(p.Key)), appendValue(nil, []byte(p.Value))); err != nil {
			t.Fatal(err)
		}
	}
	require.NoError(t, w.Close())
	return out.Bytes()
}

// Write stores an archive of pairs at path, and makes its directory if need be.
func (f Format) Write(t testing.TB, path string, pairs []Pair) {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, os.WriteFile(path, f.Bytes(t, pairs), 0o666))
}

// Temp stores an archive of pairs in a temporary directory, and returns its path.
func (f Format) Temp(t testing.TB, pairs []Pair) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "archive.seq")
	f.Write(t, path, pairs)
	return path
}
