package pb

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMessagesAreThoseOfTheEncodingGuide(t *testing.T) {
	encoded := []byte("\x0c\x08\x96\x01\x12\x07testing")
	require.Equal(t, encoded, Message{}.WithInt(1, 150).With(2, []byte("testing")).Delimited())

	m, rest, err := CutDelimited(append(encoded, 0xff))
	require.NoError(t, err)
	require.Equal(t, []byte{0xff}, rest)
	require.EqualValues(t, 150, m.Int(1))
	require.Equal(t, "testing", m.Text(2))
	require.Nil(t, m.Get(1))

	for size := range len(encoded) {
		_, _, err := CutDelimited(encoded[:size])
		require.Error(t, err)
	}
}
