// Package sniff tells what the bytes of a value look like.
package sniff

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
)

// A signature is how one format of file starts. In its pattern, ? stands for any byte.
type signature struct{ name, pattern string }

var signatures = [...]signature{
	{"PNG", "\x89PNG\r\n\x1a\n"},
	{"JPEG", "\xff\xd8\xff"},
	{"JPEG 2000", "\x00\x00\x00\x0cjP  \r\n"},
	{"GIF", "GIF87a"},
	{"GIF", "GIF89a"},
	{"TIFF", "II*\x00"},
	{"TIFF", "MM\x00*"},
	{"WebP", "RIFF????WEBP"},
	{"BMP", "BM????\x00\x00\x00\x00??\x00\x00?\x00\x00\x00"},
	{"AVIF", "\x00\x00??ftypavif"},
	{"HEIC", "\x00\x00??ftypheic"},
	{"PDF", "%PDF-"},
	{"zip", "PK\x03\x04"},
	{"zip", "PK\x05\x06"},
	{"gzip", "\x1f\x8b\x08"},
	{"bzip2", "BZh?1AY&SY"},
	{"xz", "\xfd7zXZ\x00"},
	{"zstd", "\x28\xb5\x2f\xfd"},
	{"7z", "7z\xbc\xaf\x27\x1c"},
	{"RAR", "Rar!\x1a\x07"},
}

func (s signature) starts(b []byte) bool {
	if len(b) < len(s.pattern) {
		return false
	}
	for i := range len(s.pattern) {
		if s.pattern[i] != b[i] && s.pattern[i] != '?' {
			return false
		}
	}
	return true
}

// File returns the format of the image, PDF or archive that b starts like, or "".
func File(b []byte) string {
	const tarMagicOffset, tarBlockSize = 257, 512
	// No such file is this short, and a number that is may start like one.
	const shortest = 14
	if len(b) < shortest {
		return ""
	}
	for _, s := range signatures {
		if s.starts(b) {
			return s.name
		}
	}
	if len(b) >= tarBlockSize && b[tarMagicOffset-1] == 0 && bytes.HasPrefix(b[tarMagicOffset:], []byte("ustar")) {
		return "tar"
	}
	return ""
}

// Names that Describe gives, and that callers act on.
const (
	Empty   = "empty"
	HiveRow = "Hive row"
)

// Describe returns a word or two for any bytes.
func Describe(b []byte) string {
	if format := File(b); format != "" {
		return format
	}
	trimmed := bytes.TrimSpace(b)
	switch {
	case len(b) == 0:
		return Empty
	case isJavaStream(b) && holdsPickles(b), isPickle(b):
		return "pickle"
	case isJavaStream(b):
		return "Java serialization"
	case len(trimmed) > 0 && (trimmed[0] == '{' || trimmed[0] == '[') && json.Valid(trimmed):
		return "JSON"
	case hasPrefixFold(trimmed, "<!doctype html") || hasPrefixFold(trimmed, "<html"):
		return "HTML"
	case IsText(b) && !hasSeparators(b):
		return "text"
	case IsText(b) && (b[0] >= ' ' || !isProtobuf(b)) && bytes.IndexByte(b, 1) >= 0:
		return HiveRow
	case isProtobuf(b):
		return "protobuf"
	case len(b) > 4 && int(binary.BigEndian.Uint32(b)) == len(b)-4 && isProtobuf(b[4:]): // as elephant-bird frames it
		return "protobuf"
	}
	return "binary"
}

// IsText reports whether b is UTF-8 with no control characters but white space, terminal escapes and Hive's separators.
func IsText(b []byte) bool {
	const escape = 0x1b
	isBinary := func(r rune) bool { return r == 0 || '\r' < r && r < ' ' && r != escape }
	return utf8.Valid(b) && !bytes.ContainsFunc(b, isBinary)
}

func hasSeparators(b []byte) bool {
	return bytes.ContainsFunc(b, func(r rune) bool { return r < '\t' })
}

func hasPrefixFold(b []byte, prefix string) bool {
	return len(b) >= len(prefix) && bytes.EqualFold(b[:len(prefix)], []byte(prefix))
}

// isJavaStream knows a whole ObjectOutputStream, and Hadoop's JavaSerialization, which writes a reset and then an
// object or a string.
func isJavaStream(b []byte) bool {
	return bytes.HasPrefix(b, []byte("\xac\xed\x00\x05")) || bytes.HasPrefix(b, []byte("\x79\x73\x72\x00")) ||
		len(b) >= 4 && b[0] == 0x79 && b[1] == 0x74 && int(binary.BigEndian.Uint16(b[2:])) == len(b)-4
}

// holdsPickles reports whether a Java stream is the byte[][] of Spark's saveAsPickleFile.
func holdsPickles(stream []byte) bool {
	const firstItem = 51 // past the descriptions of byte[][] and byte[], and the counts of both
	return bytes.HasPrefix(stream, []byte("\xac\xed\x00\x05\x75\x72\x00\x03[[B")) &&
		len(stream) > firstItem && isPickle(stream[firstItem:])
}

// isPickle knows protocols 2 to 5.
func isPickle(b []byte) bool {
	return len(b) > 3 && b[0] == 0x80 && 2 <= b[1] && b[1] <= 5 && b[len(b)-1] == '.'
}

func isProtobuf(b []byte) bool {
	const highestLikelyField = 1000
	for len(b) > 0 {
		number, wire, n := protowire.ConsumeTag(b)
		if n < 0 || number > highestLikelyField || wire == protowire.StartGroupType {
			return false
		}
		size := protowire.ConsumeFieldValue(number, wire, b[n:])
		if size < 0 {
			return false
		}
		b = b[n+size:]
	}
	return true
}
