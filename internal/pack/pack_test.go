package pack_test

import (
	"bytes"
	"compress/gzip"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/index/layout"
	"seqfs/internal/output"
	"seqfs/internal/pack"
	"seqfs/internal/seqtest"
)

// A pair is a path and its content, or a key and its value.
type pair = seqtest.Pair

func inputOf(files ...pair) pack.Files {
	return func(yield func(pack.File, error) bool) {
		for _, f := range files {
			if !yield(pack.File{Path: f[0], Size: int64(len(f[1])), Content: strings.NewReader(f[1])}, nil) {
				return
			}
		}
	}
}

func packed(t *testing.T, input pack.Files, options pack.Options) []byte {
	t.Helper()
	var out bytes.Buffer
	summary, err := pack.Write(&out, nil, input, options)
	require.NoError(t, err)
	require.EqualValues(t, out.Len(), summary.Written)
	require.Len(t, seqtest.Records(t, out.Bytes()), int(summary.Records))
	return out.Bytes()
}

func writeTree(t *testing.T, files ...pair) string {
	t.Helper()
	root := t.TempDir()
	for _, f := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(root, f[0])), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(root, f[0]), []byte(f[1]), 0o644))
	}
	return root
}

// requireBytes compares an archive with its header up to the random marker, and its body.
func requireBytes(t *testing.T, header, body string, archive []byte) {
	t.Helper()
	require.Equal(t, header, string(archive[:len(header)]))
	require.Equal(t, body, string(archive[len(header)+16:]))
}

// Archives that users already hold depend on these bytes.
func TestStoredConventions(t *testing.T) {
	const start = "SEQ\x06\x19org.apache.hadoop.io.Text"
	const uncompressedWithOneEntry = "\x00\x00" + "\x00\x00\x00\x01"
	input := inputOf(pair{"d/f", "k\tv\nplain\n"}, pair{"e", ""})

	requireBytes(t,
		start+"\x22org.apache.hadoop.io.BytesWritable"+uncompressedWithOneEntry+"\x0cseqfs.layout\x05files",
		"\x00\x00\x00\x12\x00\x00\x00\x04"+"\x03d/f"+"\x00\x00\x00\x0ak\tv\nplain\n"+
			"\x00\x00\x00\x06\x00\x00\x00\x02"+"\x01e"+"\x00\x00\x00\x00",
		packed(t, input, pack.Options{}))

	requireBytes(t,
		start+"\x19org.apache.hadoop.io.Text"+uncompressedWithOneEntry+"\x0cseqfs.layout\x05lines",
		"\x00\x00\x00\x08\x00\x00\x00\x06"+"\x05d/f\tk"+"\x01v"+
			"\x00\x00\x00\x0a\x00\x00\x00\x04"+"\x03d/f"+"\x05plain"+
			"\x00\x00\x00\x05\x00\x00\x00\x04"+"\x03e\t\n"+"\x00",
		packed(t, input, pack.Options{Lines: true}))
}

func TestLines(t *testing.T) {
	two := []pair{{"f\t1", "é"}, {"f\t2", "b\tc"}}
	long := strings.Repeat("x", 300_000)
	for name, test := range map[string]struct {
		content string
		want    []pair
	}{
		"clean":           {"1\té\n2\tb\tc\n", two},
		"BOM and CRLF":    {"\ufeff1\té\r\n2\tb\tc\r\n", two},
		"no last newline": {"1\té\n2\tb\tc", two},
		"UTF-16":          {"\xff\xfe1\x00\t\x00\xe9\x00\n\x002\x00\t\x00b\x00\t\x00c\x00", two},
		"odd lines":       {"\n\tv\nk\t\na\rb\n\n", []pair{{"f", ""}, {"f\t", "v"}, {"f\tk", ""}, {"f", "a\rb"}, {"f", ""}}},
		"invalid UTF-8":   {"\ufeff\xff\t\xc0\x80\ufeff", []pair{{"f\t\xff", "\xc0\x80\ufeff"}}},
		"only a BOM":      {"\ufeff", []pair{{"f\t\n", ""}}},
		"one byte":        {"\xef", []pair{{"f", "\xef"}}},
		"long lines":      {"k\t" + long + "\r\n" + long, []pair{{"f\tk", long}, {"f", long}}},
	} {
		archive := packed(t, inputOf(pair{"f", test.content}), pack.Options{Lines: true})
		require.Equal(t, test.want, seqtest.Records(t, archive), name)
	}
}

func TestPackJudgesWhatFilesHold(t *testing.T) {
	for content, want := range map[string]bool{
		"1\ta\n2\tb\n": true, "prose\nand more\n": false, "{\n\tcode\n\tcode\n\tcode\n": false, "1\t\x00\n": false, "": false,
	} {
		summary, err := pack.Write(io.Discard, nil, inputOf(pair{"f", content}), pack.Options{})
		require.NoError(t, err)
		require.Equal(t, want, summary.KeyedLines, "%q", content)
	}

	var unsuited []string
	input := inputOf(pair{"log", "a\t\x00\r\n\n"}, pair{"mac", "1\ta\r2\tb\r"})
	summary, err := pack.Write(io.Discard, nil, input,
		pack.Options{Lines: true, Warn: func(path, _ string) { unsuited = append(unsuited, path) }})
	require.NoError(t, err)
	require.Equal(t, []string{"mac"}, unsuited)
	require.Zero(t, summary.Keyless)
}

func TestLinesTakeOnlyText(t *testing.T) {
	log := strings.Repeat("17\tGET /index.html 200\n", 1000)
	noise := make([]byte, 100_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	var gzipped bytes.Buffer
	require.NoError(t, gzip.NewWriter(&gzipped).Close())

	for name, content := range map[string]string{
		"a short gzip":   gzipped.String(),
		"a tar":          string(sampleTar(t)[:1024]) + log,
		"short noise":    string(noise[:1000]),
		"noise after":    log + string(noise),
		"zeros":          string(make([]byte, 5000)),
		"numbers":        strings.Repeat("\x01\x00\x00\x00", 100),
		"UTF-16, no BOM": strings.Repeat("k\x00\t\x00v\x00\n\x00", 10),
	} {
		_, err := pack.Write(io.Discard, nil, inputOf(pair{"f", content}), pack.Options{Lines: true})
		require.ErrorContains(t, err, `"f": it is not text`, name)
	}

	hole := string(make([]byte, 200_000))
	for name, content := range map[string]string{
		"stray bytes": "1\ta\x00b\xff\n2\t\x00\xc0\n3\t\x00\n",
		"holes":       hole + log + hole + "\n",
		"GBK":         strings.Repeat("1\t\xc4\xe3\xba\xc3\n", 1000),
		"Hive":        strings.Repeat("1\x012\x023\x034\n", 1000),
		"colours":     strings.Repeat("\x1b[1mx\x1b[0m\n", 1000),
	} {
		archive := packed(t, inputOf(pair{"f", content}), pack.Options{Lines: true})
		require.Len(t, seqtest.Records(t, archive), strings.Count(content, "\n"), name)
	}
}

func TestPackFailures(t *testing.T) {
	claiming := func(size int64) pack.Files {
		return func(yield func(pack.File, error) bool) {
			yield(pack.File{Path: "f", Size: size, Content: strings.NewReader("short")}, nil)
		}
	}
	zeros := func(yield func(pack.File, error) bool) {
		yield(pack.File{Path: "f", Size: math.MaxInt32 + 1, Content: bytes.NewReader(make([]byte, 1<<20))}, nil)
	}
	for _, test := range []struct {
		input   pack.Files
		options pack.Options
		want    string
	}{
		{inputOf(pair{"a\tb", ""}), pack.Options{Lines: true}, "holds a TAB"},
		{claiming(9), pack.Options{}, "before its stated size"},
		{claiming(9), pack.Options{Lines: true}, "before its stated size"},
		{zeros, pack.Options{}, "under 2 GiB"},
		{inputOf(pair{"f"}), pack.Options{Format: output.Format{Metadata: map[string]string{"seqfs.x": ""}}}, "reserved"},
		{inputOf(pair{"f"}, pair{"f"}), pack.Options{}, "twice"},
		{inputOf(pair{"f"}, pair{"f/g"}), pack.Options{}, "both file and directory"},
		{inputOf(pair{"f/g/h"}, pair{"f/g"}), pack.Options{}, "both file and directory"},
	} {
		_, err := pack.Write(io.Discard, io.Discard, test.input, test.options)
		require.ErrorContains(t, err, test.want)
	}
}

func TestManifestRefusesJustTheNamesThatAMountChanges(t *testing.T) {
	longest := strings.Repeat("n", layout.MaxNameSize)
	for _, name := range []string{"", "..", "...", "%2E", "a~2", " ", "\xff", "a\nb", longest, longest + "n"} {
		_, err := pack.Write(io.Discard, io.Discard, inputOf(pair{"d/" + name}), pack.Options{})
		if string(layout.FileName([]byte(name))) == name {
			require.NoError(t, err)
		} else {
			require.ErrorContains(t, err, "another name", "%q", name)
		}
	}
}

func TestManifestSatisfiesMD5sum(t *testing.T) {
	if _, err := exec.LookPath("md5sum"); err != nil {
		t.Skip(err)
	}
	odd := []pair{{"-", "1\n"}, {"a\\b", "2\n"}, {"a\nb", "3\n"}, {" *é", "4\n"}, {"d/empty", ""}}
	for lines, shown := range map[bool]string{false: "\ufeffk\tv\r\nend", true: "k\tv\nend\n"} {
		var manifest bytes.Buffer
		files := inputOf(append(odd, pair{"f", "\ufeffk\tv\r\nend"})...)
		_, err := pack.Write(io.Discard, &manifest, files, pack.Options{Lines: lines})
		require.NoError(t, err)

		check := exec.Command("md5sum", "--strict", "-c",
			filepath.Join(writeTree(t, pair{"sums", manifest.String()}), "sums"))
		check.Dir = writeTree(t, append(odd, pair{"f", shown})...)
		output, err := check.CombinedOutput()
		require.NoError(t, err, "%s", output)
		require.Equal(t, len(odd)+1, strings.Count(string(output), ": OK"))
	}
}
