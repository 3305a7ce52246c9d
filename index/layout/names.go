package layout

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"unicode/utf8"
)

const (
	// MaxNameSize is the longest name in the tree, as on most file systems.
	MaxNameSize = 255
	// maxDepth is the most components that a stored path may have.
	maxDepth = 1000

	maxExtensionSize = 32
)

// AppendCleanPath appends a stored path without the prefix that the user dropped, and without empty and "." components.
func (l *Layout) AppendCleanPath(dst, stored []byte) ([]byte, error) {
	depth := 0
	for component := range bytes.SplitSeq(bytes.TrimPrefix(stored, []byte(l.StripPrefix)), []byte("/")) {
		if isVoid(component) {
			continue
		}
		if depth++; depth > maxDepth {
			return nil, fmt.Errorf("its path has more than %d components", maxDepth)
		} else if depth > 1 {
			dst = append(dst, '/')
		}
		dst = append(dst, component...)
	}
	return dst, nil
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

// AppendKeyName appends the name of a key's entry in by-key. If that is not shortened, it is the key, percent-encoded.
func AppendKeyName(dst, key []byte) (name []byte, shortened bool) {
	const hex = "0123456789ABCDEF"
	start := len(dst)
	dots := string(key) == "." || string(key) == ".."
	plain := 0
	for plain < len(key) && key[plain] > '/' && key[plain] < 0x7f { // most keys have only these
		plain++
	}
	for dst, key = append(dst, key[:plain]...), key[plain:]; len(key) > 0; {
		r, size := utf8.DecodeRune(key)
		if dots || r == '%' || r == '/' || isControl(r) || r == utf8.RuneError && size == 1 {
			dst = append(dst, '%', hex[key[0]>>4], hex[key[0]&15])
		} else {
			dst = append(dst, key[:size]...)
		}
		key = key[size:]
	}
	if len(dst)-start <= MaxNameSize {
		return dst, false
	}
	// No encoded key holds this mark, so no short key can have the name of a long one.
	return append(dst[:start], shorten(dst[start:], "%~")...), true
}
