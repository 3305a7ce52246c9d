package main

import (
	"bytes"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLogStaysBoundedWhileAServerRuns(t *testing.T) {
	cache := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", cache)
	t.Setenv("HOME", cache) // for macOS
	message := bytes.Repeat([]byte("x"), maxLogSize/2+1)
	for range 5 {
		_, err := sharedLog{}.Write(message)
		require.NoError(t, err)
	}
	log, err := openLog()
	require.NoError(t, err)
	defer log.Close()
	for path, messages := range map[string]int{log.Name(): 1, log.Name() + ".old": 2} {
		info, err := os.Stat(path)
		require.NoError(t, err)
		require.EqualValues(t, messages*len(message), info.Size())
	}
}
