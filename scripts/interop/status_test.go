//go:build interop

package interop

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/internal/seqtest/archive"
	"seqfs/scripts/internal/servers"
)

func TestStatusAnswersWhileAMountHangs(t *testing.T) {
	server, err := servers.StartS3()
	require.NoError(t, err)
	t.Cleanup(server.Close)
	useSettings(t, server.Settings())
	require.NoError(t, server.Put("logs/day/x", archive.Format{}.Bytes(t, []archive.Pair{{Key: "a", Value: "1"}})))
	mount := seqtest.Mount(t, "s3://"+servers.Bucket+"/logs", "--lazy", "--layout", "records")
	runSeqfs(t, "status", mount)

	server.Proxy.SetSilent(true)
	cat := exec.Command("cat", filepath.Join(mount, "day", "x"))
	require.NoError(t, cat.Start())
	ended := make(chan error, 1)
	go func() { ended <- cat.Wait() }()
	for range 5 {
		assert.Contains(t, runSeqfs(t, "status", "--json", mount), `"records":0`)
	}
	assert.Empty(t, ended, "the read still waits")
	server.Proxy.SetSilent(false)
	<-ended
}
