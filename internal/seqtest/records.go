package seqtest

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

// A Pair is a key and its value.
type Pair [2]string

// Records returns an archive's keys and values, as the tree shows them.
func Records(t testing.TB, archive []byte) (pairs []Pair) {
	t.Helper()
	file, err := seqfile.NewFile("archive", bytes.NewReader(archive), int64(len(archive)))
	require.NoError(t, err)
	for record, err := range file.Records() {
		require.NoError(t, err)
		key, err := writable.ForClass(file.Header.KeyClass).AppendRaw(nil, record.Key)
		require.NoError(t, err)
		value, err := writable.ForClass(file.Header.ValueClass).AppendRaw(nil, record.Value)
		require.NoError(t, err)
		pairs = append(pairs, Pair{string(key), string(value)})
	}
	return pairs
}
