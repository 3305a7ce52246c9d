package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/internal/seqtest/archive"
	"seqfs/seqfile"
)

func faultSample(t *testing.T, name string) string { return seqtest.Sample(t, "faults/"+name) }

// dirOfBytes makes a directory of files.
func dirOfBytes(t *testing.T, files map[string][]byte) string {
	dir := t.TempDir()
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o644))
	}
	return dir
}

func oneRecord(t *testing.T, key, value string) []byte {
	return archive.Format{Compression: seqfile.PerBlock, Codec: "gzip"}.Bytes(t, []archive.Pair{{Key: key, Value: value}})
}

func TestEveryReadIsCheckedAgainstTheSidecar(t *testing.T) {
	accounts := faultSample(t, "sidecar/accounts.seq")
	for _, args := range [][]string{
		{"text", accounts}, {"text", filepath.Dir(accounts)}, {"cat", accounts, "accounts.seq"}, {"verify", accounts},
		{"get", accounts, "account99"}, {"extract", accounts, t.TempDir()},
	} {
		result := seqtest.Run(t, args...)
		assert.Equal(t, statusDamaged, result.Status, args)
		assert.NotContains(t, result.Stdout, "9000", args)
		assert.Contains(t, result.Stdout+result.Stderr, "fail their checksums", args)
	}
	assert.Contains(t, seqtest.Run(t, "text", accounts).Stderr, "--ignore-crc")
	assert.True(t, strings.HasSuffix(stdoutOf(t, "text", "--ignore-crc", accounts), "account99\t9000\n"))

	result := seqtest.Run(t, "text", "--salvage", accounts)
	assert.Zero(t, result.Status)
	assert.Contains(t, result.Stdout, "account80\t1000\n")
	assert.NotContains(t, result.Stdout, "9000")
}

func TestStaleAndLaggingSidecars(t *testing.T) {
	long := archive.Format{}.Bytes(t, []archive.Pair{{Key: "k", Value: strings.Repeat("v", 2000)}})
	dir := dirOfBytes(t, map[string][]byte{
		"stale": oneRecord(t, "a", "b"), ".stale.crc": archive.Sidecar(long),
		"open.tmp": long, ".open.tmp.crc": archive.Sidecar(long[:1024]),
	})
	result := seqtest.Run(t, "text", dir+"/stale")
	assert.Equal(t, "a\tb\n", result.Stdout)
	assert.Zero(t, result.Status)
	assert.Contains(t, result.Stderr, "stale .crc sidecar")
	assert.Len(t, stdoutOf(t, "text", dir+"/open.tmp"), 2003)
}

func TestVerifyFindsPartsThatLostTheirStart(t *testing.T) {
	result := seqtest.Run(t, "verify", faultSample(t, "zeroed-part"))
	assert.Equal(t, statusDamaged, result.Status)
	assert.Contains(t, result.Stdout, "part-00001")

	good := oneRecord(t, "k", "v")
	result = seqtest.Run(t, "verify", dirOfBytes(t, map[string][]byte{
		"part-1": good, "part-2": []byte("overwritten"), "flipped": append([]byte("REQ"), good[3:]...),
		"README": []byte("not a part"),
	}))
	assert.Equal(t, statusDamaged, result.Status)
	assert.Regexp(t, "^.*/flipped: .*\n.*/part-2: .*\n$", result.Stdout)
	assert.Contains(t, result.Stderr, "2 problems; 1 file not checked")
}

func TestVerifyNamesAndCountsWhatItDoesNotCheck(t *testing.T) {
	good := oneRecord(t, "k", "v")
	result := seqtest.Run(t, "verify", dirOfBytes(t, map[string][]byte{
		"part": good, "_temporary/0/part": good, ".open.tmp": good, "notes": []byte("text"), "_SUCCESS": nil,
	}))
	assert.Zero(t, result.Status)
	assert.Contains(t, result.Stdout, "OK (1 record in 1 part; 3 files not checked)")
	for _, name := range []string{"_temporary/0/part", ".open.tmp", "notes"} {
		assert.Contains(t, result.Stderr, "not checked: "+name)
	}
}

func TestInputsOfOtherWriters(t *testing.T) {
	var nine strings.Builder
	for i := range 9 {
		fmt.Fprintf(&nine, "k%d\tvalue %d\n", i, i)
	}
	assert.Equal(t, nine.String(), stdoutOf(t, "text", faultSample(t, "airlift-snappy.seq")))
	assert.Equal(t, "\t0\x01x\n\t1\x01x\n\t2\x01x\n", seqtest.Run(t, "text", faultSample(t, "old-impala.seq")).Stdout)
	assert.Equal(t, "p\tfrom part\ni\tfrom index\n", seqtest.Run(t, "text", faultSample(t, "not-a-map")).Stdout)
	assert.Contains(t, stdoutOf(t, "get", faultSample(t, "caseless-map"), "Name00777"), "v777\n")

	assert.Contains(t, seqtest.Run(t, "info", faultSample(t, "in-use")).Stdout, "_FlumeData.2.tmp")
	assert.Equal(t, "1799000000000\tclosed\n1799000000000\tnever closed\n",
		stdoutOf(t, "text", "--raw", "--salvage", faultSample(t, "in-use")))
}

func TestAnUnknownCodecIsNeverLeftOutInSilence(t *testing.T) {
	dir := dirOfBytes(t, map[string][]byte{
		"a": oneRecord(t, "a", "1"), "b": bytes.Replace(oneRecord(t, "b", "2"), []byte("Gzip"), []byte("Lzop"), 1),
		"c": oneRecord(t, "c", "3"),
	})
	for _, command := range []string{"text", "ls", "verify"} {
		result := seqtest.Run(t, command, dir)
		assert.Equal(t, statusFailure, result.Status, command)
		assert.Contains(t, result.Stderr, "LzopCodec", command)
		assert.NotContains(t, result.Stderr, "LZO", command)
	}
	result := seqtest.Run(t, "text", "--salvage", dir)
	assert.Zero(t, result.Status)
	assert.Equal(t, "a\t1\nc\t3\n", result.Stdout)
	assert.Contains(t, result.Stderr, "skipped b (unsupported codec")
}

func TestSalvageIsNotAdvisedWhereItCannotHelp(t *testing.T) {
	dir := dirOfBytes(t, map[string][]byte{"cut": oneRecord(t, "k", "v")[:30]})
	for _, source := range []string{dir + "/cut", dir} {
		result := seqtest.Run(t, "text", source)
		assert.Equal(t, statusDamaged, result.Status)
		assert.NotContains(t, result.Stderr, "--salvage")
	}
}

func TestExcludeAndUnusedInclude(t *testing.T) {
	dir := dirOfBytes(t, map[string][]byte{"d1/p": oneRecord(t, "a", "1"), "d2/p": oneRecord(t, "b", "2")})
	result := seqtest.Run(t, "text", dir, "--include", "p", "--include", "typo", "--exclude", "./d1/")
	assert.Equal(t, "b\t2\n", result.Stdout)
	assert.Equal(t, "seqfs: --include typo matches nothing\n", result.Stderr)
}

func TestHelpForATypoFails(t *testing.T) {
	result := seqtest.Run(t, "help", "mont")
	assert.Equal(t, statusFailure, result.Status)
	assert.Contains(t, result.Stderr, "mount")
	assert.Equal(t, stdoutOf(t, "verify", "--help"), stdoutOf(t, "help", "verify"))
	assert.Equal(t, stdoutOf(t, "--help"), stdoutOf(t, "help"))
}
