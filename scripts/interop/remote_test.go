//go:build interop

package interop

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/internal/parallel"
	"seqfs/internal/seqtest"
	"seqfs/internal/storage"
	"seqfs/scripts/internal/servers"
)

const (
	// outageDeadline is what docs/remote.md promises for a read of a server that has gone silent.
	outageDeadline = time.Minute
	remoteReaders  = 16
)

// useSettings gives this process, and those that it starts, no settings for remote stores but these.
func useSettings(t *testing.T, settings []string) {
	t.Helper()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); servers.IsSetting(name) {
			t.Setenv(name, "") // restores it afterwards
			require.NoError(t, os.Unsetenv(name))
		}
	}
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		t.Setenv(name, value)
	}
}

// noiseFile writes random bytes to a local file.
func noiseFile(t *testing.T, size int) (name string, content []byte) {
	t.Helper()
	name, content = filepath.Join(t.TempDir(), "noise"), make([]byte, size)
	for i := range content {
		content[i] = byte(rand.Uint32())
	}
	require.NoError(t, os.WriteFile(name, content, 0o644))
	return name, content
}

func openRemote(t *testing.T, store storage.Store, name string) storage.File {
	t.Helper()
	entry, err := store.Stat(name)
	require.NoError(t, err)
	file, err := store.Open(entry)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, file.Close()) })
	return file
}

// compareRange reads a range, and fails unless it holds the bytes that want has there.
func compareRange(file io.ReaderAt, want []byte, offset, size int) error {
	got := make([]byte, min(size, len(want)-offset))
	if _, err := file.ReadAt(got, int64(offset)); err != nil {
		return err
	}
	if !bytes.Equal(want[offset:offset+len(got)], got) {
		return fmt.Errorf("wrong bytes in the %d at offset %d", len(got), offset)
	}
	return nil
}

// requireRightBytes reads file in order, and then at random from many goroutines.
func requireRightBytes(t *testing.T, file io.ReaderAt, want []byte) {
	t.Helper()
	for offset := 0; offset < len(want); offset += 100_000 {
		require.NoError(t, compareRange(file, want, offset, 100_000))
	}
	_, err := parallel.Collect(remoteReaders, make([]int, 100), func(int) (int, error) {
		return 0, compareRange(file, want, rand.IntN(len(want)), 1+rand.IntN(300_000))
	})
	require.NoError(t, err)
}

// readInParallel is seqtest.ReadTree with many readers.
func readInParallel(t *testing.T, dir string) map[string]string {
	t.Helper()
	tree := os.DirFS(dir)
	var names []string
	require.NoError(t, fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	contents, err := parallel.Collect(remoteReaders, names, func(name string) ([]byte, error) {
		return fs.ReadFile(tree, name)
	})
	require.NoError(t, err)
	files := map[string]string{}
	for i, name := range names {
		files[name] = string(contents[i])
	}
	return files
}

// requireMountsAsLocal compares the mount of a remote source with the mount of its local copy.
func requireMountsAsLocal(t *testing.T, url, local string) {
	t.Helper()
	want, got := seqtest.ReadTree(t, seqtest.Mount(t, local)), readInParallel(t, seqtest.Mount(t, url))
	require.NotEmpty(t, want)
	require.Equal(t, len(want), len(got), "number of files")
	for name := range want {
		require.True(t, want[name] == got[name], "%s differs", name)
	}
}

// The job that Cluster.java writes has 300 log files of 500 lines.
func jobFile(part, number int) string {
	return path.Join(fmt.Sprint("host", part), fmt.Sprintf("%03d.log", number))
}

// requireOutageAndRecovery silences proxies under a mount of the job, and then lets them speak again.
func requireOutageAndRecovery(t *testing.T, url, localJob string, proxies ...*servers.Proxy) {
	t.Helper()
	silence := func(silent bool) {
		for _, proxy := range proxies {
			proxy.SetSilent(silent)
		}
	}
	runSeqfs(t, "index", url) // so that the mount holds no block yet
	mount, name := seqtest.Mount(t, url), jobFile(1, 50)
	defer silence(false)
	silence(true)
	start := time.Now()
	_, err := os.ReadFile(filepath.Join(mount, name))
	require.ErrorIs(t, err, syscall.EIO)
	require.Less(t, time.Since(start), outageDeadline)

	silence(false)
	got, err := os.ReadFile(filepath.Join(mount, name))
	require.NoError(t, err)
	require.True(t, runSeqfs(t, "cat", localJob, name) == string(got))
}

// TestRemote shares one cluster among its subtests, since it takes a while to start.
func TestRemote(t *testing.T) {
	cluster := startCluster(t, servers.Simple)
	job := filepath.Join(t.TempDir(), "job")
	cluster.do(t, "write-job", job)
	t.Run("HDFS", func(t *testing.T) { testHDFS(t, cluster, job) })
	t.Run("WebHDFS", func(t *testing.T) { testWebHDFS(t, cluster, job) })
	t.Run("store on HDFS", func(t *testing.T) { testHDFSStore(t, cluster) })
	t.Run("Spark", func(t *testing.T) { testSpark(t, cluster, job) })
	t.Run("S3", func(t *testing.T) { testS3(t, job) })
	t.Run("HDFS faults", func(t *testing.T) { testHDFSFaults(t, cluster) })
}
