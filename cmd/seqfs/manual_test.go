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

// missingTool returns a program that an example runs and this machine lacks, or "".
func missingTool(example string) string {
	for _, tool := range []string{"duckdb", "jq", "lnav"} {
		if _, err := exec.LookPath(tool); err != nil && strings.Contains(example, "$ "+tool+" ") {
			return tool
		}
	}
	return ""
}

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
			if tool := missingTool(block[1]); tool != "" && os.Getenv("CI") != "true" {
				t.Logf("%s: an example is passed over, as %s is not installed", page, tool)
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
			if strings.Contains(script, "lnav") { // which keeps its settings there
				cmd.Env = append(cmd.Env, "XDG_CONFIG_HOME="+t.TempDir())
			}
			require.Equal(t, want, seqtest.Finish(t, cmd).Stdout, script)
		}
	}
}
