package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/internal/seqtest/archive"
	"seqfs/seqfile"
	"seqfs/seqfile/attrs"
)

func runMerge(t *testing.T, args ...string) (messages string) {
	t.Helper()
	result := seqtest.Run(t, append([]string{"merge"}, args...)...)
	require.Zero(t, result.Status, result.Stderr)
	return result.Stderr
}

func openMerged(t *testing.T, path string) *seqfile.File {
	t.Helper()
	f, err := seqfile.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { _ = f.Close() })
	return f
}

// randomRows returns pairs that compress to about half, and the lines that text prints for them.
func randomRows(seed uint64, count int) (pairs []archive.Pair, lines string) {
	random := rand.New(rand.NewPCG(seed, 0))
	var text strings.Builder
	for range count {
		pair := archive.Pair{Key: fmt.Sprint(random.IntN(500)), Value: fmt.Sprintf("%016x", random.Uint64())}
		pairs = append(pairs, pair)
		fmt.Fprintf(&text, "%s\t%s\n", pair.Key, pair.Value)
	}
	return pairs, text.String()
}

func TestMergeKeepsTheRawRecordsThatHadoopRead(t *testing.T) {
	manifest, err := os.ReadFile(seqtest.Sample(t, "MANIFEST.tsv"))
	require.NoError(t, err)
	for _, row := range strings.Split(strings.TrimSpace(string(manifest)), "\n")[1:] {
		cells := strings.Split(row, "\t")
		if cells[7] != "ok" {
			continue
		}
		out := filepath.Join(t.TempDir(), "out")
		runMerge(t, seqtest.Sample(t, cells[0]), out, "--codec", "lz4")
		sum := sha256.New()
		for record, err := range openMerged(t, out).Records() {
			require.NoError(t, err)
			for _, field := range [][]byte{record.Key, record.Value} {
				sum.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(field))), field...))
			}
		}
		assert.Equal(t, cells[8], fmt.Sprintf("%x", sum.Sum(nil)), cells[0])
	}
}

func TestMergeJoinsInOrderAndKeepsWhatInputsShare(t *testing.T) {
	format := func(host string) archive.Format {
		return archive.Format{
			Compression: seqfile.PerRecord, Codec: "snappy", Metadata: map[string]string{"app": "shop", "host": host},
		}
	}
	one := func(key string) []byte { return format(key).Bytes(t, []archive.Pair{{Key: key, Value: "v"}}) }
	dir := dirOfBytes(t, map[string][]byte{
		"in/b": one("b"), "in/a/x": one("a"), "in/c": one("c"), "in/d.tmp": one("d"), "last": one("z"), "_SUCCESS": nil,
	})
	require.NoError(t, os.Chmod(dir+"/in/b", 0o600))
	messages := runMerge(t, dir+"/last", dir+"/_SUCCESS", dir+"/in", dir+"/out", "--exclude", "c", "--metadata", "by=me")
	assert.Regexp(t, `merged 3 parts \(3 records, \d+ B\) into .*: 1 part \(3 records, \d+ B\)`, messages)
	assert.Contains(t, messages, "d.tmp")
	assert.Equal(t, "z\tv\na\tv\nb\tv\n", stdoutOf(t, "text", dir+"/out"))

	header := openMerged(t, dir+"/out").Header
	assert.Equal(t, map[string]string{"app": "shop", "by": "me"}, header.Metadata)
	assert.Equal(t, "record org.apache.hadoop.io.compress.SnappyCodec", header.Compression.String()+" "+header.Codec)
	info, err := os.Stat(dir + "/out")
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o600), info.Mode())
}

func TestMergeGivesOtherWritersArchivesStockHeaders(t *testing.T) {
	dir := t.TempDir()
	runMerge(t, faultSample(t, "airlift-snappy.seq"), dir+"/snappy")
	assert.Equal(t, "org.apache.hadoop.io.compress.SnappyCodec", openMerged(t, dir+"/snappy").Header.Codec)
	runMerge(t, faultSample(t, "old-impala.seq"), dir+"/impala")
	assert.Equal(t, "(null)\t0\x01x\n(null)\t1\x01x\n(null)\t2\x01x\n", stdoutOf(t, "text", dir+"/impala"))
}

func TestMergeRefusesAndLeavesEverythingAsItWas(t *testing.T) {
	pairs, _ := randomRows(1, 5000)
	good := archive.Format{}.Bytes(t, pairs)
	with := func(metadata string) []byte {
		return archive.Format{Metadata: map[string]string{metadata: "x"}}.Bytes(t, pairs)
	}
	lzo, err := os.ReadFile(seqtest.Sample(t, "codecs/block-lzo.seq"))
	require.NoError(t, err)
	unknown := bytes.Replace(oneRecord(t, "k", "v"), []byte("Gzip"), []byte("Nope"), 1)
	for name, c := range map[string]struct {
		second []byte
		args   string
		status int
		want   string
	}{
		"damage":        {good[:len(good)-1], "in out", statusDamaged, "in/b: damaged at offset"},
		"late damage":   {good[:len(good)-1], "in out --part-size 10KiB", statusDamaged, "--salvage"},
		"a zeroed part": {make([]byte, 100), "in out", statusDamaged, "in/b: damaged at offset 0"},
		"classes":       {archive.Format{Binary: true}.Bytes(t, pairs), "in out", statusFailure, "differ in value class"},
		"layouts":       {with(seqfile.MetaLayout), "in out", statusFailure, "in/a and in/b differ in seqfs.layout"},
		"schemas":       {with("avro.key.schema"), "in out", statusFailure, "differ in avro.key.schema"},
		"codecs":        {oneRecord(t, "k", "v"), "in out", statusFailure, "--codec"},
		"lzo":           {lzo, "in/b out", statusFailure, "--codec"},
		"unknown codec": {unknown, "in out --codec gzip", statusFailure, "NopeCodec"},
		"inside":        {good, "in in/out", statusFailure, "part of the source"},
		"an input":      {good, "in/a in/b in/a --force", statusFailure, "no input is ever replaced"},
		"taken":         {good, "in/a in/b", statusFailure, "--force"},
		"parts taken":   {good, "in/a in/b --part-size 1MB --force", statusFailure, "replaces nothing"},
		"reserved":      {good, "in out --metadata seqfs.layout=files", statusFailure, "reserved"},
		"no order": {bytes.Replace(good, []byte("io.Text"), []byte("io.Next"), 1), "in/b out --mapfile", statusFailure,
			"order is unknown"},
	} {
		dir := dirOfBytes(t, map[string][]byte{"in/a": good, "in/b": c.second})
		before := seqtest.ReadTree(t, dir)
		cmd := seqtest.Command(t, append([]string{"merge"}, strings.Fields(c.args)...)...)
		cmd.Dir = dir
		result := seqtest.Finish(t, cmd)
		assert.Equal(t, c.status, result.Status, name)
		assert.Contains(t, result.Stderr, c.want, name)
		assert.True(t, maps.Equal(before, seqtest.ReadTree(t, dir)), name)
		left, _ := os.ReadDir(dir)
		assert.Len(t, left, 1, name)
	}
	for _, typed := range []string{"convert", "repair"} {
		assert.Contains(t, seqtest.Run(t, typed).Stderr, "merge")
	}
}

func TestMergeLeavesNothingAfterAFailedWriteOrASignal(t *testing.T) {
	pairs, _ := randomRows(1, 100_000)
	input, dir := archive.Format{}.Temp(t, pairs), t.TempDir()
	for _, flags := range [][]string{nil, {"--part-size", "1MB"}, {"--mapfile"}} {
		cmd := seqtest.Command(t, append([]string{"merge", input, dir + "/out"}, flags...)...)
		limited := exec.Command("sh", append([]string{"-c", `ulimit -f 100; exec "$@"`, "sh"}, cmd.Args...)...)
		limited.Env = cmd.Env
		assert.Equal(t, statusFailure, seqtest.Finish(t, limited).Status, flags)

		args := slices.Concat([]string{"merge", "--codec", "bzip2"}, flags, slices.Repeat([]string{input}, 20))
		cmd = seqtest.Command(t, append(args, dir+"/out")...)
		require.NoError(t, cmd.Start())
		hasDraft := func() bool { entries, _ := os.ReadDir(dir); return len(entries) > 0 }
		assert.Eventually(t, hasDraft, time.Minute, time.Millisecond)
		require.NoError(t, cmd.Process.Signal(syscall.SIGTERM))
		require.Error(t, cmd.Wait())
		assert.False(t, hasDraft(), flags)
	}
}

func TestMergeRepairs(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	messages := runMerge(t, "--salvage", seqtest.Sample(t, "custom/donations-torn.seq"), out)
	assert.Contains(t, messages, "lost bytes 4006 to 4096")
	assert.Contains(t, seqtest.Run(t, "verify", out).Stdout, "OK (24 records")

	runMerge(t, "--salvage", "--force", faultSample(t, "in-use"), out)
	assert.Equal(t, "1799000000000\tclosed\n1799000000000\tnever closed\n", stdoutOf(t, "text", "--raw", out))
}

func TestMergeIntoPartsMirrorsTheSource(t *testing.T) {
	const partSize = 40_000
	files, want := map[string][]byte{}, map[string]string{}
	for i, name := range []string{"d1/a", "d1/b", "d1/c", "d1/part-00000/a", "d2/h/a"} {
		pairs, lines := randomRows(uint64(i), 6000)
		files[name] = archive.Format{Compression: seqfile.PerBlock, Codec: []string{"gzip", "zstd"}[i/3]}.Bytes(t, pairs)
		want[filepath.Dir(name)] += lines
	}
	out := filepath.Join(t.TempDir(), "out")
	runMerge(t, dirOfBytes(t, files), out, "--part-size", fmt.Sprint(partSize))
	require.FileExists(t, out+"/_SUCCESS")
	for dir, lines := range want {
		entries, err := os.ReadDir(filepath.Join(out, dir))
		require.NoError(t, err)
		entries = slices.DeleteFunc(entries, fs.DirEntry.IsDir)
		require.Greater(t, len(entries), 1)
		got := ""
		for i, entry := range entries {
			part := filepath.Join(out, dir, entry.Name())
			got += stdoutOf(t, "text", part)
			if size := openMerged(t, part).Size; i < len(entries)-1 {
				assert.InEpsilon(t, partSize, size, 0.25, part)
			}
		}
		assert.True(t, lines == got, dir)
	}
}

func TestMergeIntoMapFiles(t *testing.T) {
	pairs, lines := randomRows(1, 6000)
	sorted := slices.SortedStableFunc(strings.Lines(lines), func(a, b string) int {
		return strings.Compare(strings.Fields(a)[0], strings.Fields(b)[0])
	})
	input := dirOfBytes(t, map[string][]byte{
		"a": archive.Format{}.Bytes(t, pairs[:1000]), "b": archive.Format{}.Bytes(t, pairs[1000:]),
	})
	for want, flags := range map[string][]string{"1 MapFile)": nil, "4 MapFiles)": {"--part-size", "50KB"}} {
		out := filepath.Join(t.TempDir(), "out")
		runMerge(t, append(flags, "--mapfile", input, out)...)
		assert.True(t, strings.Join(sorted, "") == stdoutOf(t, "text", out))
		assert.Contains(t, seqtest.Run(t, "verify", out).Stdout, want)
	}
}

func TestMergeKeepsPackedTimesAndLinks(t *testing.T) {
	dir := t.TempDir()
	for i, name := range []string{"old", "new"} {
		tree := dirOfBytes(t, map[string][]byte{"log": bytes.Repeat([]byte(name), 1000)})
		require.NoError(t, os.Chtimes(tree+"/log", time.Time{}, time.Unix(int64(1000+i), 0)))
		require.NoError(t, os.Symlink("log", tree+"/"+name))
		require.Zero(t, seqtest.Run(t, "pack", "--compression", "none", tree, dir+"/"+name).Status)
	}
	describe := func(path string) (described []string) {
		entries, err := attrs.Decode(openMerged(t, path).Header.Metadata[attrs.Key])
		require.NoError(t, err)
		for _, entry := range entries {
			if entry.Mode.IsRegular() {
				described = append(described, fmt.Sprint(entry.Path, " at ", entry.ModTime.Unix()))
			} else if entry.Target != "" {
				described = append(described, entry.Path+" -> "+entry.Target)
			}
		}
		return described
	}
	runMerge(t, dir+"/old", dir+"/new", dir+"/one")
	assert.Equal(t, []string{"old -> log", "new -> log", "log at 1000", "log at 1001"}, describe(dir+"/one"))

	runMerge(t, dir+"/old", dir+"/new", dir+"/two", "--part-size", "100")
	assert.Equal(t, "log at 1000", describe(dir + "/two/part-00000")[2])
	assert.NotContains(t, describe(dir+"/two/part-00001"), "log at 1000")
}
