// Package plaintext reads text files as programs save them.
package plaintext

import (
	"bytes"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode drops a byte-order mark, and turns UTF-16 that has one into UTF-8. It changes no other input.
// It asks r for little at a time.
func Decode(r io.Reader) io.Reader { return transform.NewReader(r, unicode.BOMOverride(transform.Nop)) }

// EndsLinesWithCR reports whether text follows a CR within the first line of sample.
func EndsLinesWithCR(sample []byte) bool {
	first, _, _ := bytes.Cut(sample, []byte("\n"))
	return bytes.IndexByte(bytes.TrimRight(first, "\r"), '\r') >= 0
}
