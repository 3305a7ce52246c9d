package pack_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"seqfs/index/layout"
	"seqfs/internal/output"
	"seqfs/internal/pack"
	"seqfs/internal/storage"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

// A pair is a path and its content, or a key and its value.
type pair [2]string

func inputOf(files ...pair) pack.Input {
	return func(yield func(pack.File, error) bool) {
		for _, f := range files {
			if !yield(pack.File{Path: f[0], Size: int64(len(f[1])), Content: strings.NewReader(f[1])}, nil) {
				return
			}
		}
	}
}

// records returns an archive's keys and values, as the tree shows them.
func records(t *testing.T, archive []byte) (pairs []pair) {
	t.Helper()
	file, err := seqfile.NewFile("archive", bytes.NewReader(archive), int64(len(archive)))
	require.NoError(t, err)
	for record, err := range file.Records() {
		require.NoError(t, err)
		key, err := writable.ForClass(file.Header.KeyClass).AppendRaw(nil, record.Key)
		require.NoError(t, err)
		value, err := writable.ForClass(file.Header.ValueClass).AppendRaw(nil, record.Value)
		require.NoError(t, err)
		pairs = append(pairs, pair{string(key), string(value)})
	}
	return pairs
}

func packed(t *testing.T, input pack.Input, options pack.Options) []byte {
	t.Helper()
	var out bytes.Buffer
	summary, err := pack.Pack(&out, input, options)
	require.NoError(t, err)
	require.EqualValues(t, out.Len(), summary.Written)
	require.Len(t, records(t, out.Bytes()), int(summary.Records))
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
		require.Equal(t, test.want, records(t, packed(t, inputOf(pair{"f", test.content}), pack.Options{Lines: true})), name)
	}
}

func TestPackJudgesWhatFilesHold(t *testing.T) {
	for content, want := range map[string]bool{
		"1\ta\n2\tb\n": true, "prose\nand more\n": false, "{\n\tcode\n\tcode\n\tcode\n": false, "1\t\x00\n": false, "": false,
	} {
		summary, err := pack.Pack(io.Discard, inputOf(pair{"f", content}), pack.Options{})
		require.NoError(t, err)
		require.Equal(t, want, summary.KeyedLines, "%q", content)
	}

	var unsuited []string
	input := inputOf(pair{"log", "a\t\x00\r\n\n"}, pair{"mac", "1\ta\r2\tb\r"})
	summary, err := pack.Pack(io.Discard, input,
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
		_, err := pack.Pack(io.Discard, inputOf(pair{"f", content}), pack.Options{Lines: true})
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
		require.Len(t, records(t, archive), strings.Count(content, "\n"), name)
	}
}

func TestPackFailures(t *testing.T) {
	claiming := func(size int64) pack.Input {
		return func(yield func(pack.File, error) bool) {
			yield(pack.File{Path: "f", Size: size, Content: strings.NewReader("short")}, nil)
		}
	}
	zeros := func(yield func(pack.File, error) bool) {
		yield(pack.File{Path: "f", Size: math.MaxInt32 + 1, Content: bytes.NewReader(make([]byte, 1<<20))}, nil)
	}
	manifest := pack.Options{Manifest: io.Discard}
	for _, test := range []struct {
		input   pack.Input
		options pack.Options
		want    string
	}{
		{inputOf(), pack.Options{}, "no file to pack"},
		{inputOf(pair{"a\tb", ""}), pack.Options{Lines: true}, "holds a TAB"},
		{claiming(9), pack.Options{}, "before its stated size"},
		{claiming(9), pack.Options{Lines: true}, "before its stated size"},
		{zeros, pack.Options{}, "under 2 GiB"},
		{inputOf(pair{"f"}), pack.Options{Format: output.Format{Metadata: map[string]string{"seqfs.x": ""}}}, "reserved"},
		{inputOf(pair{"f"}, pair{"f"}), manifest, "twice"},
		{inputOf(pair{"f"}, pair{"f/g"}), manifest, "both file and directory"},
		{inputOf(pair{"f/g/h"}, pair{"f/g"}), manifest, "both file and directory"},
	} {
		_, err := pack.Pack(io.Discard, test.input, test.options)
		require.ErrorContains(t, err, test.want)
	}
}

func TestManifestRefusesJustTheNamesThatAMountChanges(t *testing.T) {
	longest := strings.Repeat("n", layout.MaxNameSize)
	for _, name := range []string{"", "..", "...", "%2E", "a~2", " ", "\xff", "a\nb", longest, longest + "n"} {
		_, err := pack.Pack(io.Discard, inputOf(pair{"d/" + name}), pack.Options{Manifest: io.Discard})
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
		packed(t, inputOf(append(odd, pair{"f", "\ufeffk\tv\r\nend"})...), pack.Options{Lines: lines, Manifest: &manifest})

		check := exec.Command("md5sum", "--strict", "-c",
			filepath.Join(writeTree(t, pair{"sums", manifest.String()}), "sums"))
		check.Dir = writeTree(t, append(odd, pair{"f", shown})...)
		output, err := check.CombinedOutput()
		require.NoError(t, err, "%s", output)
		require.Equal(t, len(odd)+1, strings.Count(string(output), ": OK"))
	}
}

func TestDirKeepsOrderAndNamesWhatItSkips(t *testing.T) {
	want := []pair{{".hidden", "1"}, {"z", "22"}, {"a/z", ""}, {"a/b/c", "\x00\xff"}, {"m/_x", "3"}}
	root := writeTree(t, append(want, pair{"out.seq", "old"})...)
	require.NoError(t, os.Mkdir(root+"/a/empty", 0o755))
	require.NoError(t, os.Symlink("z", root+"/link"))
	require.NoError(t, syscall.Mkfifo(root+"/pipe", 0o644))
	draft, err := storage.Local.Create(root+"/out.seq", storage.CreateOptions{Replace: true})
	require.NoError(t, err)
	defer draft.Discard()

	var skipped []pair
	input, size, err := pack.Dir(root, []string{root + "/out.seq"}, func(path, what string) {
		skipped = append(skipped, pair{path, what})
	})
	require.NoError(t, err)
	require.EqualValues(t, 6, size)
	require.Equal(t, want, records(t, packed(t, input, pack.Options{})))
	require.Equal(t, []pair{
		{"link", "a symbolic link"}, {"out.seq", "the output itself"}, {"pipe", "a named pipe"},
		{"a/empty", "an empty directory"},
	}, skipped)

	require.NoError(t, os.Remove(root+"/z"))
	_, err = pack.Pack(io.Discard, input, pack.Options{})
	require.ErrorIs(t, err, os.ErrNotExist)
}

func sampleTar(t *testing.T) []byte {
	t.Helper()
	var stream bytes.Buffer
	w := tar.NewWriter(&stream)
	for _, member := range []tar.Header{
		{Typeflag: tar.TypeDir, Name: "./"},
		{Typeflag: tar.TypeDir, Name: "./d/"},
		{Typeflag: tar.TypeReg, Name: "./d//f", Size: 3},
		{Typeflag: tar.TypeLink, Name: "./hard", Linkname: "./d/f"},
		{Typeflag: tar.TypeSymlink, Name: "./soft", Linkname: "d"},
		{Typeflag: tar.TypeChar, Name: "./null"},
		{Typeflag: tar.TypeDir, Name: "./empty/"},
		{Typeflag: tar.TypeReg, Name: "/abs", Size: 1, PAXRecords: map[string]string{"comment": "has two headers"}},
	} {
		require.NoError(t, w.WriteHeader(&member))
		_, err := io.WriteString(w, "abc"[:member.Size])
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return stream.Bytes()
}

func TestTarNamesWhatItSkips(t *testing.T) {
	var skipped []string
	input := pack.Tar(bytes.NewReader(sampleTar(t)), func(path, _ string) { skipped = append(skipped, path) })
	require.Equal(t, []pair{{"d/f", "abc"}, {"abs", "a"}}, records(t, packed(t, input, pack.Options{})))
	require.Equal(t, []string{"hard", "soft", "null", "empty"}, skipped)
}

func TestTarMustBeWhole(t *testing.T) {
	stream := sampleTar(t)
	packTar := func(stream []byte) error {
		_, err := pack.Pack(io.Discard, pack.Tar(bytes.NewReader(stream), func(_, _ string) {}), pack.Options{})
		return err
	}
	for size := 512; size <= len(stream)-1024; size += 64 {
		require.ErrorContains(t, packTar(stream[:size]), "cut short", size)
	}
	require.ErrorContains(t, packTar(append(stream, stream...)), "more data follows")
	require.ErrorContains(t, packTar([]byte("\x1f\x8b\x08")), "decompress")
	_, err := pack.Pack(io.Discard, pack.Tar(iotest.ErrReader(syscall.EISDIR), nil), pack.Options{})
	require.ErrorIs(t, err, syscall.EISDIR)
}
