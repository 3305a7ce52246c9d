package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/internal/seqtest/archive"
	"seqfs/seqfile"
)

// stdoutOf runs a command that must succeed.
func stdoutOf(t *testing.T, args ...string) string {
	t.Helper()
	result := seqtest.Run(t, args...)
	require.Zero(t, result.Status, result.Stderr)
	return result.Stdout
}

// requireRefusal checks that a command ended with a status and one line that holds each fragment.
func requireRefusal(t *testing.T, result seqtest.Result, status int, fragments ...string) {
	t.Helper()
	require.Equal(t, status, result.Status, result.Stderr)
	require.Equal(t, 1, strings.Count(result.Stderr, "\n"), result.Stderr)
	for _, fragment := range fragments {
		require.Contains(t, result.Stderr, fragment)
	}
}

// inShell prepares a script that finds seqfs on its PATH.
func inShell(t *testing.T, script string, args ...string) *exec.Cmd {
	cmd := exec.Command("bash", append([]string{"-euo", "pipefail", "-c", script, "bash"}, args...)...)
	cmd.Env = append(seqtest.Command(t).Env, "PATH="+filepath.Dir(seqtest.Binary(t))+":"+os.Getenv("PATH"))
	return cmd
}

func smallLogs(t *testing.T) string {
	return archive.Format{Compression: seqfile.PerBlock}.Temp(t, []archive.Pair{
		{Key: "logs/b.log\t7", Value: "one"},
		{Key: "logs/d/a.log\ta/b", Value: "two"},
		{Key: "logs/d/a.log\t7", Value: "three"},
		{Key: "logs/b.log\t7", Value: "four"},
	})
}

func TestQueriesWithoutAMount(t *testing.T) {
	source := smallLogs(t)
	for _, c := range []struct {
		command string
		want    string
	}{
		{"ls", "b.log\nd\nby-key\n"},
		{"ls -R", "b.log\nd\nd/a.log\nby-key\n"},
		{"ls by-key", ""},
		{"ls by-key --list-keys", "7\na%2Fb\n"},
		{"ls by-key/a%2Fb", "d\n"},
		{"ls --strip-prefix=", "logs\nby-key\n"},
		{"ls --layout records", "archive.seq\nby-key\n"},
		{"cat b.log /d/a.log", "7\tone\n7\tfour\na/b\ttwo\n7\tthree\n"},
		{"cat b.log --values-only", "one\nfour\n"},
		{"cat by-key/7/b.log", "one\nfour\n"},
		{"get 7", "b.log\tone\nb.log\tfour\nd/a.log\tthree\n"},
		{"get 7 -l", "b.log\nd/a.log\n"},
		{"get a/b d/a.log", "two\n"},
		{"get f --key-regex \\t(f)", "b.log\t7\tfour\n"},
		{"keys", "7\t3\na/b\t1\n"},
		{"keys --key-field 2 --delimiter o", "ne\t1\nur\t1\n"},
	} {
		require.Equal(t, c.want, stdoutOf(t, slices.Insert(strings.Fields(c.command), 1, source)...), c.command)
	}
	require.Regexp(t, `^-r--r--r-- +13 \d{4}-\d\d-\d\d [\d:]{8} b.log\n$`, stdoutOf(t, "ls", "-l", source, "b.log"))
}

func TestWhatIsAbsentGivesStatus1(t *testing.T) {
	source := smallLogs(t)
	for _, command := range []string{"ls nothing", "ls by-key/a%2fb", "cat b.log/x", "cat by-key/a%2Fb/b.log", "get 8",
		"get a/b b.log"} {
		requireRefusal(t, seqtest.Run(t, slices.Insert(strings.Fields(command), 1, source)...), statusNoMatch,
			"no such key or path")
	}
	result := seqtest.Run(t, "cat", source, "nothing", "by-key/7/b.log")
	require.Equal(t, statusNoMatch, result.Status)
	require.Equal(t, "one\nfour\n", result.Stdout)
}

func TestWrongUsageIsFoundBeforeTheSourceIsRead(t *testing.T) {
	for flags, message := range map[string]string{
		"--key-regex (":               "missing closing )",
		"--key-field 0":               "numbered from 1",
		"--key-field 1 --key-regex a": "not from both",
		"--delimiter ,":               "needs --key-field",
		"--value-schema a:word":       "value schema",
		"--layout tree":               "use lines, files or records",
		"--cache-size lots":           "such as",
		"--salvag":                    "did you mean --salvage?",
	} {
		requireRefusal(t, seqtest.Run(t, append([]string{"ls", "no-such-source"}, strings.Fields(flags)...)...),
			statusFailure, message)
	}
	require.Contains(t, seqtest.Run(t, "mont").Stderr, "mount")
}

func TestKeysFromLinesSayWhenNothingMatched(t *testing.T) {
	result := seqtest.Run(t, "keys", smallLogs(t), "--key-regex", "trace=(.+)")
	require.Contains(t, result.Stderr, `no line has a key, so by-key is empty; the first line is "7\tone"`)
}

func TestSchemas(t *testing.T) {
	source := seqtest.Sample(t, "custom/donations.seq")
	lines := stdoutOf(t, "cat", source, "donations.seq", "--values-only", "--value-schema", donationFields)
	require.Equal(t, 30, strings.Count(lines, "\n"))
	for line := range strings.Lines(lines) {
		require.Len(t, strings.Split(line, "\t"), 9)
	}
	require.Contains(t, lines, "\U0001F600")
	requireRefusal(t, seqtest.Run(t, "ls", source, "--value-schema", donationFields+",extra:long"), statusFailure,
		"record 1 ", "extra")
}

func TestGetOnAMapFileSeeksWithoutAnIndex(t *testing.T) {
	var want strings.Builder
	for value := 100; value < 450; value++ {
		fmt.Fprintln(&want, value)
	}
	for _, name := range []string{"dups-none", "dups-block"} {
		source, index := seqtest.Sample(t, "mapfiles/"+name), filepath.Join(t.TempDir(), "index")
		require.Equal(t, want.String(), stdoutOf(t, "get", source, "dup", name, "--index", index))
		require.Equal(t, name+"\n", stdoutOf(t, "get", "-l", source, "dup", "--index", index))
		require.Equal(t, statusNoMatch, seqtest.Run(t, "get", source, "dup", "other", "--index", index).Status)
		require.NoFileExists(t, index)
		require.Equal(t, want.String(), stdoutOf(t, "cat", source, "by-key/dup/"+name))
	}
	numbers := seqtest.Sample(t, "mapfiles/int-block")
	require.Equal(t, stdoutOf(t, "cat", numbers, "by-key/-598/int-block"),
		stdoutOf(t, "get", numbers, "--", "-598", "int-block"))
	require.Equal(t, statusNoMatch, seqtest.Run(t, "get", numbers, "02").Status)
}

func TestInfo(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(dir, "spark"), os.DirFS(seqtest.Sample(t, "producers/spark-sequencefile"))))
	require.NoError(t, os.CopyFS(filepath.Join(dir, "custom"), os.DirFS(seqtest.Sample(t, "custom"))))
	requireRefusal(t, seqtest.Run(t, "info", dir), statusDamaged, "donations-torn.seq", "offset 4006", "cut short",
		"--salvage")

	var got struct {
		Parts, Records, Files int
		Skipped               []struct{ Path string }
		Lost                  []struct{ Start, End int }
	}
	require.NoError(t, json.Unmarshal([]byte(stdoutOf(t, "info", "--json", "--salvage", dir)), &got))
	require.Equal(t, []int{6, 150 + 30 + 30 + 24, 6}, []int{got.Parts, got.Records, got.Files})
	require.Len(t, got.Skipped, 3)
	require.Equal(t, []struct{ Start, End int }{{4006, 4096}}, got.Lost)
	require.Contains(t, stdoutOf(t, "info", "--salvage", dir), "custom/donations.seq.text: not a SequenceFile")
}

func TestAClosedPipeEndsCommandsQuietly(t *testing.T) {
	var pairs []archive.Pair
	for i := range 50_000 {
		pairs = append(pairs, archive.Pair{Key: fmt.Sprint("a.log\t", i), Value: "value"})
	}
	source := archive.Format{}.Temp(t, pairs)
	for _, args := range [][]string{{"cat", source, "a.log"}, {"keys", source}, {"ls", source, "by-key", "--list-keys"}} {
		cmd := seqtest.Command(t, args...)
		var stderr strings.Builder
		cmd.Stderr = &stderr
		pipe, err := cmd.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, cmd.Start())
		_, err = bufio.NewReader(pipe).ReadString('\n')
		require.NoError(t, err)
		require.NoError(t, pipe.Close())
		require.ErrorContains(t, cmd.Wait(), "broken pipe")
		require.Empty(t, stderr.String())
	}
}

func TestNamesCannotActOnATerminal(t *testing.T) {
	terminal := stdout{terminal: true}
	for name, want := range map[string]string{
		"plain name.txt": "plain name.txt",
		"\x1b[2J'":       `$'\x1b[2J\''`,
		"a\nb\xff":       `$'a\nb\xff'`,
		"\u009b\u202e":   `$'\u009b\u202e'`,
	} {
		require.Equal(t, want, terminal.name(name))
		require.Equal(t, name, stdout{}.name(name))
	}
}

// awkwardNames returns an archive in which every file has other content, and the names that are not a matter of
// digests.
func awkwardNames(t *testing.T) (source string, count int, want map[string]string) {
	long := strings.Repeat("n", 1995)
	want = map[string]string{}
	var pairs []archive.Pair
	for i, c := range [][2]string{
		{"a/b", "a/b"}, {"a", "a~2"}, {"a/", "a~3"}, {"/a", "a~4"}, {"./a", "a~5"}, {"../../x", "%2E%2E/%2E%2E/x"},
		{".", "unnamed"}, {"", "unnamed~2"}, {"dup.txt", "dup.txt"}, {"dup.txt", "dup~3.txt"}, {"dup~2.txt", "dup~2.txt"},
		{"by-key", "by-key~2"}, {"\x00", "%00"}, {"\n", "\n"}, {"\xff", "\xff"},
		{".go-fuse-epoll-hack", ".go-fuse-epoll-hack~2"},
		{long + "1.txt"}, {long + "2.txt"},
	} {
		pairs = append(pairs, archive.Pair{Key: c[0], Value: fmt.Sprint("record ", i)})
		if c[1] != "" {
			want[c[1]] = pairs[i].Value
		}
	}
	return archive.Format{Binary: true}.Temp(t, pairs), len(pairs), want
}

func requireEachRecordOnce(t *testing.T, got map[string]string, count int, want map[string]string) {
	require.Len(t, got, count)
	require.Len(t, slices.Compact(slices.Sorted(maps.Values(got))), count)
	require.Subset(t, got, want)
}

func TestExtractGivesEveryRecordOnce(t *testing.T) {
	source, count, want := awkwardNames(t)
	for _, name := range []string{"by-key", ".go-fuse-epoll-hack"} {
		want[name] = want[name+"~2"]
		delete(want, name+"~2")
	}
	top := t.TempDir()
	stdoutOf(t, "extract", source, filepath.Join(top, "x/y/out"), "--layout", "files")
	requireEachRecordOnce(t, seqtest.ReadTree(t, filepath.Join(top, "x/y/out")), count, want)
	require.Len(t, seqtest.ReadTree(t, top), count)
}

func TestExtractStaysInsideItsDirectory(t *testing.T) {
	source, out, outside := smallLogs(t), t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(outside, "victim"), []byte("mine"), 0o666))
	require.NoError(t, os.Symlink(filepath.Join(outside, "victim"), filepath.Join(out, "b.log")))
	require.NoError(t, os.Symlink(outside, filepath.Join(out, "d")))

	requireRefusal(t, seqtest.Run(t, "extract", source, out, "b.log"), statusFailure, "b.log exists; --force")
	requireRefusal(t, seqtest.Run(t, "extract", source, out, "d", "--force"), statusFailure)
	require.NoError(t, os.Remove(filepath.Join(out, "d")))
	stdoutOf(t, "extract", source, out, "--force", "b.log", "by-key/a%2Fb")
	require.Equal(t, map[string]string{"b.log": "7\tone\n7\tfour\n", "by-key/a%2Fb/d/a.log": "two\n"},
		seqtest.ReadTree(t, out))
	require.Equal(t, map[string]string{"victim": "mine"}, seqtest.ReadTree(t, outside))
	stdoutOf(t, "extract", source, t.TempDir(), "d/a.log", "d", "d")
}

// withBadValues returns an archive of ten files, a block each. The values of the last are damaged, which no key shows.
func withBadValues(t *testing.T) (source string, intact map[string]string) {
	intact = map[string]string{}
	var pairs []archive.Pair
	for i := range 10 {
		pairs = append(pairs, archive.Pair{Key: fmt.Sprint(i, ".txt"), Value: strings.Repeat(fmt.Sprint(i), 200)})
		intact[pairs[i].Key] = pairs[i].Value
	}
	delete(intact, "9.txt")
	data := archive.Format{Compression: seqfile.PerBlock, BlockSize: 100, Binary: true}.Bytes(t, pairs)
	data[len(data)-1] ^= 1
	source = filepath.Join(t.TempDir(), "damaged.seq")
	require.NoError(t, os.WriteFile(source, data, 0o666))
	return source, intact
}

func TestDamageInValuesCostsOnlyItsFiles(t *testing.T) {
	source, intact := withBadValues(t)
	out := t.TempDir()
	requireRefusal(t, seqtest.Run(t, "extract", source, out), statusDamaged, "9.txt", "checksum")
	require.Equal(t, intact, seqtest.ReadTree(t, out))

	salvaged := seqtest.Run(t, "ls", "--salvage", source)
	require.Zero(t, salvaged.Status)
	require.Equal(t, slices.Sorted(maps.Keys(intact)), strings.Fields(salvaged.Stdout))
	require.Contains(t, salvaged.Stderr, "lost bytes")
}

func TestDamageDoesNotSwayTheGuess(t *testing.T) {
	pairs := []archive.Pair{{Key: "a.jpg", Value: strings.Repeat("a", 200)}, {Key: "b.jpg", Value: "b"}}
	format := archive.Format{Compression: seqfile.PerBlock, BlockSize: 100, Binary: true}
	source, firstBlockEnd := filepath.Join(t.TempDir(), "damaged.seq"), len(format.Bytes(t, pairs[:1]))
	data := format.Bytes(t, pairs)
	data[firstBlockEnd-1] ^= 1

	require.NoError(t, os.WriteFile(source, data, 0o666))
	require.Equal(t, "a.jpg\nb.jpg\n", stdoutOf(t, "ls", source))
	require.Equal(t, "b.jpg\n", stdoutOf(t, "ls", "--salvage", source))
	require.NoError(t, os.WriteFile(source, data[:firstBlockEnd], 0o666))
	requireRefusal(t, seqtest.Run(t, "ls", source), statusDamaged, "checksum")
}

func TestManyPartsUnderFewDescriptors(t *testing.T) {
	dir, data := t.TempDir(), archive.Format{}.Bytes(t, []archive.Pair{{Key: "k", Value: "v"}})
	const parts = 3000
	for i := range parts {
		require.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprint("part-", i)), data, 0o666))
	}
	result := seqtest.Finish(t, inShell(t, `ulimit -n 256; seqfs get "$1" k`, dir))
	require.Zero(t, result.Status, result.Stderr)
	require.Equal(t, parts, strings.Count(result.Stdout, "\tv\n"))
}

func TestIndexBuildsMayRaceOrFindTheDiskFull(t *testing.T) {
	source, cache := seqtest.Sample(t, "logs/relative-keys.seq"), t.TempDir()
	full := seqtest.Finish(t, inShell(t, `export XDG_CACHE_HOME=$2; trap '' XFSZ; ulimit -f 1; seqfs get "$1" 5948`,
		source, cache))
	require.Equal(t, "file_001.txt\tlog_548029_data\n", full.Stdout)
	require.Contains(t, full.Stderr, "built again next time")
	for name := range seqtest.ReadTree(t, cache) {
		require.NotContains(t, name, "draft")
	}

	racing := seqtest.Finish(t, inShell(t,
		`export XDG_CACHE_HOME=$2; for i in 1 2 3 4; do seqfs get "$1" 5948 & done; wait`, source, cache))
	require.Equal(t, seqtest.Result{Stdout: strings.Repeat(full.Stdout, 4)}, racing)
	left := seqtest.ReadTree(t, cache)
	again := seqtest.Finish(t, inShell(t, `XDG_CACHE_HOME=$2 seqfs get "$1" 5948`, source, cache))
	require.Equal(t, seqtest.Result{Stdout: full.Stdout}, again)
	require.True(t, maps.Equal(left, seqtest.ReadTree(t, cache)), "the next run could not use what the race left")
}
