package archive

import (
	"bytes"
	"crypto/rand"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/seqfile"
)

// A Record is a serialized key and value.
type Record struct{ Key, Value []byte }

// A Growing gives an archive piece by piece, as a writer that flushes now and then would.
type Growing struct {
	Start  []byte // the header
	header seqfile.Header
}

// NewGrowing starts an archive with a marker of its own.
func NewGrowing(t testing.TB, header seqfile.Header) *Growing {
	g := &Growing{header: header}
	_, _ = rand.Read(g.header.Marker[:])
	g.Start = g.Piece(t)
	return g
}

// Piece returns the bytes that add some records: one block, if the archive has blocks.
func (g *Growing) Piece(t testing.TB, records ...Record) []byte {
	var out bytes.Buffer
	w, err := seqfile.NewWriter(&out, g.header)
	require.NoError(t, err)
	for _, r := range records {
		require.NoError(t, w.Append(r.Key, r.Value))
	}
	require.NoError(t, w.Close())
	return out.Bytes()[len(g.Start):]
}
