package main

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/seqfile"
)

// TestTextOfPublicCorpus reads archives that other projects wrote, from the directory in SEQFS_PUBLIC_CORPUS. Its
// INDEX.tsv has Hadoop's reading of each: the record count, the SHA-256 of `hadoop fs -text` ("-" if Hadoop lacks a
// class), and the digest that testdata/README.md describes.
func TestTextOfPublicCorpus(t *testing.T) {
	dir := os.Getenv("SEQFS_PUBLIC_CORPUS")
	if dir == "" {
		t.Skip("SEQFS_PUBLIC_CORPUS is not set")
	}
	lines := strings.Split(strings.TrimSpace(readListing(t, filepath.Join(dir, "INDEX.tsv"))), "\n")
	require.Greater(t, len(lines), 1)
	columns := strings.Split(lines[0], "\t")
	for _, line := range lines[1:] {
		row := map[string]string{}
		for i, cell := range strings.Split(line, "\t") {
			row[columns[i]] = cell
		}
		t.Run(row["file"], func(t *testing.T) { checkPublicFile(t, filepath.Join(dir, row["file"]), row) })
	}
}

func checkPublicFile(t *testing.T, path string, want map[string]string) {
	if strings.Contains(want["key_class"], "RCFile") {
		result := seqtest.Run(t, "text", path)
		assert.Equal(t, statusFailure, result.Status)
		assert.Contains(t, result.Stderr, "RCFile")
		return
	}
	if text := textOutput(t, path); want["text_sha256"] != "-" {
		assert.Equal(t, want["text_sha256"], fmt.Sprintf("%x", sha256.Sum256([]byte(text))))
	}
	assert.Equal(t, want["records"], strconv.Itoa(strings.Count(textOutput(t, "--json", path), "\n")))

	f, err := seqfile.Open(path)
	require.NoError(t, err)
	defer f.Close()
	digest := sha256.New()
	for record, err := range f.Records() {
		require.NoError(t, err)
		for _, serialized := range [][]byte{record.Key, record.Value} {
			digest.Write(binary.BigEndian.AppendUint32(nil, uint32(len(serialized))))
			digest.Write(serialized)
		}
	}
	assert.Equal(t, want["raw_sha256"], fmt.Sprintf("%x", digest.Sum(nil)))

	result := seqtest.Run(t, "verify", path)
	assert.Zero(t, result.Status, result.Stdout+result.Stderr)
}
