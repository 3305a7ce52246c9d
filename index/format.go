package index

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"hash/crc32"
	"slices"

	"seqfs/index/layout"
	"seqfs/index/source"
	"seqfs/internal/parallel"
	"seqfs/seqfile"
)

const (
	magic = "seqfs index\n"
	// version goes into the fingerprint. Raise it with any change to the format, or to the tree that a source gives.
	version = 2

	trailerSize = 8 + 4 + len(magic)

	blockSize     = 24
	nodeSize      = 20
	skipSize      = 20
	keyStartSize  = 12
	spansPerSkip  = 32
	keysPerStart  = 16
	checksumChunk = 1 << 20
)

// The sections, in order.
const (
	blockSection = iota
	nodeSection
	nameSection
	byNameSection
	spanSection
	keySection
	keyStartSection
	sectionCount
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// ErrInvalid means that an index is damaged, stale or of another version.
var ErrInvalid = errors.New("the index is not valid")

// A Summary is what a scan learned of a source as a whole.
type Summary struct {
	Groups  []Group
	Losses  []seqfile.Loss // what salvaging passed over
	Records int64
	Files   int64
	Keys    int64
	Size    int64 // of all files in the tree
	// TextSize is the size of all names and distinct keys, which an index holds whatever its design.
	TextSize int64
	// FirstKey is the by-key name of the first key that the scan met.
	FirstKey string
}

// A Group is the parts that share a directory and a layout. Their files merge.
type Group struct {
	Dir     string // below the source, or "."
	Spec    layout.Spec
	Prefix  string // what the tree leaves out of the stored paths
	Records int64
}

type manifest struct {
	Summary
	Fingerprint [32]byte
	Ends        [sectionCount]int // of the sections
	PartGroups  []uint32
	Skipped     []source.TreeSkip
	Yielded     map[Node]string // the names that nodes had before they made way for a reserved one
}

// checksum is the CRC of the CRCs of data's chunks, so that all cores can share the work.
func checksum(data []byte) (sum uint32, err error) {
	chunks := slices.Collect(slices.Chunk(data, checksumChunk))
	sums, err := parallel.Collect(parallel.Cores(), chunks, func(chunk []byte) (uint32, error) {
		return crc32.Checksum(chunk, castagnoli), nil
	})
	for _, chunkSum := range sums {
		sum = addChunkSum(sum, chunkSum)
	}
	return sum, err
}

func addChunkSum(sum, chunkSum uint32) uint32 {
	return crc32.Update(sum, castagnoli, le.AppendUint32(nil, chunkSum))
}

// parse checks an index and finds its sections.
func parse(data []byte) (m manifest, sections [sectionCount][]byte, err error) {
	framed := bytes.HasPrefix(data, []byte(magic)) && bytes.HasSuffix(data, []byte(magic))
	if !framed || len(data) < len(magic)+trailerSize {
		return m, sections, ErrInvalid
	}
	trailer := len(data) - trailerSize
	offset := le.Uint64(data[trailer:])
	sum, err := checksum(data[:trailer+8])
	if err != nil || sum != le.Uint32(data[trailer+8:]) || offset > uint64(trailer) {
		return m, sections, ErrInvalid
	}
	if gob.NewDecoder(bytes.NewReader(data[offset:trailer])).Decode(&m) != nil {
		return m, sections, ErrInvalid
	}
	start := len(magic)
	for i, end := range m.Ends {
		if end < start || end > trailer {
			return m, sections, ErrInvalid
		}
		sections[i], start = data[start:end], end
	}
	if slices.ContainsFunc(m.PartGroups, func(group uint32) bool { return int(group) >= len(m.Groups) }) {
		return m, sections, ErrInvalid
	}
	return m, sections, nil
}

// The checksum stops accidents, but a file can also be made to pass it. So queries read sections only through the
// functions below, which give zeros for whatever is out of range.

var zeros [max(blockSize, nodeSize, skipSize)]byte

func row(table []byte, i, size int) []byte {
	if i < 0 || i >= len(table)/size {
		return zeros[:size]
	}
	return table[i*size:][:size]
}

func from(b []byte, offset uint64) []byte { return b[min(offset, uint64(len(b))):] }

// A reader consumes varints and strings.
type reader []byte

func (r *reader) uvarint() uint64 {
	value, n := binary.Uvarint(*r)
	if n <= 0 {
		*r = nil
		return 0
	}
	*r = (*r)[n:]
	return value
}

// uvarints fills values, and returns what is left. It is faster than a call of uvarint for each.
func (r reader) uvarints(values []uint64) reader {
	at := 0
	for i := range values {
		value, n := binary.Uvarint(r[at:])
		if n <= 0 {
			return nil
		}
		values[i], at = value, at+n
	}
	return r[at:]
}

func (r *reader) take(size uint64) []byte {
	size = min(size, uint64(len(*r)))
	taken := (*r)[:size]
	*r = (*r)[size:]
	return taken
}
