package main

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/internal/seqtest/archive"
)

// twoParts returns a source with three records, and one file that is skipped.
func twoParts(t *testing.T) string {
	dir := t.TempDir()
	archive.Format{}.Write(t, filepath.Join(dir, "a"), []archive.Pair{{Key: "1", Value: "x"}, {Key: "2", Value: "y"}})
	archive.Format{}.Write(t, filepath.Join(dir, "day", "b"), []archive.Pair{{Key: "3", Value: "z"}})
	require.NoError(t, os.WriteFile(filepath.Join(dir, "notes"), []byte("plain text"), 0o666))
	return dir
}

func statusOf(t *testing.T, dir string) (report map[string]any) {
	t.Helper()
	result := seqtest.Run(t, "status", "--json", dir)
	require.Zero(t, result.Status, result.Stderr)
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), &report))
	return report
}

func TestStatusDescribesAMount(t *testing.T) {
	source := twoParts(t)
	dir := seqtest.Mount(t, source, "--layout", "records", "--exclude", "*.log", "--exclude", "b?", "--salvage",
		"--cache-size", "2MiB")
	require.Len(t, seqtest.ReadTree(t, dir), 2)
	link := filepath.Join(t.TempDir(), "link")
	require.NoError(t, os.Symlink(dir, link))

	for _, path := range []string{dir, dir + "/day/", link} {
		report := statusOf(t, path)
		assert.Subset(t, report, map[string]any{
			"dir": dir, "source": source, "parts": 2.0, "records": 3.0, "skipped_parts": 1.0, "damaged_parts": 0.0,
			"scans": 0.0, "cache_size": float64(2 << 20), "errors": 0.0, "last_error": "",
		})
		assert.Subset(t, report["flags"], []any{"--exclude=*.log", "--exclude=b?", "--layout=records", "--salvage"})
		assert.Positive(t, report["bytes_read"])
		assert.Positive(t, report["cache_used"])
	}
	assert.Contains(t, seqtest.Run(t, "status", dir).Stdout, "parts       2; 1 skipped, 0 damaged, 0 in mid-record\n")
	assert.Regexp(t, dir+" +"+source+` +\d+ +2 +3 +0\n`, seqtest.Run(t, "status").Stdout)

	refused := seqtest.Run(t, "status", source)
	assert.Equal(t, statusFailure, refused.Status)
	assert.Contains(t, refused.Stderr, "is not a seqfs mount")
}

func TestStatusCountsFailedReads(t *testing.T) {
	source := twoParts(t)
	dir := seqtest.Mount(t, source, "--layout", "records")
	archive.Format{}.Write(t, filepath.Join(source, "a"), []archive.Pair{{Key: "other", Value: "records"}})
	_, err := os.ReadFile(filepath.Join(dir, "a"))
	require.Error(t, err)
	report := statusOf(t, dir)
	assert.Positive(t, report["errors"])
	assert.Contains(t, report["last_error"], filepath.Join(source, "a"))
}

func TestStatusTellsADeadWriterFromALiveOne(t *testing.T) {
	source := t.TempDir()
	data := archive.Format{}.Bytes(t, []archive.Pair{{Key: "1", Value: "x"}, {Key: "2", Value: "y"}})
	for name, age := range map[string]time.Duration{"live.tmp": -time.Hour, "dead.tmp": time.Hour} {
		require.NoError(t, os.WriteFile(filepath.Join(source, name), data[:len(data)-1], 0o666))
		require.NoError(t, os.Chtimes(filepath.Join(source, name), time.Time{}, time.Now().Add(-age)))
	}
	report := statusOf(t, seqtest.Mount(t, source, "--follow"))
	assert.Subset(t, report, map[string]any{"parts": 2.0, "records": 2.0, "damaged_parts": 1.0, "waiting_parts": 1.0})
	assert.Equal(t, []any{"--follow"}, report["flags"])
	require.Len(t, report["damage"], 1)
	assert.Contains(t, report["damage"].([]any)[0], "dead.tmp")
}

// On HDFS, a file keeps the time of its creation until it is closed.
func TestStatusTakesAPartThatGrowsForLiveWhateverItsTime(t *testing.T) {
	part := filepath.Join(t.TempDir(), "part.tmp")
	data := archive.Format{}.Bytes(t, []archive.Pair{{Key: "1", Value: "x"}, {Key: "2", Value: "y"}})
	require.NoError(t, os.WriteFile(part, data[:len(data)-2], 0o666))
	long := time.Now().Add(-time.Hour)
	require.NoError(t, os.Chtimes(part, long, long))
	dir := seqtest.Mount(t, filepath.Dir(part), "--follow=100ms")
	assert.Subset(t, statusOf(t, dir), map[string]any{"damaged_parts": 1.0, "waiting_parts": 0.0})

	require.NoError(t, os.Truncate(part, int64(len(data)-1)))
	require.NoError(t, os.Chtimes(part, long, long))
	require.Eventually(t, func() bool {
		_, err := os.ReadDir(dir) // an idle mount lists nothing
		return err == nil && statusOf(t, dir)["waiting_parts"] == 1.0
	}, 30*time.Second, 100*time.Millisecond)
}

func TestStatusOfAServerThatIsStoppedOrKilled(t *testing.T) {
	server, dir := serveInFront(t, filepath.Join(twoParts(t), "a"))
	require.EqualValues(t, server.Process.Pid, statusOf(t, dir)["pid"])
	for _, c := range []struct {
		signal syscall.Signal
		want   string
	}{{syscall.SIGSTOP, "does not answer"}, {syscall.SIGKILL, "has died"}} {
		require.NoError(t, server.Process.Signal(c.signal))
		_, err := syscall.Wait4(server.Process.Pid, nil, syscall.WUNTRACED, nil)
		require.NoError(t, err)
		result := seqtest.Run(t, "status", dir)
		assert.Equal(t, statusFailure, result.Status)
		assert.Contains(t, result.Stderr, c.want)
	}
}

func TestOnlyAServerInFrontTellsSystemdThatItIsReady(t *testing.T) {
	seqtest.NeedMounts(t)
	socket := filepath.Join(t.TempDir(), "notify")
	systemd, err := net.ListenPacket("unixgram", socket)
	require.NoError(t, err)
	defer systemd.Close()
	t.Setenv(notifyVariable, socket)
	next := func(patience time.Duration) string {
		require.NoError(t, systemd.SetReadDeadline(time.Now().Add(patience)))
		message := make([]byte, 100)
		n, _, _ := systemd.ReadFrom(message)
		return string(message[:max(n, 0)])
	}

	seqtest.Mount(t, twoParts(t))
	assert.Empty(t, next(100*time.Millisecond))

	dir := filepath.Join(t.TempDir(), "mnt")
	server := seqtest.Command(t, "mount", "-f", twoParts(t), dir)
	require.NoError(t, server.Start())
	assert.Equal(t, "READY=1", next(time.Minute))
	assert.Len(t, seqtest.ReadTree(t, dir), 2)
	require.NoError(t, server.Process.Signal(syscall.SIGTERM))
	assert.NoError(t, server.Wait())
}

func TestChildrenDoNotGetSystemdsSocket(t *testing.T) {
	t.Setenv(notifyVariable, filepath.Join(t.TempDir(), "missing"))
	manager := takeServiceManager(true)
	assert.Empty(t, os.Getenv(notifyVariable))
	assert.Error(t, manager.ready())
	assert.Empty(t, os.Getenv(notifyVariable))
}
