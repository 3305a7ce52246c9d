package layout

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/internal/seqtest/archive"
	"seqfs/seqfile"
)

func guess(t *testing.T, f *seqfile.File) Kind {
	rules, err := Compile(Options{})
	require.NoError(t, err)
	l, err := rules.Layout(rules.SpecFor(&f.Header))
	require.NoError(t, err)
	sample, err := l.Sample(f)
	require.NoError(t, err)
	return sample.Guess()
}

func TestGuessOnSamples(t *testing.T) {
	for name, want := range map[string]Kind{
		"logs/relative-keys.seq":                Lines,
		"logs/uri-keys.seq":                     Lines,
		"files/relative-keys.seq":               Files,
		"files/uri-keys.seq":                    Files,
		"producers/mahout-chunk-0":              Files,
		"producers/flume-bytes.1700000000000":   Records,
		"producers/hive-000000_0":               Records,
		"producers/spark-objectfile/part-00000": Records,
		"writables/empty-none.seq":              Records,
	} {
		f, err := seqfile.Open(seqtest.Sample(t, name))
		require.NoError(t, err)
		require.Equal(t, want, guess(t, f), name)
		require.NoError(t, f.Close())
	}
}

func TestGuessOnShapes(t *testing.T) {
	for _, c := range []struct {
		key   string // formatted with the record's number, or with a tenth of it
		runs  bool
		value string
		want  Kind
	}{
		{"app-%d.log", true, "a line", Lines},
		{"app-%d.log", false, "a line", Records},
		{"app-%d.log", false, "a line\n", Files},
		{"document %d", false, "two\nlines", Files},
		{"document %d", true, "two\nlines", Records},
		{"10.0.0.%d\tGET", false, "a line", Records},
		{"http://example.org/%d.html\tx", false, "a line", Records},
	} {
		var pairs []archive.Pair
		for i := range 50 {
			if c.runs {
				i /= 10
			}
			pairs = append(pairs, archive.Pair{Key: fmt.Sprintf(c.key, i), Value: c.value})
		}
		data := archive.Format{}.Bytes(t, pairs)
		f, err := seqfile.NewFile("part", bytes.NewReader(data), int64(len(data)))
		require.NoError(t, err)
		require.Equal(t, c.want, guess(t, f), c)
	}
}

func TestPathLike(t *testing.T) {
	for _, name := range []string{"/a", "./a", `C:\a`, "file:/a", "HDFS://h/a", "s3a://b/k", "a.jpg", "a.log.1", "a.7z",
		"A.MP3"} {
		require.True(t, isPathLike([]byte(name)), name)
	}
	for _, name := range []string{"", "word", "3.14", "10.0.0.1", "https://a/b.html", "a\x01.txt", "The end. So", "a/b"} {
		require.False(t, isPathLike([]byte(name)), name)
	}
}

func TestKeyNames(t *testing.T) {
	for key, want := range map[string]string{
		"12345": "12345", "a/b%c": "a%2Fb%25c", ".": "%2E", "..": "%2E%2E", "...": "...",
		"a b\t\x7f": "a b%09%7F", "中\xff\ufffd": "中%FF\ufffd",
	} {
		name := AppendStoredName(nil, []byte(key))
		require.Equal(t, want, string(name))
		require.Equal(t, key, name.Value())
	}
}

func TestLongNamesStayDistinctAndKeepTheirExtension(t *testing.T) {
	stem := strings.Repeat("中", 700)
	a, b := FileName([]byte(stem+"a.txt")), FileName([]byte(stem+"b.txt"))
	stored := AppendStoredName(nil, []byte(stem+"a.txt"))
	require.Equal(t, stem+"a.txt", stored.Value())
	key := stored.Entry()
	require.NotEqual(t, a, b)
	for _, name := range [][]byte{a, b, key, NumberedName(a, 2)} {
		require.LessOrEqual(t, len(name), MaxNameSize)
		require.True(t, utf8.Valid(name))
		require.True(t, bytes.HasSuffix(name, []byte(".txt")))
	}
	again := AppendStoredName(nil, key).Entry()
	require.NotEqual(t, key, again, "a short key must not take a long key's name")

	longest := bytes.Repeat([]byte("x"), MaxNameSize)
	require.Equal(t, longest, FileName(longest))
}
