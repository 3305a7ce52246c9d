package blob

import (
	"bytes"
	"encoding/binary"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
)

func store(t *testing.T, id ID, sections ...[]byte) []byte {
	var stored bytes.Buffer
	w := NewWriter(id, &stored)
	for _, section := range sections {
		w.EndSection(section)
	}
	size, err := w.Close()
	require.NoError(t, err)
	require.EqualValues(t, stored.Len(), size)
	return stored.Bytes()
}

func open(id ID, stored []byte) *Blob {
	return Open(id, io.NewSectionReader(bytes.NewReader(stored), 0, int64(len(stored))))
}

func try(query func()) (err error) {
	defer Catch(&err)
	query()
	return nil
}

func TestFieldsAreReadAcrossChunks(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var content []byte
	var numbers []uint64
	var texts [][]byte
	for range 3000 {
		number, text := random.Uint64()>>random.IntN(64), bytes.Repeat([]byte{byte(random.Int())}, 1<<random.IntN(14))
		numbers, texts = append(numbers, number), append(texts, text)
		content = append(binary.AppendUvarint(binary.AppendUvarint(content, number), uint64(len(text))), text...)
	}
	sections := open(7, store(t, 7, []byte("first"), nil, content)).Sections(3)
	require.Equal(t, "first", string(sections[0].Bytes(0, 5)))
	require.Zero(t, sections[1].Size())
	r := sections[2].Reader(0)
	for i := range numbers {
		require.Equal(t, numbers[i], r.Uvarint())
		require.Equal(t, texts[i], r.Bytes())
	}
	require.ErrorIs(t, try(func() { r.Byte() }), ErrInvalid)
	require.ErrorIs(t, try(func() { sections[0].Bytes(1, 5) }), ErrInvalid)
}

func TestOnlyTheChunksInUseAreChecked(t *testing.T) {
	stored := store(t, 7, make([]byte, 3*chunkSize))
	stored[storedChunkSize+5] ^= 1
	whole := open(7, stored).Whole()
	require.NoError(t, try(func() { whole.Bytes(0, chunkSize); whole.Bytes(2*chunkSize, chunkSize) }))
	require.ErrorIs(t, try(func() { whole.Bytes(chunkSize-1, 2) }), ErrInvalid)
	require.ErrorIs(t, open(7, stored).CopyTo(io.Discard), ErrInvalid)
}

func TestNoChunkPassesForAnother(t *testing.T) {
	stored := store(t, 7, make([]byte, 2*chunkSize))
	require.ErrorIs(t, try(func() { open(8, stored).Whole().Bytes(0, 1) }), ErrInvalid)
	require.ErrorIs(t, try(func() { open(7, stored[storedChunkSize:]).Whole().Bytes(0, 1) }), ErrInvalid)
}

func TestAPinnedFileOutlivesItsNameAndFaultsWhenCut(t *testing.T) {
	path := filepath.Join(t.TempDir(), "blob")
	require.NoError(t, os.WriteFile(path, store(t, 7, bytes.Repeat([]byte("x"), 20*chunkSize)), 0o600))
	pinned, err := Pin(path)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(path, 2*chunkSize))
	require.NoError(t, os.Remove(path))
	whole := Open(7, pinned).Whole()
	require.Equal(t, "x", string(whole.Bytes(0, 1)))
	require.ErrorIs(t, try(func() { whole.Bytes(10*chunkSize, 1) }), ErrInvalid)
}

func TestABlobCutBetweenChunksHasNoSections(t *testing.T) {
	stored := store(t, 7, make([]byte, 2*chunkSize), nil)
	require.ErrorIs(t, try(func() { open(7, stored[:storedChunkSize]).Sections(2) }), ErrInvalid)
}

func TestManySmallFilesDoNotFillTheHeap(t *testing.T) {
	const size, count = 100 << 10, 4 * spoolHeapBudget / (100 << 10)
	contentOf := func(i int) []byte { return bytes.Repeat([]byte{byte(i), byte(i >> 8)}, size/2) }
	var spool Spool
	var kept []*io.SectionReader
	for i := range count {
		stored, err := spool.Keep(func(w io.Writer) error { _, err := w.Write(contentOf(i)); return err })
		require.NoError(t, err)
		kept = append(kept, stored)
	}
	var memory runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&memory)
	require.Less(t, int(memory.HeapAlloc), 2*spoolHeapBudget+cacheBudget)
	for i, stored := range kept {
		content, err := io.ReadAll(stored)
		require.NoError(t, err)
		require.True(t, bytes.Equal(contentOf(i), content), i)
	}
}
