//go:build interop

package interop

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/internal/storage"
	"seqfs/internal/storage/s3"
	"seqfs/scripts/internal/servers"
)

func testS3(t *testing.T, job string) {
	server, err := servers.StartS3()
	require.NoError(t, err)
	t.Cleanup(server.Close)
	useSettings(t, server.Settings())
	store, err := s3.New(servers.Bucket, s3.Options{}, config.WithHTTPClient(servers.LoopbackClient()))
	require.NoError(t, err)
	upload := func(t *testing.T, local, key string) string {
		url, err := server.Upload(local, key)
		require.NoError(t, err)
		return url
	}
	url := upload(t, job, "job")

	t.Run("store reads right bytes until the object is replaced", func(t *testing.T) {
		const key = "odd names/a+b %41?#é"
		local, want := noiseFile(t, 9<<20)
		upload(t, local, key)
		listed, err := store.ReadDir("/odd names")
		require.NoError(t, err)
		require.Len(t, listed, 1)
		require.Equal(t, "/"+key, listed[0].Path)
		requireRightBytes(t, openRemote(t, store, "/"+key), want)

		file := openRemote(t, store, "/"+key)
		require.NoError(t, server.Put(key, make([]byte, len(want))))
		require.ErrorIs(t, compareRange(file, want, 0, 100), storage.ErrChanged)
		_, err = store.Stat("/odd")
		require.ErrorIs(t, err, fs.ErrNotExist)
	})

	t.Run("index store", func(t *testing.T) { testS3Store(t, server) })
	t.Run("outputs", func(t *testing.T) { testS3Outputs(t, server) })

	t.Run("a job mounts as its local copy", func(t *testing.T) {
		requireMountsAsLocal(t, "s3a://"+servers.Bucket+"/job/", job)
	})

	t.Run("a prefix of 1,100 objects mounts as its local copy", func(t *testing.T) {
		part, err := os.ReadFile(seqtest.Sample(t, "writables/int.seq"))
		require.NoError(t, err)
		local := t.TempDir()
		for i := range 1100 {
			require.NoError(t, os.WriteFile(filepath.Join(local, fmt.Sprintf("part-%05d", i)), part, 0o644))
		}
		requireMountsAsLocal(t, upload(t, local, "many"), local)
	})

	t.Run("another host mounts by a shared index and fetches about one block for a file", func(t *testing.T) {
		const storedBlock = 600_000 // Hadoop's 1 MB of hex digits, deflated
		index := filepath.Join(t.TempDir(), "job.index")
		runSeqfs(t, "index", url, "--index", index)
		server.Proxy.TakeTraffic()
		mount := seqtest.Mount(t, "s3a://"+servers.Bucket+"/job", "--index", index)
		require.Less(t, server.Proxy.TakeTraffic().Bytes, int64(32<<10))
		_, err := os.ReadFile(filepath.Join(mount, jobFile(1, 42)))
		require.NoError(t, err)
		require.Less(t, server.Proxy.TakeTraffic().Bytes, int64(3*storedBlock))
	})

	t.Run("an object replaced while mounted gives EIO", func(t *testing.T) {
		url := upload(t, job, "replaced")
		runSeqfs(t, "index", url)
		mount := seqtest.Mount(t, url)
		upload(t, filepath.Join(job, "part-r-00000"), "replaced/part-r-00001")
		_, err := os.ReadFile(filepath.Join(mount, jobFile(1, 50)))
		require.ErrorIs(t, err, syscall.EIO)
		_, err = os.ReadFile(filepath.Join(mount, jobFile(2, 50)))
		require.NoError(t, err)
	})

	t.Run("a silent server gives EIO until it returns", func(t *testing.T) {
		requireOutageAndRecovery(t, url, job, server.Proxy)
	})

	t.Run("a wrong key is refused and not printed", func(t *testing.T) {
		t.Setenv("AWS_SECRET_ACCESS_KEY", "dummy-wrong-key")
		result := seqtest.Run(t, "ls", url)
		require.Equal(t, 2, result.Status)
		require.Contains(t, result.Stderr, url)
		require.Contains(t, result.Stderr, "SignatureDoesNotMatch")
		require.NotContains(t, result.Stderr, "dummy-wrong-key")
	})
}

func testS3Outputs(t *testing.T, server *servers.S3) {
	const root = "s3://" + servers.Bucket + "/written/"
	testMergeWithin(t, "s3://"+servers.Bucket+"/merged")
	requireSameObject := func(local, key string) {
		want, err := os.ReadFile(local)
		require.NoError(t, err)
		got, err := server.Get("written/" + key)
		require.NoError(t, err)
		require.True(t, bytes.Equal(want, got), key)
	}
	store, err := s3.New(servers.Bucket, s3.Options{}, config.WithHTTPClient(servers.LoopbackClient()))
	require.NoError(t, err)
	for _, size := range []int{0, 100, 17 << 20} {
		local, data := noiseFile(t, size)
		out, err := store.Create("/written/a+b %41?#é", storage.CreateOptions{Replace: true})
		require.NoError(t, err)
		_, err = out.Write(data)
		require.NoError(t, err)
		require.NoError(t, out.Commit())
		requireSameObject(local, "a+b %41?#é")
	}

	table := filepath.Join(t.TempDir(), "table.tsv")
	require.NoError(t, os.WriteFile(table, []byte("b\t2\na\t1\n"), 0o644))
	args := []string{"import", table, root + "map", "--key", "1:text", "--value", "2:int", "--mapfile", "--no-header"}
	runSeqfs(t, args...)
	require.Contains(t, seqtest.Run(t, args...).Stderr, "--force")
	runSeqfs(t, append(args, "--force")...)
	require.Equal(t, "a\t1\nb\t2\n", runSeqfs(t, "text", root+"map"))

	// A signal finds an upload with parts on the server.
	pack := seqtest.Command(t, "import", "-", root+"never.seq", "--key", "1:text", "--value", "2:text",
		"--compression", "none", "--no-header")
	input, err := pack.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, pack.Start())
	defer func() { _ = pack.Process.Kill() }() // fails if it has ended
	for uploads := 0; uploads == 0; {
		_, err = io.WriteString(input, strings.Repeat("key\t"+strings.Repeat("v", 1000)+"\n", 1000))
		require.NoError(t, err)
		uploads, err = server.Uploads()
		require.NoError(t, err)
	}
	require.NoError(t, pack.Process.Signal(syscall.SIGTERM))
	require.ErrorContains(t, pack.Wait(), "terminated")
	uploads, err := server.Uploads()
	require.NoError(t, err)
	require.Zero(t, uploads)
	_, err = store.Stat("/written/never.seq")
	require.ErrorIs(t, err, fs.ErrNotExist)
}
