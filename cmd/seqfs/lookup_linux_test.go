package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/internal/seqtest/archive"
)

const (
	annIn     = "2027-01-03 13:05:00,000 user=ann in\n"
	annFailed = "2027-01-03 13:19:59,999 user=ann failed\n\tat Main.run\n"
	bobIn     = "2027-01-03 13:10:00,000 user=bob in\n"
	bobOut    = "2027-01-03 13:20:00,000 user=bob out\n"
)

// timedLogs returns a source with a directory for each of two hosts.
func timedLogs(t *testing.T) string {
	source := t.TempDir()
	for host, text := range map[string]string{"a": annIn + annFailed, "b": bobOut + bobIn} {
		var pairs []archive.Pair
		for line := range strings.Lines(text) {
			pairs = append(pairs, archive.Pair{Key: "app.log", Value: strings.TrimSuffix(line, "\n")})
		}
		archive.Format{}.Write(t, filepath.Join(source, host, "part"), pairs)
	}
	return source
}

func TestBadSelectorsAreRefusedBeforeTheSourceIsRead(t *testing.T) {
	for flags, message := range map[string]string{
		"--by user":                             "NAME=SELECTOR",
		"--by user=":                            "regex:",
		"--by user=xpath:a":                     "regex:",
		"--by user=regex:(":                     "missing closing )",
		"--by user=field:0":                     "from 1",
		"--by user=json:":                       `"user"`,
		"--by =json:a":                          "a name has",
		"--by a/b=json:a":                       "a name has",
		"--by time=json:a":                      "give --time",
		"--by user=json:a --by user=json:b":     "defined twice",
		"--by key=json:a --key-field 1":         "defined twice",
		"--time begin":                          "give start, or a selector",
		"--time start --time-format %Q":         "%Q",
		"--time-format %F":                      "--time",
		"--time start --time-zone Mars/Olympus": "Mars/Olympus",
	} {
		args := append([]string{"ls", "no-such-source"}, strings.Fields(flags)...)
		requireRefusal(t, seqtest.Run(t, args...), statusFailure, message)
	}
	seqtest.NeedMounts(t)
	requireRefusal(t, seqtest.Run(t, "mount", "no-such-source", t.TempDir(), "-o", "by=a=field:1,by=a=field:2"),
		statusFailure, "defined twice")
}

func TestASelectorThatMatchesNothingShowsALine(t *testing.T) {
	result := seqtest.Run(t, "ls", timedLogs(t), "--by", "user=json:user", "--time", "json:at")
	sample := fmt.Sprintf("; the first line is %q", strings.TrimSuffix(annIn, "\n"))
	assert.Contains(t, result.Stderr, "so by-user is empty"+sample)
	assert.Contains(t, result.Stderr, "so by-time is empty"+sample)

	result = seqtest.Run(t, "cat", timedLogs(t), "timeline", "--time", "field:1", "--delimiter", " user")
	assert.Contains(t, result.Stderr, "leave out 1 event with no time")
	assert.Equal(t, annIn+bobIn+strings.TrimSuffix(annFailed, "\tat Main.run\n")+bobOut, result.Stdout)
}

func TestAMalformedRangeIsAbsentAndSaysWhy(t *testing.T) {
	const name, reason = "by-time/2027-01-03T13:05-13:20", "two dots go between"
	source := timedLogs(t)
	requireRefusal(t, seqtest.Run(t, "ls", source, name, "--time", "start"), 1, reason)

	seqtest.NeedMounts(t)
	cache := t.TempDir()
	script := inShell(t, `seqfs mount --time start "$1" "$2" 2>/dev/null; trap 'seqfs unmount "$2"' EXIT; ls "$2/$3"`,
		source, t.TempDir(), name)
	script.Env = append(script.Env, "XDG_CACHE_HOME="+cache, "LC_ALL=C")
	assert.Contains(t, seqtest.Finish(t, script).Stderr, "No such file or directory")
	log, err := os.ReadFile(filepath.Join(cache, "seqfs", logName))
	require.NoError(t, err)
	assert.Contains(t, string(log), reason)
}

func TestLookupsAsMountOptions(t *testing.T) {
	dir := seqtest.Mount(t, timedLogs(t), "-o",
		`by=user=regex:user=(\w+),by="verb=regex:(\w{2,6})$",time=start,time_zone=Asia/Tokyo`)
	for script, want := range map[string]string{
		"LC_ALL=C ls":                                   "a\nb\nby-key\nby-time\nby-user\nby-verb\n",
		"cat by-user/ann/a/app.log":                     annIn + annFailed,
		"cat by-verb/in/timeline":                       annIn + bobIn,
		"cat b/by-user/bob/timeline":                    bobIn + bobOut,
		"cat by-time/2027-01-03T04:05Z..04:20/timeline": annIn + bobIn + annFailed,
		"cat by-verb/run/by-user/ann/timeline-paths":    "a/app.log\t" + annFailed,
	} {
		require.Equal(t, seqtest.Result{Stdout: want}, seqtest.Finish(t, inShell(t, `cd "$1"; `+script, dir)), script)
	}
	// With those filters in the kernel's cache, a walk still meets each record once.
	want := map[string]string{"a/app.log": annIn + annFailed, "b/app.log": bobOut + bobIn}
	require.Equal(t, want, seqtest.ReadTree(t, dir))
}
