package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/internal/seqtest/archive"
)

// A followedText is a run of text --follow.
type followedText struct {
	*exec.Cmd
	pipe  io.Closer
	lines *bufio.Reader
}

// followText merges the messages into the output.
func followText(t *testing.T, args ...string) followedText {
	cmd := seqtest.Command(t, append([]string{"text", "--follow=5ms"}, args...)...)
	pipe, err := cmd.StdoutPipe()
	require.NoError(t, err)
	cmd.Stderr = cmd.Stdout
	require.NoError(t, cmd.Start())
	stop := func() { _ = cmd.Process.Kill() } // it may have ended
	watchdog := time.AfterFunc(time.Minute, stop)
	t.Cleanup(func() {
		watchdog.Stop()
		stop()
		_ = cmd.Wait() // reports the signal
	})
	return followedText{cmd, pipe, bufio.NewReader(pipe)}
}

func (f followedText) next(t *testing.T) string {
	t.Helper()
	line, err := f.lines.ReadString('\n')
	require.NoError(t, err)
	return line
}

func TestTextFollowsAPartThatGrowsAndRolls(t *testing.T) {
	dir, format := t.TempDir(), archive.Format{Binary: true}
	data := format.Bytes(t, []archive.Pair{{Key: "a", Value: "one"}, {Key: "b", Value: "two"}})
	open := filepath.Join(dir, "_x.tmp")
	part, err := os.Create(open)
	require.NoError(t, err)
	defer part.Close()
	_, err = part.Write(data[:len(data)-1])
	require.NoError(t, err)

	hex, raw, json := followText(t, dir), followText(t, "--raw", open), followText(t, "--json", dir)
	assert.Equal(t, "a\t6f 6e 65\n", hex.next(t))
	assert.Equal(t, "a\tone\n", raw.next(t))
	const recordSize = 8 + 2 + 7
	assert.JSONEq(t, fmt.Sprintf(`{"part":%q,"offset":%d,"key":"a","value":"one"}`, open, len(data)-2*recordSize),
		json.next(t))

	_, err = part.Write(data[len(data)-1:])
	require.NoError(t, err)
	require.NoError(t, os.Rename(open, filepath.Join(dir, "x")))
	assert.Equal(t, "b\t74 77 6f\n", hex.next(t))
	assert.Equal(t, "b\ttwo\n", raw.next(t))
	format.Write(t, filepath.Join(dir, "day", "y"), []archive.Pair{{Key: "c", Value: "3"}})
	assert.Equal(t, "c\t33\n", hex.next(t))

	require.NoError(t, hex.pipe.Close())
	assert.NoError(t, hex.Wait(), "it ends with its reader")
}

func TestTextNewOnly(t *testing.T) {
	dir := t.TempDir()
	archive.Format{}.Write(t, filepath.Join(dir, "old"), []archive.Pair{{Key: "old", Value: "1"}})
	require.NoError(t, os.WriteFile(filepath.Join(dir, "notes"), []byte("plain text"), 0o666))
	text := followText(t, "--new-only", dir)
	assert.Contains(t, text.next(t), "not a SequenceFile; skipped")
	archive.Format{}.Write(t, filepath.Join(dir, "recent"), []archive.Pair{{Key: "new", Value: "2"}})
	assert.Equal(t, "new\t2\n", text.next(t))
}

func TestTextFollowRefusals(t *testing.T) {
	dir := t.TempDir()
	for want, args := range map[string][]string{
		"needs --follow":     {"--new-only", dir},
		"such as 500ms":      {"--follow=2", dir},
		"standard input":     {"--follow", "-"},
		"no such file":       {"--follow", filepath.Join(dir, "missing")},
		"not a SequenceFile": {"--follow", "main.go"},
		"--follow=5s":        {"--follow", "5s", dir},
	} {
		result := seqtest.Run(t, append([]string{"text"}, args...)...)
		assert.Equal(t, statusFailure, result.Status, args)
		assert.Contains(t, result.Stderr, want)
	}
}
