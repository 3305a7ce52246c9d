package seqfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"strings"
	"unicode"

	"seqfs/seqfile/codec"
)

const (
	magic         = "SEQ"
	latestVersion = 6
	rcFileKey     = "org.apache.hadoop.hive.ql.io.RCFile$KeyBuffer"
)

// ErrFormat matches every FormatError.
var ErrFormat = errors.New("not a SequenceFile")

// A FormatError names a file of another format.
type FormatError struct {
	Name string
	Kind string // what it is instead, if that is known
	// Suspect means that it looks like what damage leaves of a SequenceFile.
	Suspect bool
}

func (e *FormatError) Error() string { return e.Name + ": " + e.Detail() }

// Detail is the message without the file's name.
func (e *FormatError) Detail() string {
	if e.Kind == "" {
		return ErrFormat.Error()
	}
	return e.Kind + ", " + ErrFormat.Error()
}

// Is matches ErrFormat.
func (e *FormatError) Is(target error) bool { return target == ErrFormat }

// Compression says what a file's codec is applied to.
type Compression uint8

// Hadoop calls these NONE, RECORD and BLOCK.
const (
	None Compression = iota
	PerRecord
	PerBlock
)

func (c Compression) String() string { return [...]string{"none", "record", "block"}[c] }

// A Header describes a file's records.
type Header struct {
	Version              int
	KeyClass, ValueClass string // as stored, so possibly an alias
	Compression          Compression
	Codec                string // the codec's class; empty under None
	Metadata             map[string]string
	Marker               [16]byte
	Size                 int64 // the offset of the body
}

func readHeader(w *window) (Header, error) {
	var h Header
	start := w.take(min(w.remaining(), len(magic)+1))
	if w.err != nil {
		return h, w.err
	}
	if strings.HasPrefix(magic, string(start)) {
		return h, w.damage(CutShort, "the file ends before its header does")
	}
	if !isMagic(start) {
		return h, otherFormat(w)
	}
	h.Version = int(start[len(magic)])
	h.KeyClass, h.ValueClass = readString(w, h.Version), readString(w, h.Version)
	if h.KeyClass == rcFileKey {
		return h, &FormatError{Name: w.file.Name, Kind: "a Hive RCFile"}
	}
	compressed := h.Version >= 3 && readFlag(w)
	inBlocks := h.Version >= 4 && readFlag(w) // old Impala sets this in front of plain records
	switch {
	case compressed && inBlocks:
		h.Compression = PerBlock
	case compressed:
		h.Compression = PerRecord
	}
	if compressed {
		h.Codec = codec.Default.Class
		if h.Version >= 5 {
			h.Codec = readString(w, h.Version)
		}
	}
	if h.Version >= 6 {
		h.Metadata = readMetadata(w)
	}
	if h.Version >= 2 {
		copy(h.Marker[:], w.take(len(h.Marker)))
	}
	h.Size = w.position()
	return h, w.err
}

// otherFormat describes a file without the magic number, which w has just taken.
func otherFormat(w *window) error {
	const zerosToSuspect = 64
	err := &FormatError{Name: w.file.Name}
	if start := w.data[:min(len(w.data), zerosToSuspect)]; len(bytes.Trim(start, "\x00")) == 0 {
		err.Kind, err.Suspect = "zeros", true
	} else if takeClasses(w) {
		err.Kind, err.Suspect = "a header without its first bytes", true
	}
	return err
}

// takeClasses reports whether the next two strings look like the names of Java classes, with their packages.
func takeClasses(w *window) bool {
	const longest = 255
	isOdd := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._$", r)
	}
	for range 2 {
		name := w.take(w.checkSize("a class", w.vint(), longest))
		if !bytes.ContainsRune(name, '.') || bytes.ContainsFunc(name, isOdd) {
			return false
		}
	}
	return true
}

func isMagic(b []byte) bool {
	return len(b) > len(magic) && string(b[:len(magic)]) == magic && b[len(magic)] >= 1 && b[len(magic)] <= latestVersion
}

func readFlag(w *window) bool {
	flag := w.take(1)
	if w.err == nil && flag[0] > 1 {
		w.fail(Corrupt, "a header flag is %d", flag[0])
	}
	return w.err == nil && flag[0] == 1
}

func readString(w *window, version int) string {
	var size int64
	if version >= 4 {
		size = w.vint()
	} else if prefix := w.take(2); w.err == nil {
		size = int64(binary.BigEndian.Uint16(prefix))
	}
	return string(w.take(w.checkSize("a header field", size, MaxHeaderSize-w.position())))
}

func readMetadata(w *window) map[string]string {
	metadata := map[string]string{}
	count := w.checkSize("the metadata", int64(w.int32()), MaxHeaderSize)
	for ; count > 0 && w.err == nil; count-- {
		name := readString(w, latestVersion)
		metadata[name] = readString(w, latestVersion)
	}
	return metadata
}
