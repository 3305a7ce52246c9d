package main

import (
	"cmp"
	"crypto/md5"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

func valueSample(t *testing.T, name string) string { return seqtest.Sample(t, "values/"+name) }

// outputOf runs a command, which must succeed.
func outputOf(t *testing.T, args ...string) string {
	t.Helper()
	result := seqtest.Run(t, args...)
	require.Zero(t, result.Status, result.Stderr)
	return result.Stdout
}

// valuesOf returns what get prints for a key, without the path.
func valuesOf(t *testing.T, source string, args ...string) string {
	t.Helper()
	_, values, _ := strings.Cut(outputOf(t, append([]string{"get", source}, args...)...), "\t")
	return values
}

func extracted(t *testing.T, args ...string) map[string]string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "out")
	outputOf(t, append([]string{"extract", args[0], dir}, args[1:]...)...)
	return seqtest.ReadTree(t, dir)
}

// An expectedFile is a record in the expected values of images or of Nutch's pages.
type expectedFile struct {
	Value struct {
		MD5     string
		Content []byte `json:"content_b64"`
	}
}

// requireFiles compares the content of files with a sample's expected values, in any order.
func requireFiles(t *testing.T, expected string, files map[string]string) {
	t.Helper()
	var want, got []string
	for line := range strings.Lines(readListing(t, valueSample(t, expected+".expected.jsonl"))) {
		var record expectedFile
		require.NoError(t, json.Unmarshal([]byte(line), &record))
		want = append(want, cmp.Or(record.Value.MD5, fmt.Sprintf("%x", md5.Sum(record.Value.Content))))
	}
	for _, content := range files {
		got = append(got, fmt.Sprintf("%x", md5.Sum([]byte(content))))
	}
	require.NotEmpty(t, want)
	require.ElementsMatch(t, want, got)
}

func TestImagesAreFilesUnderAnyKey(t *testing.T) {
	for _, keys := range []string{"id", "label", "long", "null", "url"} {
		name := "images/" + keys + "-keys"
		requireFiles(t, name, extracted(t, valueSample(t, name+".seq")))
	}
	const name = "images/label-keys"
	for _, flags := range []string{
		"--layout files --value-schema img:bytes", "--value-schema img:bytes --value-field img", "--key-schema name:text",
	} {
		requireFiles(t, name, extracted(t, append([]string{valueSample(t, name+".seq")}, strings.Fields(flags)...)...))
	}
	assert.Len(t, extracted(t, valueSample(t, name+".seq"), "--value-schema", "img:bytes"), 1, "fields make lines")
	assert.Equal(t, "cat\t10\ndog\t10\n", outputOf(t, "keys", valueSample(t, name+".seq")))
}

func TestNutchPagesExtractAsTheyWereFetched(t *testing.T) {
	requireFiles(t, "nutch/content", extracted(t, valueSample(t, "nutch/segment/content")))
	assert.Equal(t, "<html>\n<title>Page 0</title>\n<p>café</p>\n</html>\n",
		valuesOf(t, valueSample(t, "nutch/segment/content"), "http://example.org/"))
	assert.Equal(t, "image/png\t1\ntext/html\t4\n",
		outputOf(t, "keys", valueSample(t, "nutch/segment/content"), "type", "--by", "type=json:contentType"))
}

func TestDecodedKeysAreKeys(t *testing.T) {
	assert.Equal(t, "-1000003\n", valuesOf(t, valueSample(t, "mahout/varint.seq"), "--", "-1"))
	assert.Equal(t, "70000\n", valuesOf(t, valueSample(t, "typedbytes/all.seq"), "INT"))
	assert.Equal(t, "-100\n", valuesOf(t, valueSample(t, "avro/visits.seq"), "visit1", "--value-field", "id"))

	mnt := seqtest.Mount(t, valueSample(t, "avro/visits.seq"))
	assert.Equal(t, "-100\tréf1\t[\"t\"]\t{\"clicks\":1}\tAPP\t{\"lat\":1.5,\"ok\":false}\n",
		readListing(t, filepath.Join(mnt, "by-key/visit1/visits.seq")))
}

func TestSelectorsReadDecodedValues(t *testing.T) {
	export := valueSample(t, "hbase/export.seq")
	assert.Equal(t, "gone\t1\nname\t6\nnote\t1\nvisits\t6\n",
		outputOf(t, "keys", export, "column", "--by", "column=json:qualifier"))

	header := seqfile.Header{KeyClass: writable.NullClass, ValueClass: "Person"}
	archive := writeRecords(t, header, nil, []byte("\x03Zo\xeb"), nil, []byte("\x0b{\"name\":17}"))
	assert.Equal(t, "Zo\xeb\n", valuesOf(t, archive, "Zo\xeb", "--value-schema=name:text", "--by=key=json:name"))
	assert.Equal(t, "17\t1\n", outputOf(t, "keys", archive, "--value-schema=text", "--by=key=json:name"))
}

func TestMisfitOfAKnownClassIsNotDamage(t *testing.T) {
	header := seqfile.Header{KeyClass: writable.NullClass, ValueClass: "org.apache.nutch.parse.ParseText"}
	archive := writeRecords(t, header, nil, []byte("\x02\x02ok"), nil, []byte("\x09later"))
	for _, command := range []string{"text", "ls"} {
		result := seqtest.Run(t, command, archive)
		assert.Equal(t, statusFailure, result.Status)
		assert.Regexp(t, `record 2 \(offset \d+\): value: .*ParseText.*field "version": 9 .*rest`, result.Stderr)
		assert.NotContains(t, result.Stderr, "damage")
	}
	const bytes = "\x02\x02ok\n\x09later\n"
	assert.Equal(t, bytes, outputOf(t, "text", "--raw", archive, "--value-schema", "rest"))
	assert.Equal(t, bytes, outputOf(t, "cat", archive, "records.seq", "--value-schema", "rest"))
	outputOf(t, "verify", archive)
	assert.Contains(t, outputOf(t, "info", "--brief", archive), "ParseText")
}

func TestSchemaOverrulesTheClass(t *testing.T) {
	archive, rest := seqtest.Sample(t, "faults/no-prefix.seq"), []string{"--key-schema=rest", "--value-schema=rest"}
	assert.Equal(t, statusDamaged, seqtest.Run(t, "text", archive).Status)
	assert.Equal(t, "k\thello\n", outputOf(t, append([]string{"text", "--raw", archive}, rest...)...))
	assert.Equal(t, "k\thello\n", outputOf(t, append([]string{"cat", archive, "no-prefix.seq"}, rest...)...))

	cmd := seqtest.Command(t, append([]string{"text", "--raw", "-"}, rest...)...)
	cmd.Stdin = strings.NewReader(readListing(t, archive))
	assert.Equal(t, "k\thello\n", seqtest.Finish(t, cmd).Stdout)
}

func TestJSONMembersKeepTheirType(t *testing.T) {
	assert.Regexp(t, `^.*"value":"[^"]*"}\n.*"value_base64":"[^"]*"}\n$`,
		outputOf(t, "text", "--json", seqtest.Sample(t, "faults/mixed-bytes.seq")))
}

func TestUnknownClassIsNamedOnce(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"a.seq", "b.seq"} {
		stored := readListing(t, valueSample(t, "custom/orders.seq"))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(stored), 0o644))
	}
	for _, args := range [][]string{
		{"text", dir}, {"ls", dir}, {"cat", dir, "a.seq"}, {"get", dir, "1"}, {"info", "--brief", dir},
		{"extract", dir, filepath.Join(t.TempDir(), "out")},
	} {
		stderr := seqtest.Run(t, args...).Stderr
		assert.Equal(t, 1, strings.Count(stderr, "com.example.Types$Order"), "%s: %s", args[0], stderr)
		assert.Contains(t, stderr, "--value-schema")
	}
	assert.Empty(t, seqtest.Run(t, "text", dir, "--value-schema", "rest").Stderr)
}

func TestOldImpalasKeysAreLeftOut(t *testing.T) {
	result := seqtest.Run(t, "text", "--raw", seqtest.Sample(t, "faults/old-impala.seq"))
	assert.Equal(t, seqtest.Result{Stdout: "0\x01x\n1\x01x\n2\x01x\n"}, result)
}

func briefOf(t *testing.T, source string) (kinds []struct {
	Parts     int
	LooksLike string `json:"looks_like"`
	Part      string `json:"sample_part"`
}) {
	var report struct{ Kinds any }
	report.Kinds = &kinds
	require.NoError(t, json.Unmarshal([]byte(outputOf(t, "info", "--brief", "--json", source)), &report))
	return kinds
}

func TestBriefSaysWhatValuesLookLike(t *testing.T) {
	for name, want := range map[string]string{
		"values/images/null-keys.seq":         "PNG",
		"values/hive":                         "Hive row",
		"values/bytes/spark-objects.seq":      "Java serialization",
		"values/bytes/java-serialization.seq": "Java serialization",
		"values/bytes/spark-pickles.seq":      "pickle",
		"values/bytes/protobuf.seq":           "protobuf",
		"values/bytes/elephant-bird.seq":      "protobuf",
		"values/hbase/export.seq":             "decoded",
		"values/sqoop/orders":                 "binary",
		"producers/flume-bytes.1700000000000": "JSON",
	} {
		kinds := briefOf(t, seqtest.Sample(t, name))
		require.Len(t, kinds, 1)
		assert.Equal(t, want, kinds[0].LooksLike, name)
	}
}

func TestBriefSurvivesDamageAndMakesNoIndex(t *testing.T) {
	dir, cache := t.TempDir(), t.TempDir()
	images := readListing(t, valueSample(t, "images/id-keys.seq"))
	rows := readListing(t, valueSample(t, "bytes/protobuf.seq"))
	for name, content := range map[string]string{
		"part-0": images[:100], "part-1": images[:1000], "part-2": images, "part-3": images[:20], "rows": rows,
		"notes.txt": "no archive",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	cmd := seqtest.Command(t, "info", "--brief", dir)
	cmd.Env = append(cmd.Env, "XDG_CACHE_HOME="+cache)
	result := seqtest.Finish(t, cmd)
	require.Zero(t, result.Status, result.Stderr)
	lines := slices.Collect(strings.Lines(result.Stdout))
	require.Len(t, lines, 6, result.Stdout)
	assert.Regexp(t, `^3 +6.7 KiB +Text +BytesWritable +none +PNG +part-1: img0 -> 89 50 4e 47 `, lines[1])
	assert.Regexp(t, `^1 +243 B +IntWritable +BytesWritable +none +protobuf +rows: 0 -> `, lines[2])
	assert.Contains(t, lines[3], "part-3: damaged at offset 0")
	assert.Contains(t, lines[4], "part-0: damaged at offset")
	assert.Contains(t, lines[5], "skipped notes.txt")
	assert.Empty(t, seqtest.ReadTree(t, cache))
}
