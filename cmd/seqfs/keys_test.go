package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/internal/seqtest/archive"
)

func TestKeysThatLookLikePathsAreFound(t *testing.T) {
	emails := seqtest.Sample(t, "faults/emails.seq")
	require.Equal(t, "ann@example.com\t3\nbo@example.com\t3\n", stdoutOf(t, "keys", emails))
	require.Equal(t, "order 0\norder 1\norder 2\n", stdoutOf(t, "get", emails, "ann@example.com", "ann@example.com"))
	for _, key := range []string{"example.org", "/shop/cart"} {
		source := archive.Format{}.Temp(t, []archive.Pair{{Key: key, Value: "one"}, {Key: key, Value: "two"}})
		require.Equal(t, 2, strings.Count(stdoutOf(t, "get", source, key), "\n"), key)
	}
}

func TestARecordIsNeverSplit(t *testing.T) {
	trace := seqtest.Sample(t, "faults/trace.seq")
	event := stdoutOf(t, "get", trace, "abc", "trace.seq", "--key-regex", `request=(\w+)`, "--values-only")
	require.Equal(t, 3, strings.Count(event, "\n"), event)

	rows := archive.Format{}.Temp(t, []archive.Pair{{Key: "1", Value: "two\nlines,end"}, {Key: "2", Value: "a,b"}})
	row := stdoutOf(t, "get", rows, "end", "archive.seq", "--key-field=2", "--delimiter=,")
	require.Equal(t, "1\ttwo\nlines,end\n", row)
}

func TestEveryPatternAndGroupGivesKeys(t *testing.T) {
	trace, want := seqtest.Sample(t, "faults/trace.seq"), "abc\t1\ndef\t1\nu1\t1\nu2\t1\n"
	require.Equal(t, want, stdoutOf(t, "keys", trace, "--key-regex", `request=(\w+)|user=(\w+)`))
	require.Equal(t, want, stdoutOf(t, "keys", trace, "--key-regex", `request=(\w+)`, "--key-regex", `user=(\w+)`))
}

func TestPlainTextLosesACodecsSuffix(t *testing.T) {
	listing := stdoutOf(t, "ls", seqtest.Sample(t, "faults/FlumeData.1.gz"))
	require.Equal(t, "FlumeData.1", strings.Fields(listing)[0])
}

func TestAMergedFileHasItsNewestPartsTime(t *testing.T) {
	dir := t.TempDir()
	for name, year := range map[string]int{"1": 2020, "2": 2024, "3": 2022} {
		archive.Format{}.Write(t, filepath.Join(dir, name), []archive.Pair{{Key: "app.log\tk", Value: "v"}})
		require.NoError(t, os.Chtimes(filepath.Join(dir, name), time.Time{}, time.Date(year, 6, 1, 0, 0, 0, 0, time.Local)))
	}
	require.Contains(t, stdoutOf(t, "ls", "-l", dir, "app.log"), " 2024-06-01 ")
}

func TestSubdirectoriesKeepTheirHostsNames(t *testing.T) {
	paths := strings.Fields(stdoutOf(t, "ls", "-R", seqtest.Sample(t, "faults/hosts")))
	require.Subset(t, paths, []string{"d2/var/log/web1/app.log", "d3/var/log/web2/app.log"})
}

func TestASubdirectoryWinsItsName(t *testing.T) {
	dir := t.TempDir()
	archive.Format{}.Write(t, filepath.Join(dir, "top"), []archive.Pair{{Key: "a/x.log\tk"}, {Key: "y.log\tk"}})
	for _, name := range []string{"a", "by-key"} {
		archive.Format{}.Write(t, filepath.Join(dir, name, "part"), []archive.Pair{{Key: "z.log\tk"}})
	}
	require.Equal(t, "a~2\na~2/x.log\ny.log\na\na/z.log\nby-key~2\nby-key~2/z.log\nby-key\n", stdoutOf(t, "ls", "-R", dir))
}

func TestAPathIsAllThatIsScanned(t *testing.T) {
	dir := t.TempDir()
	archive.Format{}.Write(t, filepath.Join(dir, "good/part"), []archive.Pair{{Key: "k", Value: "v"}})
	require.NoError(t, os.Mkdir(filepath.Join(dir, "bad"), 0o777))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "bad/part"), []byte("SEQ\x06\x19cut"), 0o666))
	require.Equal(t, "part\n", stdoutOf(t, "ls", dir, "good"))
	require.Equal(t, "k\tv\n", stdoutOf(t, "cat", dir, "good/part"))
	require.Equal(t, "v\n", stdoutOf(t, "get", dir, "k", "good"))
	require.Zero(t, seqtest.Run(t, "index", dir, "good").Status)
	require.Zero(t, seqtest.Run(t, "extract", dir, t.TempDir(), "good").Status)
	for _, args := range [][]string{{"ls", dir}, {"ls", dir, "by-key/k"}, {"ls", dir, "by-key/x"}, {"get", dir, "x"}} {
		require.Equal(t, statusDamaged, seqtest.Run(t, args...).Status, args)
	}
}

func TestInfoSumsUpLikeGroups(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"01", "02", "03"} {
		archive.Format{}.Write(t, filepath.Join(dir, name, "part"), []archive.Pair{{Key: "k", Value: "v"}, {Key: name}})
	}
	info := stdoutOf(t, "info", dir)
	require.Contains(t, info, "3 parts, 6 records, 3 files, 4 keys")
	require.Contains(t, info, "01/ to 03/ (3 directories, 3 parts, 6 records)")
	require.Equal(t, 1, strings.Count(info, "layout"))
}
