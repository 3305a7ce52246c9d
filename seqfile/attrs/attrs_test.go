package attrs_test

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/seqfile"
	"seqfs/seqfile/attrs"
	"seqfs/seqfile/writable"
)

// The example of the package comment.
const examplePlain = "\x02" + "\x02\x00\x01" + "\x05ab\x00c\x00" + "\x06\xa4\x83\x02\xff\xc3\x02" + "\x02\x02\x00" +
	"\x02\x04\x03" + "\x03ab\x00"

var example = []attrs.Entry{
	{Path: "ab", Mode: 0o644, ModTime: time.Unix(1, 2)},
	{Path: "ac", Mode: fs.ModeSymlink | 0o777, ModTime: time.Unix(1, 0), Target: "ab"},
}

func wrap(plain string) string {
	var stream bytes.Buffer
	w, _ := zlib.NewWriterLevel(&stream, zlib.BestSpeed)
	_, _ = io.WriteString(w, plain)
	_ = w.Close()
	return base64.StdEncoding.EncodeToString(stream.Bytes())
}

func encoded(t testing.TB, entries ...attrs.Entry) string {
	t.Helper()
	value, err := attrs.Encode(entries)
	require.NoError(t, err)
	return value
}

func requireEntries(t testing.TB, want []attrs.Entry, value string) {
	t.Helper()
	got, err := attrs.Decode(value)
	require.NoError(t, err)
	require.Equal(t, want, got)
}

// Archives that users already hold depend on these bytes.
func TestTheBytesAreAsDocumented(t *testing.T) {
	requireEntries(t, example, wrap(examplePlain))

	stream, err := base64.StdEncoding.DecodeString(encoded(t, example...))
	require.NoError(t, err)
	r, err := zlib.NewReader(bytes.NewReader(stream))
	require.NoError(t, err)
	plain, err := io.ReadAll(r)
	require.NoError(t, err)
	require.Equal(t, examplePlain, string(plain))
}

func TestOddEntriesComeBack(t *testing.T) {
	entries := []attrs.Entry{
		{Mode: fs.ModeDir | fs.ModeSticky | fs.ModeSetgid | 0o777, ModTime: time.Unix(-1, 999_999_999)},
		{Path: "../\xff\n", Mode: fs.ModeSetuid, ModTime: time.Unix(math.MaxInt64, 0)},
		{Path: "../\xff\n", ModTime: time.Unix(math.MinInt64, 1)},
		{Path: "..", Mode: fs.ModeSymlink, ModTime: time.Unix(0, 0), Target: "/etc/\xfe"},
	}
	requireEntries(t, entries, encoded(t, entries...))
	requireEntries(t, nil, encoded(t))

	for _, bad := range []attrs.Entry{{Mode: fs.ModeNamedPipe}, {Mode: fs.ModeSymlink}, {Target: "x"}, {Path: "a\x00"}} {
		_, err := attrs.Encode([]attrs.Entry{bad})
		require.Error(t, err, bad)
	}
}

func TestAFileTakesAFewBytes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	entries := make([]attrs.Entry, 20_000)
	for i := range entries {
		at := time.Unix(1_800_000_000+int64(60*i)+random.Int64N(60), random.Int64N(1e9))
		entries[i] = attrs.Entry{Path: fmt.Sprintf("host%04d/app_%07d.log", i/500, i), Mode: 0o644, ModTime: at}
	}
	require.Less(t, len(encoded(t, entries...)), 8*len(entries))
}

func TestWhatPutAcceptsFitsInAHeader(t *testing.T) {
	header := seqfile.Header{KeyClass: writable.TextClass, ValueClass: writable.TextClass, Compression: seqfile.PerBlock}
	value := strings.Repeat("A", seqfile.MaxHeaderSize)
	for attrs.Put(&header, value) != nil {
		require.Empty(t, header.Metadata)
		value = value[1:]
	}
	require.Greater(t, len(value), seqfile.MaxHeaderSize-2<<10)
	w, err := seqfile.NewWriter(io.Discard, header)
	require.NoError(t, err)
	require.NoError(t, w.Close())
}

func TestDecodeDistrustsItsInput(t *testing.T) {
	column := func(items string) string { return string(binary.AppendUvarint(nil, uint64(len(items)))) + items }
	// Each of these 70,000 paths repeats the 4 KiB of the first.
	const n = 70_000
	bomb := string(binary.AppendUvarint(nil, n)) + column("\x00"+strings.Repeat("\x80\x20", n-1)) +
		column(strings.Repeat("p", 4096)+strings.Repeat("\x00", n)) + column(strings.Repeat("\xa4\x83\x02", n)) +
		column(strings.Repeat("\x00", n)) + column(strings.Repeat("\x00", n)) + column("")

	changed := func(old, new string) string { return wrap(strings.Replace(examplePlain, old, new, 1)) }
	whole := wrap(examplePlain)
	values := map[string]string{
		"no base64":      "?",
		"bad checksum":   whole[:len(whole)-8] + "AAAAAAAA",
		"huge count":     wrap("\xff\xff\xff\xff\x0f" + examplePlain[1:]),
		"low count":      wrap("\x01" + examplePlain[1:]),
		"trailing bytes": wrap(examplePlain + "\x00"),
		"long prefix":    changed("\x02\x00\x01", "\x02\x00\x03"),
		"a device":       changed("\xa4\x83\x02", "\xa4\xc3\x01"),
		"negative nanos": changed("\x04\x03", "\x04\x05"),
		"empty target":   changed("\x03\x03ab\x00", "\x03\x01\x00"),
		"bomb":           wrap(bomb),
	}
	for size := range len(examplePlain) {
		values[fmt.Sprint("cut at ", size)] = wrap(examplePlain[:size])
	}
	for name, value := range values {
		_, err := attrs.Decode(value)
		require.ErrorIs(t, err, seqfile.ErrDamaged, name)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(examplePlain)
	f.Fuzz(func(t *testing.T, plain string) {
		_, _ = attrs.Decode(plain)
		if entries, err := attrs.Decode(wrap(plain)); err == nil && len(entries) > 0 {
			requireEntries(t, entries, encoded(t, entries...))
		}
	})
}
