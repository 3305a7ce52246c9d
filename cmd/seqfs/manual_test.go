package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
)

var consoleBlock = regexp.MustCompile("(?s)```console\n(.*?)```")

// TestTheManualIsTrue runs each console block of the manual, and expects exactly the output that it shows.
func TestTheManualIsTrue(t *testing.T) {
	seqtest.NeedMounts(t)
	t.Setenv("GOFLAGS", "-buildvcs=false")
	cache, err := os.UserCacheDir() // before the command's environment hides it from "go run"
	require.NoError(t, err)
	if os.Getenv("GOCACHE") == "" {
		t.Setenv("GOCACHE", filepath.Join(cache, "go-build"))
	}
	for _, page := range []string{"README.md", "docs/values.md", "docs/recipes.md", "docs/bad-days.md"} {
		text, err := os.ReadFile(filepath.Join(seqtest.Root(), page))
		require.NoError(t, err)
		blocks := consoleBlock.FindAllStringSubmatch(string(text), -1)
		require.NotEmpty(t, blocks, page)
		for _, block := range blocks {
			if _, err := exec.LookPath("duckdb"); err != nil && os.Getenv("CI") != "true" &&
				strings.Contains(block[1], "$ duckdb") {
				t.Logf("%s: an example is passed over, as duckdb is not installed", page)
				continue
			}
			script, want := "exec 2>&1; set +e\n", ""
			for line := range strings.Lines(strings.ReplaceAll(block[1], "/tmp/", t.TempDir()+"/")) {
				if command, ok := strings.CutPrefix(line, "$ "); ok {
					script += command
				} else {
					want += line
				}
			}
			cmd := inShell(t, script)
			cmd.Dir = seqtest.Root()
			require.Equal(t, want, seqtest.Finish(t, cmd).Stdout, script)
		}
	}
}
