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

// These two follow the naming rules of the index, which this package cannot import. A test holds them to a real mount.
const longestName = 255

var reservedInRoot = []string{"by-key", ".go-fuse-epoll-hack"}

// md5sum writes these characters of a name escaped, and then starts the line with a backslash.
var md5sumEscaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, "\r", `\r`)

// A manifest lists the MD5 of each file as md5sum does, under its path in a mount.
type manifest struct {
	out    *bufio.Writer
	digest hash.Hash       // of the current file
	isDir  map[string]bool // by every path so far

	// The files at or below a reserved name wait for the end, since the name that they get depends on all the others.
	waiting []listing
}

type listing struct {
	path string
	sum  []byte
}

func newManifest(out io.Writer) *manifest {
	return &manifest{out: bufio.NewWriterSize(out, 64<<10), digest: md5.New(), isDir: map[string]bool{}}
}

// endFile lists what was written to digest under path.
func (m *manifest) endFile(path string) error {
	names := strings.Split(path, "/")
	if slices.ContainsFunc(names, isRenamedInMount) {
		return errors.New("a mount shows this path under another name, so a manifest cannot list it")
	}
	if !m.claim(path) {
		return errors.New("the input holds this path twice, or as both file and directory, so a manifest cannot list it")
	}
	file := listing{path, m.digest.Sum(nil)}
	m.digest.Reset()
	if slices.Contains(reservedInRoot, names[0]) {
		m.waiting = append(m.waiting, file)
		return nil
	}
	return m.write(file)
}

func isRenamedInMount(name string) bool { return name == "" || name == ".." || len(name) > longestName }

// claim notes a file and the directories above it, and reports whether they collide with nothing.
func (m *manifest) claim(path string) bool {
	for i := range len(path) {
		if path[i] != '/' {
			continue
		}
		if isDir, taken := m.isDir[path[:i]]; taken && !isDir {
			return false
		}
		m.isDir[path[:i]] = true
	}
	if m.has(path) {
		return false
	}
	m.isDir[path] = false
	return true
}

func (m *manifest) has(path string) bool {
	_, taken := m.isDir[path]
	return taken
}

// finish lists the waiting files. In a mount, a reserved name gives way to the lowest free name~2, name~3 and so on.
func (m *manifest) finish() error {
	for _, reserved := range reservedInRoot {
		shown := reserved
		for n := 2; m.has(shown); n++ {
			shown = fmt.Sprintf("%s~%d", reserved, n)
		}
		for _, file := range m.waiting {
			if rest, ok := strings.CutPrefix(file.path, reserved); ok {
				if err := m.write(listing{shown + rest, file.sum}); err != nil {
					return err
				}
			}
		}
	}
	return m.out.Flush()
}

func (m *manifest) write(file listing) error {
	flag, name := "", md5sumEscaper.Replace(file.path)
	if name != file.path {
		flag = `\`
	}
	if name == "-" {
		name = "./-" // md5sum would read its standard input
	}
	_, err := fmt.Fprintf(m.out, "%s%x  %s\n", flag, file.sum, name)
	return err
}
