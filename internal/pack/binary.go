package pack

import (
	"bytes"
	"errors"
	"slices"
)

var errNotText = errors.New(
	"it is not text, and --lines would change its bytes: move it out of the input, decompress it, or pack without --lines")

var errArchive = errors.New("it is a SequenceFile, not text: seqfs merge joins those into one")

// isArchive reports whether sample starts a SequenceFile. The bytes of versions before 4 are Hive's delimiters too.
func isArchive(sample []byte) bool {
	return len(sample) > 3 && string(sample[:3]) == "SEQ" && 4 <= sample[3] && sample[3] <= 6
}

// A signature marks a binary format whose files can be too short, or too full of text, to be told by their stray bytes.
type signature struct {
	offset int
	bytes  string
}

var signatures = []signature{
	{0, "\x1f\x8b"},         // gzip
	{4, "1AY&SY"},           // bzip2
	{4, "\x17\x72\x45\x38"}, // bzip2 of nothing
	{0, "\xfd7zXZ"},         // xz
	{0, "\x28\xb5\x2f\xfd"}, // zstd
	{0, "\x04\x22\x4d\x18"}, // LZ4
	{0, "PK\x03\x04"},       // zip
	{0, "\x89PNG"},
	{0, "\xff\xd8\xff"}, // JPEG
	{0, "%PDF-"},
	{257, "ustar\x00"},   // POSIX tar
	{257, "ustar  \x00"}, // GNU tar
}

func hasSignature(sample []byte) bool {
	return slices.ContainsFunc(signatures, func(s signature) bool {
		return bytes.HasPrefix(sample[min(s.offset, len(sample)):], []byte(s.bytes))
	})
}

// Text may hold freeStrays stray bytes, and one more in every textPerStray. Random data has one in 15.
const (
	freeStrays   = 16
	textPerStray = 50
)

// A strayCount tells text from other data by the control bytes that text has no use for. Encodings play no part, so a
// log in Latin-1 is text. A run of NULs counts once, since a crash or a rotation leaves such holes in a log.
type strayCount struct {
	size, nuls, strays int64
}

// add counts a line. Past the start of the file, it spends time only on a line that has a NUL.
func (c *strayCount) add(line []byte) {
	if c.size < sampleSize || bytes.IndexByte(line, 0) >= 0 {
		for i, b := range line {
			if b >= ' ' {
				continue
			}
			if b == 0 {
				c.nuls++
			}
			if isStray(b) && (b != 0 || i == 0 || line[i-1] != 0) {
				c.strays++
			}
		}
	}
	c.size += int64(len(line)) + 1
}

func (c *strayCount) isText() bool { return c.strays <= freeStrays+(c.size-c.nuls)/textPerStray }

// isOnlyNULs reports whether all that was added is one line of NULs.
func (c *strayCount) isOnlyNULs() bool { return c.nuls > 0 && c.nuls == c.size-1 }

// isStray leaves out Hive's delimiters (1 to 3), BEL to CR, ESC, and the separators that follow it.
func isStray(b byte) bool { return b == 0 || 4 <= b && b <= 6 || 0x0e <= b && b <= 0x1a }
