package merge_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/index/source"
	"seqfs/internal/merge"
	"seqfs/internal/output"
	"seqfs/internal/seqtest/archive"
	"seqfs/internal/storage"
)

// A faultyStore changes what is written to it, where nothing but reading it back could tell.
type faultyStore struct {
	storage.Store
	change func([]byte) []byte
}

type faultyOutput struct {
	storage.Rereadable
	change func([]byte) []byte
}

func (s faultyStore) Create(path string, options storage.CreateOptions) (storage.Output, error) {
	out, err := s.Store.Create(path, options)
	if err != nil {
		return nil, err
	}
	draft, err := storage.MakeRereadable(out)
	return faultyOutput{draft, s.change}, err
}

func (o faultyOutput) Write(p []byte) (int, error) {
	_, err := o.Rereadable.Write(o.change(p))
	return len(p), err
}

func TestAnOutputThatReadsBackWrongIsDropped(t *testing.T) {
	input := archive.Format{}.Temp(t, []archive.Pair{{Key: "a", Value: "one"}, {Key: "b", Value: "two"}})
	const recordSize = 14
	for name, change := range map[string]func([]byte) []byte{
		"intact":    func(p []byte) []byte { return p },
		"a value":   func(p []byte) []byte { return bytes.Replace(p, []byte("two"), []byte("too"), 1) },
		"a class":   func(p []byte) []byte { return bytes.Replace(p, []byte("Text"), []byte("Next"), 1) },
		"cut short": func(p []byte) []byte { return p[:len(p)-recordSize] },
		"swapped": func(p []byte) []byte {
			first, second := len(p)-2*recordSize, len(p)-recordSize
			return bytes.Join([][]byte{p[:first], p[second:], p[first:second]}, nil)
		},
	} {
		src, err := source.Open(input, source.Options{})
		require.NoError(t, err)
		defer src.Close()
		dir := t.TempDir()
		place := output.Place{Store: &faultyStore{storage.Local, change}, Path: filepath.Join(dir, "out")}
		_, err = (&merge.Job{Sources: []*source.Source{src}, Output: place}).Run()
		left, _ := os.ReadDir(dir)
		if name == "intact" {
			require.NoError(t, err)
			require.Len(t, left, 1)
		} else {
			require.ErrorContains(t, err, "does not hold what was written", name)
			require.Empty(t, left, name)
		}
	}
}
