package main

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

const donationFields = "id:utf,project:utf,city:utf,state:utf,teacher:utf,time:utf," +
	"project_sum:float,support:float,total:float"

// textOutput runs text, which must succeed.
func textOutput(t *testing.T, args ...string) string {
	t.Helper()
	result := seqtest.Run(t, append([]string{"text"}, args...)...)
	require.Zero(t, result.Status, result.Stderr)
	return result.Stdout
}

func readListing(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	if strings.HasSuffix(path, ".gz") {
		plain, err := gzip.NewReader(bytes.NewReader(content))
		require.NoError(t, err)
		content, err = io.ReadAll(plain)
		require.NoError(t, err)
	}
	return string(content)
}

// writeRecords makes an archive of serialized keys and values, which alternate.
func writeRecords(t *testing.T, header seqfile.Header, keysAndValues ...[]byte) string {
	t.Helper()
	var stored bytes.Buffer
	w, err := seqfile.NewWriter(&stored, header, seqfile.WithBlockSize(16<<20))
	require.NoError(t, err)
	for pair := range slices.Chunk(keysAndValues, 2) {
		require.NoError(t, w.Append(pair[0], pair[1]))
	}
	require.NoError(t, w.Close())
	path := filepath.Join(t.TempDir(), "records.seq")
	require.NoError(t, os.WriteFile(path, stored.Bytes(), 0o644))
	return path
}

// textDepartures compare the samples in which we do not print what Hadoop does.
var textDepartures = map[string]func(t *testing.T, hadoop, ours string){
	"text-invalid.seq": func(t *testing.T, hadoop, ours string) {
		// Hadoop puts one or more U+FFFD where we pass bytes through.
		squeeze := func(s string) string { return strings.ToValidUTF8(strings.ReplaceAll(s, "\ufffd", "\xff"), "?") }
		assert.Equal(t, squeeze(hadoop), squeeze(ours))
		assert.Contains(t, ours, "\xed\xa0\x80")
	},
	"float-jdk17.seq":  sameNumbersShorter("float"),
	"double-jdk17.seq": sameNumbersShorter("double"),
	"map.seq": func(t *testing.T, hadoop, ours string) {
		entries := func(line string) []string {
			return slices.Sorted(strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune("{,} \t", r) }))
		}
		hadoopLines, ourLines := strings.Split(hadoop, "\n"), strings.Split(ours, "\n")
		require.Len(t, ourLines, len(hadoopLines))
		for i := range ourLines {
			assert.Equal(t, entries(hadoopLines[i]), entries(ourLines[i]))
			assert.Len(t, ourLines[i], len(hadoopLines[i]))
		}
	},
}

func sameNumbersShorter(typeName string) func(t *testing.T, hadoop, ours string) {
	return func(t *testing.T, hadoop, ours string) {
		typ, err := writable.ForName(typeName)
		require.NoError(t, err)
		bitsOf := func(text string) (bits []byte) {
			for number := range strings.FieldsSeq(text) {
				bits, err = typ.Parse(bits, number)
				require.NoError(t, err)
			}
			return bits
		}
		assert.Equal(t, bitsOf(hadoop), bitsOf(ours))
		assert.Less(t, len(ours), len(hadoop))
	}
}

func TestTextEqualsHadoops(t *testing.T) {
	root, listings := seqtest.Sample(t, "."), map[string]string{}
	require.NoError(t, filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		for _, suffix := range []string{".text", ".text.gz", ".values"} { // .values comes last, and wins
			if archive, ok := strings.CutSuffix(path, suffix); ok && !strings.Contains(path, "/custom/") {
				listings[strings.Replace(archive, ".index", "/index", 1)] = path
			}
		}
		return err
	}))
	require.Greater(t, len(listings), 100)
	for archive, listing := range listings {
		t.Run(archive[len(root)+1:], func(t *testing.T) {
			hadoop, ours := readListing(t, listing), textOutput(t, archive)
			if compare := textDepartures[filepath.Base(archive)]; compare != nil {
				compare(t, hadoop, ours)
			} else {
				assert.Equal(t, hadoop, ours)
			}
		})
	}
}

// donationRows turns the custom class's toString, "key<TAB>id,[a,b]", into TAB-separated fields.
func donationRows(t *testing.T, name string) string {
	listing := readListing(t, seqtest.Sample(t, "custom/"+name+".text"))
	return strings.NewReplacer(",[", "\t", ",", "\t", "]", "").Replace(listing)
}

func TestTextOfCustomClass(t *testing.T) {
	for _, name := range []string{"donations.seq", "donations-unclosed.seq"} {
		archive := seqtest.Sample(t, "custom/"+name)
		assert.Equal(t, donationRows(t, name), textOutput(t, archive, "--value-schema", donationFields))
		assert.Equal(t, donationRows(t, name), textOutput(t, archive, "--value-schema", donationFields, "--raw"))
		assert.Regexp(t, `^bb2c72394b1ab9f8e6c5459001105f17\t00 20 62 62 32 `, textOutput(t, archive))
	}
}

func TestTextNamesTheRecordThatMisfits(t *testing.T) {
	header := seqfile.Header{KeyClass: writable.NullClass, ValueClass: "com.example.Point",
		Metadata: map[string]string{seqfile.MetaValueSchema: "x:byte,y:byte"}}
	archive := writeRecords(t, header, append(slices.Repeat([][]byte{nil, {1, 2}}, 20_000), nil, []byte{3})...)
	for _, format := range []string{"--raw=false", "--raw", "--json"} {
		result := seqtest.Run(t, "text", format, archive)
		assert.Equal(t, statusFailure, result.Status)
		assert.Regexp(t, `records.seq: record 20001 \(offset \d+\): value: field "y"`, result.Stderr)
	}
	assert.Equal(t, strings.Repeat("(null)\t1\t2\n", 20_000), seqtest.Run(t, "text", archive).Stdout)
	assert.Equal(t, strings.Repeat("1\t2\n", 20_000), seqtest.Run(t, "text", "--raw", archive).Stdout)
}

func TestTextRaw(t *testing.T) {
	hive := seqtest.Sample(t, "producers/hive-000000_0")
	want := strings.ReplaceAll("\n"+readListing(t, hive+".text"), "\n\t", "\n")[1:]
	assert.Equal(t, want, textOutput(t, "--raw", hive), "the placeholder key goes, with its TAB")

	files := textOutput(t, "--raw", seqtest.Sample(t, "files/relative-keys.seq"))
	for name, content := range seqtest.ReadTarGz(t, seqtest.Sample(t, "files/sources.tar.gz")) {
		assert.Contains(t, files, filepath.Base(name)+"\t"+content+"\n")
	}
}

func TestTextOfLargeAndOddValues(t *testing.T) {
	values := [][]byte{
		[]byte("plain"), {}, []byte("\x00\xff\t\n\"\\"), bytes.Repeat([]byte("é\n"), 1<<20), []byte("\u2028"),
		bytes.Repeat([]byte{0xfe}, 900_000), bytes.Repeat([]byte{0xfd}, 900_000), bytes.Repeat([]byte{0xfc}, 2<<20),
	}
	var records [][]byte
	var hex strings.Builder
	for i, value := range values {
		records = append(records, writable.AppendText(nil, []byte{0x7e + byte(i)}), writable.AppendBytes(nil, value))
		fmt.Fprintf(&hex, "%s\t% x\n", []byte{0x7e + byte(i)}, value)
	}
	for _, compression := range []seqfile.Compression{seqfile.None, seqfile.PerBlock} {
		header := seqfile.Header{KeyClass: writable.TextClass, ValueClass: writable.BytesClass, Compression: compression}
		archive := writeRecords(t, header, records...)
		assert.True(t, hex.String() == textOutput(t, archive))

		stored, lines := readListing(t, archive), slices.Collect(strings.Lines(textOutput(t, "--json", archive)))
		require.Len(t, lines, len(values))
		for i, line := range lines {
			var got struct {
				Part, Key, Value string
				Offset           int
				KeyBase64        []byte `json:"key_base64"`
				ValueBase64      []byte `json:"value_base64"`
			}
			require.NoError(t, json.Unmarshal([]byte(line), &got))
			assert.Equal(t, archive, got.Part)
			assert.Equal(t, []byte{0x7e + byte(i)}, append(got.KeyBase64, got.Key...))
			assert.True(t, bytes.Equal(values[i], append(got.ValueBase64, got.Value...)), "value %d", i)
			assert.Equal(t, utf8.Valid(values[i]), got.ValueBase64 == nil)
			if compression == seqfile.None {
				assert.Equal(t, string(records[2*i]), stored[got.Offset+8:][:2], "the key follows the record's two sizes")
			} else {
				assert.Equal(t, "\xff\xff\xff\xff", stored[got.Offset:][:4], "a block starts with a sync")
			}
		}
	}
}

func TestTextStopsAtDamage(t *testing.T) {
	torn, rows := seqtest.Sample(t, "custom/donations-torn.seq"), donationRows(t, "donations-torn.seq")
	result := seqtest.Run(t, "text", "--value-schema", donationFields, torn, torn)
	assert.Equal(t, statusDamaged, result.Status)
	assert.Equal(t, rows, result.Stdout)
	assert.Regexp(t, `donations-torn.seq: damaged at offset \d+: never closed.*--salvage`, result.Stderr)

	result = seqtest.Run(t, "text", "--value-schema", donationFields, "--salvage", torn, torn)
	assert.Zero(t, result.Status)
	assert.Equal(t, rows+rows, result.Stdout)
	assert.Regexp(t, `lost bytes \d+ to 4096`, result.Stderr)
}

func TestTextOfDirectoryWithDamagedHeader(t *testing.T) {
	sample, dir := seqtest.Sample(t, "writables/int.seq"), t.TempDir()
	stored, listing := readListing(t, sample), readListing(t, sample+".text")
	for name, content := range map[string]string{"0-notes": "no archive", "a": stored, "b": stored[:30], "c": stored} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	result := seqtest.Run(t, "text", dir)
	assert.Equal(t, statusDamaged, result.Status)
	assert.Equal(t, listing, result.Stdout)
	assert.Equal(t, listing+listing, textOutput(t, "--salvage", dir))
	assert.Equal(t, listing, textOutput(t, "--include", "c", dir))
}

func TestTextOfGlobOverJobOutput(t *testing.T) {
	sample, dir := seqtest.Sample(t, "writables/int.seq"), t.TempDir()
	marker, cut := filepath.Join(dir, "_SUCCESS"), filepath.Join(dir, "part-00000")
	require.NoError(t, os.WriteFile(marker, nil, 0o644))
	require.NoError(t, os.WriteFile(cut, nil, 0o644))
	assert.Equal(t, readListing(t, sample+".text"), textOutput(t, marker, sample))
	assert.Equal(t, statusDamaged, seqtest.Run(t, "text", cut).Status)
}

func TestTextRefusals(t *testing.T) {
	sample := seqtest.Sample(t, "writables/int.seq")
	for cause, args := range map[string][]string{
		"RCFile":       {seqtest.Sample(t, "producers/rcfile-old-header.rc")},
		"not both":     {sample, "--raw", "--json"},
		"unknown type": {sample, "--key-schema", "id:integer"},
	} {
		result := seqtest.Run(t, append([]string{"text"}, args...)...)
		assert.Equal(t, statusFailure, result.Status)
		assert.Empty(t, result.Stdout)
		assert.Contains(t, result.Stderr, cause)
	}
}

func TestTextEndsQuietlyOnClosedPipe(t *testing.T) {
	cmd := seqtest.Command(t, "text", seqtest.Sample(t, "codecs/block-gzip.seq"))
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	pipe, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	_, err = bufio.NewReader(pipe).ReadString('\n')
	require.NoError(t, err)
	require.NoError(t, pipe.Close())
	assert.ErrorContains(t, cmd.Wait(), "broken pipe")
	assert.Empty(t, stderr.String())
}
