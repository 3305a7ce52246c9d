package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
)

func TestGetConfirmsAMissInMapFilesThroughAnIndexThatItKeeps(t *testing.T) {
	partitions := t.TempDir()
	for _, name := range []string{"part-r-00000", "part-r-00001"} {
		require.NoError(t, os.CopyFS(filepath.Join(partitions, name), os.DirFS(seqtest.Sample(t, "mapfiles/int-block"))))
	}
	for _, source := range []string{partitions, partitions + "/part-r-00000"} {
		index := filepath.Join(t.TempDir(), "index")
		require.Equal(t, statusNoMatch, seqtest.Run(t, "get", source, "999999", "--index", index).Status)
		first, err := os.Stat(index)
		require.NoError(t, err)

		require.Equal(t, statusNoMatch, seqtest.Run(t, "get", source, "888888", "--index", index).Status)
		require.Contains(t, stdoutOf(t, "get", source, "42", "--index", index), "part-r-00000\tvalue 321\n")
		last, err := os.Stat(index)
		require.NoError(t, err)
		require.True(t, os.SameFile(first, last), "a scan would have replaced it")
	}
}
