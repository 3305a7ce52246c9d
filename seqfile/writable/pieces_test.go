package writable_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/seqfile/writable"
)

// A meter remembers the size of its largest write.
type meter struct {
	bytes.Buffer
	largest int
}

func (m *meter) Write(p []byte) (int, error) {
	m.largest = max(m.largest, len(p))
	return m.Buffer.Write(p)
}

func TestWriteEqualsAppend(t *testing.T) {
	text := bytes.Repeat([]byte("a😀\"中\n<"), 200_000)
	for _, content := range [][]byte{nil, text[:11], text, append(text, 0xff), make([]byte, 3<<16)} {
		for typ, serialized := range map[*writable.Type][]byte{
			builtin("Text"):          writable.AppendText(nil, content),
			builtin("BytesWritable"): writable.AppendBytes(nil, content),
			builtin("Unknown"):       content,
		} {
			for _, format := range []writable.Format{writable.Raw, writable.Java, writable.File} {
				want, err := typ.Append(nil, format, serialized)
				require.NoError(t, err)
				var got meter
				require.NoError(t, typ.Write(&got, format, serialized))
				assert.True(t, bytes.Equal(want, got.Bytes()), "%s in format %d", typ.Class(), format)
				if !bytes.Equal(want, content) {
					assert.Less(t, got.largest, 1<<20, "text that has to be made is made in pieces")
				}
			}
			want, err := typ.AppendMember(nil, "value", serialized)
			require.NoError(t, err)
			var got meter
			require.NoError(t, typ.WriteMember(&got, "value", serialized))
			assert.True(t, bytes.Equal(want, got.Bytes()), typ.Class())
			assert.Less(t, got.largest, 1<<20)
		}
	}
}
