package layout

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	// MaxNameSize is the longest name in the tree, as on most file systems.
	MaxNameSize = 255
	// maxDepth is the most components that a stored path may have.
	maxDepth = 1000

	maxExtensionSize = 32
)

// urlStart matches the scheme and host of a URL. A single letter is a drive.
var urlStart = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]+:(//[^/]*)?/`)

// codecSuffixes are those that Hadoop and Flume add to the name of a compressed part.
var codecSuffixes = []string{".gz", ".deflate", ".bz2", ".snappy", ".lz4", ".zst", ".lzo", ".lzo_deflate"}

// CheckDepth refuses a stored path that is too deep for a tree.
func CheckDepth(stored []byte) error {
	if len(stored) > 2*maxDepth && bytes.Count(AppendCleanPath(nil, stored), []byte("/")) >= maxDepth {
		return fmt.Errorf("its path has more than %d components", maxDepth)
	}
	return nil
}

// AppendCleanPath appends a stored path without its empty and "." components.
func AppendCleanPath(dst, stored []byte) []byte {
	start := len(dst)
	for component := range bytes.SplitSeq(stored, []byte("/")) {
		if isVoid(component) {
			continue
		}
		if len(dst) > start {
			dst = append(dst, '/')
		}
		dst = append(dst, component...)
	}
	return dst
}

// TrimURL returns a stored path without the scheme and host that it may start with.
func TrimURL(stored []byte) []byte {
	if bytes.IndexByte(stored, ':') < 0 {
		return stored
	}
	return stored[len(urlStart.Find(stored)):]
}

// PartFileName returns the name of the file that shows a part's records. That is plain text, so tools must not take it
// for a compressed file.
func PartFileName(part string) string {
	stem, extension := splitExtension([]byte(part))
	if slices.Contains(codecSuffixes, strings.ToLower(string(extension))) {
		return string(stem)
	}
	return part
}

func isVoid(component []byte) bool { return len(component) == 0 || string(component) == "." }

// StoredPrefix returns the start of a stored path that cleans to prefix, a directory with its final slash.
func StoredPrefix(stored, prefix []byte) []byte {
	depth, end := bytes.Count(prefix, []byte("/")), 0
	for component := range bytes.SplitSeq(stored, []byte("/")) {
		if depth == 0 {
			break
		}
		if end += len(component) + 1; !isVoid(component) {
			depth--
		}
	}
	return stored[:end]
}

// FileName returns a legal name for a component of a clean path: the component itself, if it is one.
func FileName(component []byte) []byte {
	switch {
	case len(component) == 0:
		return []byte("unnamed")
	case string(component) == "..":
		return []byte("%2E%2E")
	case bytes.IndexByte(component, 0) >= 0:
		component = bytes.ReplaceAll(component, []byte{0}, []byte("%00"))
	}
	return shorten(component, "~")
}

// NumberedName returns the nth name for files that all want name: "log~2.txt" for "log.txt".
func NumberedName(name []byte, n uint32) []byte {
	stem, extension := splitExtension(name)
	return shorten(slices.Concat(stem, strconv.AppendUint([]byte("~"), uint64(n), 10), extension), "~")
}

func splitExtension(name []byte) (stem, extension []byte) {
	if dot := bytes.LastIndexByte(name, '.'); dot > 0 && len(name)-dot <= maxExtensionSize {
		return name[:dot], name[dot:]
	}
	return name, nil
}

// shorten ends a name that is too long with mark, a digest and its extension.
func shorten(name []byte, mark string) []byte {
	if len(name) <= MaxNameSize {
		return name
	}
	_, extension := splitExtension(name)
	digest := sha256.Sum256(name)
	ending := fmt.Appendf(nil, "%s%x%s", mark, digest[:16], extension)
	keep := MaxNameSize - len(ending)
	for back := 1; back < utf8.UTFMax && !utf8.RuneStart(name[keep]); back++ {
		keep--
	}
	return slices.Concat(name[:keep], ending)
}

// A StoredName is how an index keeps a value: the name of its entry in by-NAME, which is the value percent-encoded. If
// that has to be shortened, a NUL and the whole value follow it.
type StoredName []byte

// Entry returns the name of the value's entry.
func (n StoredName) Entry() []byte {
	entry, _, _ := bytes.Cut(n, []byte{0})
	return entry
}

// Value returns the value itself.
func (n StoredName) Value() string {
	entry, whole, shortened := bytes.Cut(n, []byte{0})
	if shortened {
		return string(whole)
	}
	value, _ := url.PathUnescape(string(entry)) // AppendStoredName wrote it
	return value
}

// maxStoredNameSize is the room that AppendStoredName needs: every byte may be encoded before the name is shortened.
func maxStoredNameSize(value []byte) int { return 3*len(value) + MaxNameSize }

// AppendStoredName appends the StoredName of a value.
func AppendStoredName(dst, value []byte) StoredName {
	rest := value
	const hex = "0123456789ABCDEF"
	start := len(dst)
	dots := string(rest) == "." || string(rest) == ".."
	plain := 0
	for plain < len(rest) && rest[plain] > '/' && rest[plain] < 0x7f { // most values have only these
		plain++
	}
	for dst, rest = append(dst, rest[:plain]...), rest[plain:]; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		if dots || r == '%' || r == '/' || isControl(r) || r == utf8.RuneError && size == 1 {
			dst = append(dst, '%', hex[rest[0]>>4], hex[rest[0]&15])
		} else {
			dst = append(dst, rest[:size]...)
		}
		rest = rest[size:]
	}
	if len(dst)-start <= MaxNameSize {
		return dst
	}
	// No encoded value holds this mark, so no short value can have the name of a long one.
	return append(append(append(dst[:start], shorten(dst[start:], "%~")...), 0), value...)
}
