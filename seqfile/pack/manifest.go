package pack

import (
	"bufio"
	"crypto/md5"
	"errors"
	"fmt"
	"hash"
	"io"
	"slices"
	"strings"
)

// md5sum writes these characters of a name escaped, and then starts the line with a backslash.
var md5sumEscaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`)

// A manifest lists the MD5 of each file, as md5sum does.
type manifest struct {
	out    *bufio.Writer
	digest hash.Hash // of the current file
	listed map[string]bool
}

func newManifest(out io.Writer) *manifest {
	return &manifest{out: bufio.NewWriterSize(out, 64<<10), digest: md5.New(), listed: map[string]bool{}}
}

// endFile lists what was written to digest under path.
func (m *manifest) endFile(path string) error {
	if m.listed[path] {
		return errors.New("the input holds this path twice, so a manifest cannot list it")
	}
	if renamedInMount(path) {
		return errors.New("a mount shows this path under another name, so a manifest cannot list it")
	}
	m.listed[path] = true

	flag, name := "", md5sumEscaper.Replace(path)
	if name != path {
		flag = `\`
	}
	if name == "-" {
		name = "./-" // md5sum would read its standard input
	}
	_, err := fmt.Fprintf(m.out, "%s%x  %s\n", flag, m.digest.Sum(nil), name)
	m.digest.Reset()
	return err
}

func renamedInMount(path string) bool {
	const longestName = 255
	names := strings.Split(path, "/")
	return names[0] == "by-key" || slices.ContainsFunc(names, func(name string) bool {
		return name == "" || name == ".." || len(name) > longestName
	})
}
