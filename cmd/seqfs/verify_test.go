package main

import (
	"crypto/md5"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

func verifyAgainst(t *testing.T, manifest string, args ...string) seqtest.Result {
	t.Helper()
	path := filepath.Join(t.TempDir(), "manifest")
	require.NoError(t, os.WriteFile(path, []byte(manifest), 0o644))
	return seqtest.Run(t, append([]string{"verify", "--manifest", path}, args...)...)
}

func md5Line(name, content string) string {
	return fmt.Sprintf("%x  %s\n", md5.Sum([]byte(content)), name)
}

// archiveOfFiles packs names and contents, which alternate.
func archiveOfFiles(t *testing.T, compression seqfile.Compression, files ...string) string {
	var records [][]byte
	for i := 0; i < len(files); i += 2 {
		records = append(records, writable.AppendText(nil, []byte(files[i])), writable.AppendBytes(nil, []byte(files[i+1])))
	}
	return writeRecords(t, seqfile.Header{KeyClass: writable.TextClass, ValueClass: writable.BytesClass,
		Compression: compression, Metadata: map[string]string{seqfile.MetaLayout: "files"}}, records...)
}

func TestVerifyPassesIntactSamples(t *testing.T) {
	for _, dir := range []string{"codecs", "files", "legacy", "logs", "mapfiles", "producers", "writables"} {
		result := seqtest.Run(t, "verify", seqtest.Sample(t, dir))
		assert.Zero(t, result.Status, result.Stdout+result.Stderr)
	}
	result := seqtest.Run(t, "verify", seqtest.Sample(t, "mapfiles/parts"))
	assert.Contains(t, result.Stdout, "parts: OK (60 records in 3 parts, 6 .crc sidecars, 3 MapFiles)\n")
	assert.Empty(t, result.Stderr)

	result = seqtest.Run(t, "verify", seqtest.Sample(t, "codecs/block-snappy.seq"))
	assert.Contains(t, result.Stderr, "only the structure of 1 part could be checked")
}

func TestVerifyNamesDamage(t *testing.T) {
	result := seqtest.Run(t, "verify", seqtest.Sample(t, "custom"))
	assert.Equal(t, statusDamaged, result.Status)
	assert.Regexp(t, `^.*donations-torn.seq: bytes \d+ to 4096 are damaged: never closed.*\n$`, result.Stdout)
	assert.Regexp(t, `has 1 problem; 3 files not checked; --salvage .* 84 whole records`, result.Stderr)
}

func TestVerifyNamesEveryDamagedHeader(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a", "b\x1b[2J", "open.tmp"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("SEQ\x06\x19org"), 0o644))
	}
	result := verifyAgainst(t, "", dir)
	assert.Equal(t, statusDamaged, result.Status)
	assert.Regexp(t, `^.*/a: bytes 0 to 8 .*\n.*/b\\x1b\[2J: bytes 0 to 8 .*\n$`, result.Stdout)
	assert.Contains(t, result.Stderr, "open.tmp (still being written)")
	assert.NotContains(t, result.Stderr, "--salvage", "there is nothing to salvage")
}

func TestVerifyNamesAnEmptiedPartButNotAnUnfinishedOne(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(seqtest.Sample(t, "producers/spark-sequencefile"))))
	require.NoError(t, os.WriteFile(dir+"/part-00001", nil, 0o644))
	require.NoError(t, os.WriteFile(dir+"/open.tmp", []byte("SEQ"), 0o644))
	require.NoError(t, os.WriteFile(dir+"/.open.tmp.crc", []byte("crc\x00\x00\x00\x02\x00"), 0o644))
	result := seqtest.Run(t, "verify", "file:"+dir+"/")
	assert.Equal(t, statusDamaged, result.Status)
	assert.Regexp(t, `^.*/part-00001: it has 0 bytes.*\n$`, result.Stdout)
}

func TestVerifyWithSchema(t *testing.T) {
	archive := seqtest.Sample(t, "custom/donations.seq")
	assert.Zero(t, seqtest.Run(t, "verify", archive, "--value-schema", donationFields).Status)
	result := seqtest.Run(t, "verify", archive, "--value-schema", donationFields+",more:int")
	assert.Equal(t, statusDamaged, result.Status)
	assert.Regexp(t, `30 of 30 records do not fit the schema.*field "more"`, result.Stdout)
}

func TestVerifyAgainstTheOriginalFiles(t *testing.T) {
	var manifest, prefixed strings.Builder
	for name, content := range seqtest.ReadTarGz(t, seqtest.Sample(t, "logs/sources.tar.gz")) {
		fmt.Fprintf(&manifest, "%s\t%X\r\n", path.Base(name), md5.Sum([]byte(content)))
		prefixed.WriteString(md5Line("ex6/files/"+path.Base(name), content))
	}
	archive := seqtest.Sample(t, "logs/relative-keys.seq")
	result := verifyAgainst(t, manifest.String(), archive)
	assert.Zero(t, result.Status, result.Stdout+result.Stderr)
	assert.Contains(t, result.Stdout, "100 MD5s")

	result = verifyAgainst(t, prefixed.String(), archive)
	assert.Equal(t, statusDamaged, result.Status)
	assert.Contains(t, result.Stderr, "--strip-prefix")
	assert.Zero(t, verifyAgainst(t, prefixed.String(), archive, "--strip-prefix", "").Status)
}

func TestVerifyNamesChangedMissingAndExtraFiles(t *testing.T) {
	archive := archiveOfFiles(t, seqfile.PerBlock, "same", "1", "dir/new\nline", "2", "unlisted", "3", "empty", "")
	result := verifyAgainst(t,
		md5Line("./same", "1")+`\`+md5Line(`dir/new\nline`, "two")+md5Line("gone", "4")+md5Line("empty", ""), archive)
	assert.Equal(t, statusDamaged, result.Status)
	assert.Equal(t, "changed: $'dir/new\\nline'\nextra: unlisted\nmissing: gone\n", result.Stdout)
	assert.Contains(t, result.Stderr, "has 3 problems")

	result = verifyAgainst(t, "same 1\n", archive)
	assert.Equal(t, statusFailure, result.Status)
	assert.Contains(t, result.Stderr, "manifest: line 1 is neither")
}

func TestVerifyOfPackedByKey(t *testing.T) {
	archive := archiveOfFiles(t, seqfile.PerBlock, "by-key/a", "1", "b", "2")
	for _, name := range []string{"by-key/a", "by-key~2/a"} { // as it was packed, and as the mount shows it
		result := verifyAgainst(t, md5Line(name, "1")+md5Line("b", "2"), archive)
		assert.Zero(t, result.Status, result.Stdout+result.Stderr)
	}
}

func TestVerifyNamesTheFilesThatDamageCosts(t *testing.T) {
	large := strings.Repeat("text ", 10_000)
	archive := archiveOfFiles(t, seqfile.PerRecord, "first", "1", "last", large)
	stored := readListing(t, archive)
	require.NoError(t, os.WriteFile(archive, []byte(stored[:len(stored)-1]), 0o644))
	result := verifyAgainst(t, md5Line("first", "1")+md5Line("last", large), archive)
	assert.Equal(t, statusDamaged, result.Status)
	assert.Regexp(t, `^.*are damaged.*\nmissing: last\n$`, result.Stdout)
}
