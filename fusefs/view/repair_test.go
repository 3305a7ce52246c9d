package view_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/fusefs/view"
	"seqfs/index"
	"seqfs/index/source"
	"seqfs/internal/seqtest"
	"seqfs/internal/seqtest/archive"
	"seqfs/seqfile"
)

// As after rsync --backup or sed -i.bak, both files have the blocks of the one that was indexed.
func TestAPartAndItsBackupBothKeepTheirKeys(t *testing.T) {
	root := writeParts(t, "a")
	openView(t, root, view.Options{})
	content, err := os.ReadFile(filepath.Join(root, "a"))
	require.NoError(t, err)
	require.NoError(t, os.Rename(filepath.Join(root, "a"), filepath.Join(root, "a.bak")))
	require.NoError(t, os.WriteFile(filepath.Join(root, "a"), content, 0o666))

	v := openView(t, root, view.Options{})
	for _, path := range []string{"by-key/k6/a", "by-key/k6/a.bak"} {
		values, err := fs.ReadFile(v, path)
		require.NoError(t, err)
		require.Equal(t, 7, strings.Count(string(values), " of a\n"))
	}
}

func TestADamagedNoteOfASkippedFileIsMadeAgain(t *testing.T) {
	cache, root := t.TempDir(), t.TempDir()
	t.Setenv("XDG_CACHE_HOME", cache)
	require.NoError(t, os.WriteFile(filepath.Join(root, "README"), []byte("no SequenceFile"), 0o666))
	for i := range 100 { // so that the note and the head lie in different chunks
		inBlocks.Write(t, filepath.Join(root, fmt.Sprint("part-", i)), eventsOf("x", 1))
	}
	openView(t, root, view.Options{})
	manifests, err := filepath.Glob(filepath.Join(cache, "seqfs/*/manifest"))
	require.NoError(t, err)
	stored, err := os.ReadFile(manifests[0])
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(manifests[0], bytes.Replace(stored, []byte("README"), []byte("REABME"), 1), 0o600))
	require.Len(t, readTree(t, openView(t, root, view.Options{}), view.Root), 100)
}

func TestSalvageLooksAgainOnceASidecarIsRestored(t *testing.T) {
	root, options := t.TempDir(), view.Options{Source: source.Options{Salvage: true}}
	data := inBlocks.Bytes(t, eventsOf("x", 200))
	good := []byte("crc\x00\x00\x00\x02\x00")
	for chunk := range slices.Chunk(data, 512) {
		good = binary.BigEndian.AppendUint32(good, crc32.ChecksumIEEE(chunk))
	}
	rotten := slices.Clone(good)
	rotten[len(rotten)-6] ^= 1
	require.NoError(t, os.WriteFile(filepath.Join(root, "part"), data, 0o666))
	linesWith := func(sidecar []byte) int {
		require.NoError(t, os.WriteFile(filepath.Join(root, ".part.crc"), sidecar, 0o666))
		return strings.Count(readTree(t, openView(t, root, options), view.Root)["part"], "\n")
	}
	require.Less(t, linesWith(rotten), 200)
	require.Equal(t, 200, linesWith(good))
}

func TestARestoredPartIsIndexedAgainEvenIfItIsLonger(t *testing.T) {
	format := archive.Format{Compression: seqfile.PerBlock, BlockSize: 200, Codec: "lz4"}
	path := format.Temp(t, append([]archive.Pair{{Key: "alice", Value: "1"}}, eventsOf("x", 50)...))
	good, err := os.ReadFile(path)
	require.NoError(t, err)
	rottenAndCut := bytes.Replace(good, []byte("alice"), []byte("alike"), 1)[:len(good)-5]
	options := view.Options{Source: source.Options{Salvage: true}}
	for _, keepsTime := range []bool{true, false} {
		require.NoError(t, os.WriteFile(path, rottenAndCut, 0o666))
		resolve(t, openView(t, path, options), "by-key/alike")
		if keepsTime {
			overwrite(t, path, good)
		} else {
			require.NoError(t, os.WriteFile(path, good, 0o666))
		}
		resolve(t, openView(t, path, options), "by-key/alice")
	}
}

func TestAMissingTMPDIRIsNoDeletedPart(t *testing.T) {
	root := writeParts(t, "2")
	large := []archive.Pair{{Key: "k", Value: strings.Repeat("x", 20<<20)}}
	archive.Format{Compression: seqfile.PerBlock, Codec: "lz4"}.Write(t, filepath.Join(root, "1"), large)
	t.Setenv("TMPDIR", filepath.Join(root, "_absent"))
	_, err := view.Open(t.Context(), root, view.Options{})
	require.ErrorContains(t, err, "temporary space")
}

func TestTheIndexOfAnEmptiedDirectoryGoes(t *testing.T) {
	cache, root := t.TempDir(), writeParts(t, "keep/1", "emptied/1", "thinned/1", "thinned/below/1")
	t.Setenv("XDG_CACHE_HOME", cache)
	manifests := func() (count int) {
		openView(t, root, view.Options{})
		for name := range maps.Keys(seqtest.ReadTree(t, cache)) {
			if filepath.Base(name) == "manifest" {
				count++
			}
		}
		return count
	}
	require.Equal(t, 4, manifests())
	require.NoError(t, os.Remove(filepath.Join(root, "emptied/1")))
	require.NoError(t, os.RemoveAll(filepath.Join(root, "thinned/below")))
	require.Equal(t, 2, manifests())
}

func TestARuinedPartIsNotOpenedAgain(t *testing.T) {
	root := writeParts(t, "1")
	require.NoError(t, os.WriteFile(filepath.Join(root, "2"), make([]byte, 1000), 0o666))
	openView(t, root, view.Options{})
	opened, _ := indexAndCount(t, root, view.Options{})
	require.Empty(t, opened)
}

func mapFileJob(t *testing.T, partitions ...string) (root string) {
	root = t.TempDir()
	for _, name := range partitions {
		require.NoError(t, os.CopyFS(filepath.Join(root, name), os.DirFS(seqtest.Sample(t, "mapfiles/dups-block"))))
	}
	return root
}

func TestAnUnchangedMapFileIsNotOpened(t *testing.T) {
	for _, file := range []string{"", filepath.Join(t.TempDir(), "index")} {
		root, options := mapFileJob(t, "part-0", "part-1"), view.Options{Index: index.Options{File: file}}
		opens := func() []string { opened, _ := indexAndCount(t, root, options); return opened }
		require.Contains(t, opens(), "part-1/index")
		require.Empty(t, opens())

		inBlocks.Write(t, filepath.Join(root, "part-1/index"), eventsOf("no index", 1))
		require.NoError(t, os.RemoveAll(filepath.Join(root, "part-1/.index.crc")))
		require.NotContains(t, opens(), "part-0/index")
		require.Equal(t, "k0\tevent 0 of no index\n", readTree(t, openView(t, root, options), view.Root)["part-1/index"])
	}
}

// A partition that lacks a key has to be read whole to be sure of that, and nearly all do.
func TestGetOnManyMapFilesReadsThemOnlyOnce(t *testing.T) {
	root := mapFileJob(t, "part-0", "part-1")
	var store *watchedStore
	for range 2 {
		store = watch(root)
		v := openViewIn(t, store, root, view.Options{Lazy: true})
		var paths []string
		require.NoError(t, v.Get(t.Context(), "dup", "", false, func(path string, _ []byte, _ bool) error {
			paths = append(paths, path)
			return nil
		}))
		require.Equal(t, []string{"part-0", "part-1"}, slices.Compact(paths))
	}
	require.Empty(t, store.opened)
}
