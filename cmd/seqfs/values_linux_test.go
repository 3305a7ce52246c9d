package main

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
)

func TestALazyMountLogsAnUnknownClassOnce(t *testing.T) {
	seqtest.NeedMounts(t)
	orders, err := os.ReadFile(seqtest.Sample(t, "values/sqoop/orders/part-m-00000"))
	require.NoError(t, err)
	source := dirOfBytes(t, map[string][]byte{"a/part": orders, "b/part": orders})
	index := filepath.Join(t.TempDir(), "index")
	for _, run := range []string{"scanning", "from the index"} {
		dir := filepath.Join(t.TempDir(), "mnt")
		server := seqtest.Command(t, "mount", "-f", "--lazy", "--index", index, source, dir)
		pipe, err := server.StderrPipe()
		require.NoError(t, err)
		require.NoError(t, server.Start())
		t.Cleanup(func() { seqtest.Run(t, "unmount", dir) })
		stderr := bufio.NewReader(pipe)
		line, err := stderr.ReadString('\n')
		require.NoError(t, err)
		require.Contains(t, line, "mounted")

		for _, name := range []string{"a/part", "b/part"} {
			_, err := os.ReadFile(filepath.Join(dir, name))
			require.NoError(t, err)
		}
		stdoutOf(t, "unmount", dir)
		log, err := io.ReadAll(stderr)
		require.NoError(t, err)
		require.NoError(t, server.Wait())
		const notice = ": values of the unknown class ORDERS show as bytes; --value-schema decodes them\n"
		require.Equal(t, 1, strings.Count(string(log), dir+notice), "%s: %s", run, log)
	}
}
