package index_test

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/fusefs/view"
	"seqfs/index"
	"seqfs/internal/seqtest/archive"
)

// A forgery is a small blob in one of a store's files, which a test changes and gives a right checksum again.
type forgery struct {
	path       string
	id         uint64
	start, end int // of the blob's one chunk, without its checksum
}

func (f forgery) checksum(file []byte) []byte {
	place := append(binary.LittleEndian.AppendUint64(nil, f.id), make([]byte, 8)...)
	sum := crc32.Checksum(append(place, file[f.start:f.end]...), crc32.MakeTable(crc32.Castagnoli))
	return binary.LittleEndian.AppendUint32(nil, sum)
}

// forgeryIn finds the first blob of a manifest or a segment.
func forgeryIn(t *testing.T, path string, file []byte) forgery {
	t.Helper()
	f := forgery{path: path}
	if name, isSegment := strings.CutSuffix(filepath.Base(path), ".segment"); isSegment {
		var err error
		f.id, err = strconv.ParseUint(name, 16, 64)
		require.NoError(t, err)
	} else {
		const magic = len("seqfs index\n")
		f.id, f.start = binary.LittleEndian.Uint64(file[magic:]), magic+8
	}
	for f.end = f.start + 1; !bytes.HasPrefix(file[f.end:], f.checksum(file)); f.end++ {
		require.Less(t, f.end, len(file), "no chunk in %s", path)
	}
	return f
}

// readStored reads a file of a store, where manifests are gzipped.
func readStored(t *testing.T, path string) []byte {
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	if filepath.Base(path) != "manifest" {
		return file
	}
	plain, err := gzip.NewReader(bytes.NewReader(file))
	require.NoError(t, err)
	file, err = io.ReadAll(plain)
	require.NoError(t, err)
	return file
}

func writeStored(t *testing.T, path string, file []byte) {
	if filepath.Base(path) == "manifest" {
		var compressed bytes.Buffer
		w, _ := gzip.NewWriterLevel(&compressed, gzip.NoCompression)
		_, _ = w.Write(file)
		require.NoError(t, w.Close())
		file = compressed.Bytes()
	}
	require.NoError(t, os.WriteFile(path, file, 0o644))
}

// readAll returns the start of each file that a few walks can reach, and the text of every error on the way.
func readAll(t *testing.T, source string, options view.Options) (content, failures string) {
	v, err := view.Open(t.Context(), source, options)
	if err != nil {
		return "", err.Error()
	}
	defer v.Close()
	for _, top := range []string{".", "by-key/7", "by-key/8"} {
		visits := 0
		_ = fs.WalkDir(v, top, func(name string, entry fs.DirEntry, err error) error {
			visits++
			require.Less(t, visits, 1000, "the tree has no end")
			var file fs.File
			if err == nil && !entry.IsDir() {
				file, err = v.Open(name)
			}
			if err == nil && file != nil {
				var data []byte
				data, err = io.ReadAll(io.LimitReader(file, 1<<16))
				content += string(data)
				require.NoError(t, file.Close())
			}
			if err != nil {
				failures += err.Error() + "\n"
			}
			return nil
		})
	}
	return content, failures
}

// Whoever can write to a store can make its checksums right. The files beside the parts differ from them by one bit of
// their names, and hold the only Xs.
func TestAForgedIndexGivesNoOtherBytesAndNoPanic(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", os.DevNull+"/none")
	source, store := t.TempDir(), t.TempDir()
	pairs := []archive.Pair{{Key: "d/a.log\t7", Value: "one"}, {Key: "b.log\t8", Value: "two"}}
	part := archive.Format{}.Bytes(t, pairs)
	require.NoError(t, os.WriteFile(source+"/^part", part, 0o644))
	require.NoError(t, os.WriteFile(source+"/_part", bytes.Replace(part, []byte("one"), []byte("XXX"), 1), 0o644))
	options := view.Options{Index: index.Options{Store: store}}
	publisher, err := view.Open(t.Context(), source, options)
	require.NoError(t, err)
	require.NoError(t, publisher.Index.Root().Complete(t.Context()))
	require.NoError(t, publisher.Close())
	honest, failures := readAll(t, source, options)
	require.Empty(t, failures)
	require.Contains(t, honest, "one")

	for _, pattern := range []string{"manifest", "*.segment"} {
		paths, err := filepath.Glob(store + "/*/" + pattern)
		require.NoError(t, err)
		original := readStored(t, paths[0])
		f, believed := forgeryIn(t, paths[0], original), 0
		for at := f.start; at < f.end; at++ {
			for _, flip := range []byte{0x01, 0x02, 0x7e, 0xff} {
				forged := bytes.Clone(original)
				forged[at] ^= flip
				copy(forged[f.end:], f.checksum(forged))
				writeStored(t, f.path, forged)
				content, failures := readAll(t, source, options)
				require.NotContains(t, content, "X", "%s, byte %d ^ %#x", pattern, at, flip)
				require.NotContains(t, failures, "internal error", "%s, byte %d ^ %#x", pattern, at, flip)
				if content != honest {
					believed++
				}
			}
		}
		require.NotZero(t, believed, "no forgery of %s was even read", pattern)
		writeStored(t, f.path, original)
	}
}
