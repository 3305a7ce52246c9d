//go:build interop

package interop

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"seqfs/internal/seqtest"
)

// Each case has a mount of its own, so that none is served from the page cache that another filled.
func TestUnixToolsOnGoSourcePackedByHadoop(t *testing.T) {
	original := filepath.Join(strings.TrimSpace(outputOf(t, exec.Command("go", "env", "GOROOT"))), "src")
	archive := filepath.Join(t.TempDir(), "go.seq")
	runHadoop(t, "pack-files", original, archive, "block", "default")

	for name, script := range map[string]string{
		"grep": `grep -ra x *`,
		"find": `find . -type f -printf '%s %p\n' -o -printf '%y %p\n'`,
		"tail": `find . -type f -print0 | sort -z | xargs -0 tail -v -n 3`,
	} {
		t.Run(name, func(t *testing.T) {
			requireSameLines(t, bash(t, original, script), bash(t, seqtest.Mount(t, archive), script))
		})
	}

	for name, script := range map[string]string{
		"diff":  `diff -r . "$1"`,
		"cp":    `cp -r . "$2" && diff -r "$2" "$1"`,
		"tar":   `tar --sparse -c . | tar -x -C "$2" && diff -r "$2" "$1"`,
		"rsync": `rsync -a . "$2" && diff -r "$2" "$1"`,
	} {
		t.Run(name, func(t *testing.T) {
			copied := t.TempDir()
			defer bash(t, copied, `chmod -R u+w .`) // copies keep the mount's read-only modes
			require.Empty(t, bash(t, seqtest.Mount(t, archive), script, original, copied))
		})
	}

	t.Run("du", func(t *testing.T) {
		number := func(dir, script string) int {
			n, err := strconv.Atoi(strings.TrimSpace(bash(t, dir, script)))
			require.NoError(t, err)
			return n
		}
		size := number(original, `find . -type f -exec cat {} + | wc -c`)
		entries := number(original, `find . | wc -l`)
		used := number(seqtest.Mount(t, archive), `du -s -B1 . | cut -f1`)
		require.GreaterOrEqual(t, used, size)
		require.LessOrEqual(t, used, size+4096*entries)
	})

	t.Run("mmap", func(t *testing.T) {
		mount := seqtest.Mount(t, archive)
		for name, content := range seqtest.ReadTree(t, original) {
			if content != "" {
				requireMapsAs(t, filepath.Join(mount, name), []byte(content))
			}
		}
	})
}

// bash runs script in dir, with args as $1 and onwards.
func bash(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	cmd := exec.Command("bash", append([]string{"-o", "pipefail", "-c", script, "bash"}, args...)...)
	cmd.Dir = dir
	return outputOf(t, cmd)
}

func requireMapsAs(t *testing.T, path string, want []byte) {
	t.Helper()
	f, err := os.Open(path)
	require.NoError(t, err)
	defer f.Close()
	mapped, err := unix.Mmap(int(f.Fd()), 0, len(want), unix.PROT_READ, unix.MAP_SHARED)
	require.NoError(t, err)
	same := bytes.Equal(want, mapped)
	require.NoError(t, unix.Munmap(mapped))
	require.True(t, same, path)
}
