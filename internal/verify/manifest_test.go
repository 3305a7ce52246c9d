package verify_test

import (
	"crypto/md5"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/internal/verify"
)

const md5OfA = "0cc175b9c0f1b6a831c399e269772661"

func TestManifestForms(t *testing.T) {
	for text, name := range map[string]string{
		"@  dir/a b.txt\n":                   "dir/a b.txt",
		"@ *./dir/a":                         "dir/a",
		"@   leading space":                  " leading space",
		"@  *star":                           "*star",
		"@  tab\there":                       "tab\there",
		"@  caf\xe9":                         "caf\xe9",
		`@  back\nslash`:                     `back\nslash`,
		`\@  a\nb\rc\\nd`:                    "a\nb\rc\\nd",
		"MD5 (a (1).txt) = @":                "a (1).txt",
		"a b.txt\t@":                         "a b.txt",
		"@\ta":                               "a",
		"MD5\tName\n@\ta":                    "a",
		"#a\t@":                              "#a",
		"\ufeffName\tMD5\r\n/a\t@\r\n\t\r\n": "a",
		"# made today\n\n@  a\n@  a\n":       "a",
		"a\t" + strings.ToUpper(md5OfA):      "a",
	} {
		m, err := verify.ReadManifest(strings.NewReader(strings.ReplaceAll(text, "@", md5OfA)))
		require.NoError(t, err, "%q", text)
		assert.Equal(t, verify.Manifest{name: md5.Sum([]byte("a"))}, m, "%q", text)
	}
}

func TestBadManifests(t *testing.T) {
	for text, cause := range map[string]string{
		"@  a\n@00000000  sha1\n":          "line 2 is neither",
		"@  a\r@  b\r":                     "line 1 is neither",
		"a,@":                              "line 1 is neither",
		"@  a\n./a\t1" + md5OfA[1:]:        `line 2 gives "a" a second, different MD5`,
		"@  " + strings.Repeat("a", 1<<20): "line 1: ",
	} {
		_, err := verify.ReadManifest(strings.NewReader(strings.ReplaceAll(text, "@", md5OfA)))
		assert.ErrorContains(t, err, cause)
	}
}

func TestManifestNamesThatLookLikeDigests(t *testing.T) {
	id := strings.Repeat("ab", 16)
	for line, name := range map[string]string{
		id + "\t" + md5OfA:      id,
		id + " (1)\t" + md5OfA:  id + " (1)",
		md5OfA + "  " + id:      id,
		md5OfA + "  tab\t" + id: "tab\t" + id,
	} {
		m, err := verify.ReadManifest(strings.NewReader(line))
		require.NoError(t, err)
		assert.Equal(t, verify.Manifest{name: md5.Sum([]byte("a"))}, m, "%q", line)
	}
}
