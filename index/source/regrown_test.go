package source

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/internal/storage"
)

func TestAFileThatWasCutAndHasGrownBackIsAnotherFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "part")
	require.NoError(t, os.WriteFile(path, bytes.Repeat([]byte("a"), 100_000), 0o666))
	s, err := Open(path, Options{})
	require.NoError(t, err)
	defer s.Close()
	listed, err := storage.Local.Stat(path)
	require.NoError(t, err)
	r, err := s.newReader(listed, "")
	require.NoError(t, err)
	half := make([]byte, 50_000)
	_, err = r.ReadAt(half, 0)
	require.NoError(t, err)

	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)
	defer f.Close()
	require.NoError(t, f.Truncate(20_000))
	_, err = f.Write(bytes.Repeat([]byte("b"), 100_000))
	require.NoError(t, err)
	_, err = r.ReadAt(half, 50_000)
	require.ErrorIs(t, err, storage.ErrChanged)
}
