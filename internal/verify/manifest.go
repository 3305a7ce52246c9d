package verify

import (
	"bufio"
	"crypto/md5"
	"encoding/hex"
	"fmt"
	"io"
	"path"
	"regexp"
	"strings"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxManifestLine bounds a line of a manifest, and so a name.
const maxManifestLine = 1 << 20

// A Digest is the MD5 of a file.
type Digest = [md5.Size]byte

// A Manifest maps the paths of files to their digests.
type Manifest map[string]Digest

// manifestForms are the forms of a line, and the first that fits wins: a name may look like a digest. A line of
// md5sum's starts with a backslash if its name has escapes.
var manifestForms = sync.OnceValue(func() []*regexp.Regexp {
	return []*regexp.Regexp{
		regexp.MustCompile(`^(?P<escaped>\\?)(?P<md5>[[:xdigit:]]{32}) [ *](?P<name>[^\r]+)$`),         // md5sum
		regexp.MustCompile(`^(?P<escaped>\\?)MD5 ?\((?P<name>[^\r]+)\) ?= (?P<md5>[[:xdigit:]]{32})$`), // md5sum --tag
		regexp.MustCompile(`^(?P<escaped>)(?P<name>[^\r]+)\t *(?P<md5>[[:xdigit:]]{32})\s*$`),
		regexp.MustCompile(`^(?P<escaped>\\?)(?P<md5>[[:xdigit:]]{32})[\t ](?P<name>[^\r]+)$`),
	}
})

// manifestFiller matches lines that list no file: blank ones, comments and a table's header.
var manifestFiller = regexp.MustCompile(`^\s*$|^#|(?i:\t *md5\w*\s*$|^md5\w*\t)`)

var md5sumEscapes = strings.NewReplacer(`\\`, `\`, `\n`, "\n", `\r`, "\r")

// ReadManifest reads lines as md5sum writes them, or as name<TAB>md5 in either order. It drops a name's leading "./" or
// "/".
func ReadManifest(r io.Reader) (Manifest, error) {
	m := Manifest{}
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxManifestLine)
	number := 1
	for ; lines.Scan(); number++ {
		name, digest, ok := parseManifestLine(lines.Text())
		if !ok && manifestFiller.Match(lines.Bytes()) {
			continue
		}
		if !ok {
			return nil, fmt.Errorf("line %d is neither \"MD5  NAME\" nor \"NAME<TAB>MD5\": %.80q", number, lines.Text())
		}
		if earlier, listed := m[name]; listed && earlier != digest {
			return nil, fmt.Errorf("line %d gives %q a second, different MD5", number, name)
		}
		m[name] = digest
	}
	if err := lines.Err(); err != nil {
		return nil, fmt.Errorf("line %d: %w", number, err)
	}
	return m, nil
}

func parseManifestLine(line string) (name string, digest Digest, ok bool) {
	for _, form := range manifestForms() {
		match := form.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		if name = match[form.SubexpIndex("name")]; match[form.SubexpIndex("escaped")] != "" {
			name = md5sumEscapes.Replace(name)
		}
		_, err := hex.Decode(digest[:], []byte(match[form.SubexpIndex("md5")]))
		return strings.TrimPrefix(path.Clean(name), "/"), digest, err == nil
	}
	return "", digest, false
}
