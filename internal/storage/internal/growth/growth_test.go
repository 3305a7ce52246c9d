package growth

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/internal/storage"
)

// A file is listed as 0123456789.
type file struct {
	content string
	changes int64
	reads   int
	midRead func() // runs between the copying of bytes and the look at the time
}

func (f *file) change(content string) { f.content, f.changes = content, f.changes+1 }

// open returns a function that opens the file anew, as after a pause, and reads two bytes.
func open() (*file, func(offset int64) (string, error)) {
	f, memory := &file{content: "0123456789", midRead: func() {}}, new(Memory)
	return f, func(offset int64) (string, error) {
		p, listed := make([]byte, 2), storage.Entry{Version: "7", Size: 10, ModTime: time.Unix(0, 0)}
		err := memory.Guard("url", listed, f.read)(context.Background(), p, offset)
		return string(p), err
	}
}

func (f *file) read(_ context.Context, p []byte, offset int64) (time.Time, error) {
	f.reads++
	copy(p, f.content[offset:])
	f.midRead()
	return time.Unix(f.changes, 0), nil
}

func TestMemoryIsBounded(t *testing.T) {
	var memory Memory
	for size := range int64(3 * maxRecent) {
		memory.Guard("url", storage.Entry{Size: size}, nil)
	}
	require.Equal(t, 2*maxRecent, len(memory.recent)+len(memory.older))
}

func TestVersionsAreNeverMixed(t *testing.T) {
	for content, want := range map[string]error{
		"0123456789ab": nil, "012345abcdef": nil, "01234abcdefg": storage.ErrChanged, "abcdefghijkl": storage.ErrChanged,
	} {
		f, read := open()
		for _, offset := range []int64{4, 0} {
			_, err := read(offset)
			require.NoError(t, err)
		}
		f.change(content)
		for range 2 {
			got, err := read(8)
			require.ErrorIs(t, err, want, content)
			require.True(t, err != nil || got == content[8:10], content)
		}
	}
}

func TestBytesFromJustBeforeAChangeAreNotTrusted(t *testing.T) {
	f, read := open()
	f.midRead = func() {
		f.change("0123abcdefgh")
		f.midRead = func() {}
	}
	got, err := read(4)
	require.NoError(t, err)
	require.Equal(t, "ab", got)
}

func TestOnlyAChangeCostsReads(t *testing.T) {
	f, read := open()
	for offset := range int64(6) {
		if offset == 3 {
			require.Equal(t, 3, f.reads)
			f.change("0123456789ab")
		}
		_, err := read(offset)
		require.NoError(t, err)
	}
	require.Equal(t, 6+2, f.reads)

	f.midRead = func() { f.change(f.content) }
	_, err := read(0)
	require.ErrorIs(t, err, storage.ErrChanged, "a file that never rests must not hold its reader for ever")
}
