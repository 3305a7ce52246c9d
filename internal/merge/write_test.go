package merge

import (
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/internal/output"
	"seqfs/internal/storage"
)

func TestNoPartHasANameThatSortsOutOfTurn(t *testing.T) {
	job := &Job{Output: output.Place{Store: storage.Local, Path: t.TempDir()}, PartSize: 1}
	w := &groupWriter{merger: &merger{Job: job}, group: &group{dir: "."}, nextNumber: 100_000}
	require.ErrorContains(t, w.start(), "a directory may have 100000 parts")
}
