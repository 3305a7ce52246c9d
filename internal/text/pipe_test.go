package text_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/internal/text"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

func readSample(t *testing.T, name string) []byte {
	content, err := os.ReadFile(seqtest.Sample(t, name))
	require.NoError(t, err)
	return content
}

// A trickle gives a few bytes at a time, and pauses long enough for each to be scanned by itself.
type trickle struct {
	io.Reader
	size int
}

func (r trickle) Read(p []byte) (int, error) {
	time.Sleep(time.Minute)
	return r.Reader.Read(p[:min(len(p), r.size)])
}

func pipe(t *testing.T, in io.Reader, size int, salvage func(seqfile.Loss)) (printed string, err error) {
	synctest.Test(t, func(*testing.T) {
		var out bytes.Buffer
		err = (&text.Printer{Out: &out}).Pipe("-", trickle{in, size}, salvage)
		printed = out.String()
		time.Sleep(time.Hour) // for the last read to end
	})
	return printed, err
}

// numbered returns an archive of n records, and what it prints as.
func numbered(t *testing.T, compression seqfile.Compression, n int) (stored []byte, listing string) {
	var out, lines bytes.Buffer
	header := seqfile.Header{KeyClass: writable.TextClass, ValueClass: writable.TextClass, Compression: compression}
	w, err := seqfile.NewWriter(&out, header, seqfile.WithBlockSize(200))
	require.NoError(t, err)
	for i := range n {
		key, value := fmt.Append(nil, i), make([]byte, i%50)
		require.NoError(t, w.Append(writable.AppendText(nil, key), writable.AppendText(nil, value)))
		fmt.Fprintf(&lines, "%s\t%s\n", key, value)
	}
	require.NoError(t, w.Close())
	return out.Bytes(), lines.String()
}

func TestPipeCutAnywhere(t *testing.T) {
	for _, compression := range []seqfile.Compression{seqfile.None, seqfile.PerRecord, seqfile.PerBlock} {
		stored, listing := numbered(t, compression, 50)
		for _, size := range []int{1, 333, 1 << 20} {
			printed, err := pipe(t, bytes.NewReader(stored), size, nil)
			require.NoError(t, err)
			assert.Equal(t, listing, printed, "%v, %d bytes at a time", compression, size)
		}
	}
}

func TestPipeOfSeveralFiles(t *testing.T) {
	var stored, listing []byte
	for _, name := range []string{"writables/int.seq", "writables/text.seq", "values/typedbytes/all.seq"} {
		stored, listing = append(stored, readSample(t, name)...), append(listing, readSample(t, name+".text")...)
	}
	blocks, lines := numbered(t, seqfile.PerBlock, 50)
	for _, size := range []int{7, 1 << 20} {
		printed, err := pipe(t, bytes.NewReader(slices.Concat(blocks, blocks, stored)), size, nil)
		require.NoError(t, err)
		assert.Equal(t, lines+lines+string(listing), printed)
	}
}

func TestPipeMeetsDamageAsAFileDoes(t *testing.T) {
	stored, _ := numbered(t, seqfile.PerBlock, 100)
	flipped := bytes.Clone(stored)
	flipped[len(stored)/2] ^= 0x55
	for _, damaged := range [][]byte{stored[:len(stored)-5], flipped, append(bytes.Clone(stored), make([]byte, 99)...)} {
		f, err := seqfile.NewFile("-", bytes.NewReader(damaged), int64(len(damaged)))
		require.NoError(t, err)
		var want bytes.Buffer
		wantErr := printAll(&text.Printer{Out: &want}, f, seqfile.ScanOptions{})
		require.ErrorIs(t, wantErr, seqfile.ErrDamaged)
		printed, err := pipe(t, bytes.NewReader(damaged), 100, nil)
		assert.Equal(t, want.String(), printed)
		assert.Equal(t, wantErr, err)

		var wantLosses, losses []seqfile.Loss
		want.Reset()
		options := seqfile.ScanOptions{Salvage: func(loss seqfile.Loss) { wantLosses = append(wantLosses, loss) }}
		require.NoError(t, printAll(&text.Printer{Out: &want}, f, options))
		printed, err = pipe(t, bytes.NewReader(damaged), 100, func(loss seqfile.Loss) { losses = append(losses, loss) })
		require.NoError(t, err)
		assert.Equal(t, want.String(), printed)
		assert.Equal(t, wantLosses, losses)
	}
}

func TestPipeRefusals(t *testing.T) {
	_, err := pipe(t, strings.NewReader("plain text"), 100, nil)
	assert.ErrorIs(t, err, seqfile.ErrFormat)
	_, err = pipe(t, strings.NewReader(""), 100, nil)
	assert.ErrorIs(t, err, seqfile.ErrDamaged)

	stored, _ := numbered(t, seqfile.None, 50)
	broken := errors.New("the pipe broke")
	for _, n := range []int{10, len(stored) - 3, len(stored)} {
		_, err = pipe(t, io.MultiReader(bytes.NewReader(stored[:n]), iotest.ErrReader(broken)), 100, nil)
		assert.Equal(t, broken, err)
	}
}

func TestPipePrintsBeforeItEnds(t *testing.T) {
	stored, listing := numbered(t, seqfile.None, 3)
	in, feed := io.Pipe()
	printed, out := io.Pipe()
	done := make(chan error)
	go func() { done <- (&text.Printer{Out: bufio.NewWriter(out)}).Pipe("-", in, nil) }()
	_, err := feed.Write(stored)
	require.NoError(t, err)
	got := make([]byte, len(listing))
	_, err = io.ReadFull(printed, got)
	require.NoError(t, err)
	assert.Equal(t, listing, string(got))
	require.NoError(t, feed.Close())
	assert.NoError(t, <-done)
}

// A gauge counts what is written to it, and now and then notes the live heap.
type gauge struct{ written, mostLive uint64 }

func (g *gauge) Write(p []byte) (int, error) {
	if g.written>>25 != (g.written+uint64(len(p)))>>25 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		g.mostLive = max(g.mostLive, stats.HeapAlloc)
	}
	g.written += uint64(len(p))
	return len(p), nil
}

func TestPipeKeepsLittle(t *testing.T) {
	const records, valueSize = 1 << 18, 1 << 10
	in, feed := io.Pipe()
	go func() {
		w, err := seqfile.NewWriter(feed, seqfile.Header{KeyClass: writable.NullClass, ValueClass: writable.TextClass})
		value := writable.AppendText(nil, make([]byte, valueSize-1))
		for i := 0; i < records && err == nil; i++ {
			err = w.Append(nil, value)
		}
		if err == nil {
			err = w.Close()
		}
		feed.CloseWithError(err)
	}()
	var out gauge
	require.NoError(t, (&text.Printer{Out: &out, Format: text.Raw}).Pipe("-", in, nil))
	assert.EqualValues(t, records*valueSize, out.written)
	assert.Less(t, out.mostLive, uint64(records*valueSize/4))
}
