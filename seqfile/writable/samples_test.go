package writable_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

// TestHadoopsKeys reads archives whose keys Hadoop sorted and serialized. What they print as is tested with `seqfs
// text`.
func TestHadoopsKeys(t *testing.T) {
	for _, name := range []string{
		"boolean", "byte", "short", "int", "long", "vint", "vlong", "float", "double", "md5", "bytes", "text", "utf8",
	} {
		t.Run(name, func(t *testing.T) {
			f, err := seqfile.Open(seqtest.Sample(t, "writables/"+name+".seq"))
			require.NoError(t, err)
			defer f.Close()
			typ := writable.ForClass(f.Header.KeyClass)

			var sortKeys [][]byte
			for record, err := range f.Records() {
				require.NoError(t, err)
				text, err := typ.AppendRaw(nil, record.Key)
				require.NoError(t, err)
				parsed, err := typ.Parse(nil, string(text))
				require.NoError(t, err)
				assert.Equal(t, record.Key, parsed, "%q", text)

				sortKey, ok := typ.AppendSortKey(nil, record.Key)
				require.True(t, ok)
				sortKeys = append(sortKeys, sortKey)
			}
			require.Greater(t, len(sortKeys), 1)
			for i := range sortKeys[1:] {
				assert.Negative(t, bytes.Compare(sortKeys[i], sortKeys[i+1]), "keys %d and %d", i, i+1)
			}
		})
	}
}

func TestUnknownOrders(t *testing.T) {
	for _, typ := range []*writable.Type{builtin("Unknown"), builtin("MapWritable"), schema(t, "a:int,b:byte")} {
		_, ok := typ.AppendSortKey(nil, make([]byte, 5))
		assert.False(t, ok)
	}
}
