package layout

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"regexp"
	"slices"

	"seqfs/internal/sniff"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

// A guess looks at this many records, or at fewer if their values exceed sampleBytes.
const (
	sampleRecords = 1000
	sampleBytes   = 32 << 20
)

var (
	pathStart = regexp.MustCompile(`^(?i:\.{0,2}/|[a-z]:[/\\]|file:|hdfs:|s3[an]?:)`)
	extension = regexp.MustCompile(`^\.[0-9]?[A-Za-z][A-Za-z0-9]{0,9}$`)
	rotation  = regexp.MustCompile(`^\.[0-9][0-9-]*$`) // as in app.log.1
	webURL    = regexp.MustCompile(`^(?i:https?:)`)
)

// traits are what a guess wants to know of a record, besides its key.
type traits uint8

const (
	pathAndKey  traits = 1 << iota // the key is a path, a TAB and more, and the value is a string
	pathAndLine                    // the key is a path, and the value a string of one line
	pathAndFile                    // the key is a path, and the value is binary or has a line feed
	document                       // the value has several lines
	wholeFile                      // the value is an image, a PDF, an archive or a fetched page
	timeKey
)

// A Sample is what a guess keeps of the first records of one part: for each, a byte of traits and a u32 digest of its
// key. An index stores it, so that a new part does not make it open the others.
type Sample struct {
	Records string
	Bytes   int
}

const observationSize = 1 + crc32.Size

// Add joins the sample of a later part to s.
func (s *Sample) Add(later Sample) {
	s.Records += later.Records
	s.Bytes += later.Bytes
}

// Full reports whether no later record could change a guess.
func (s Sample) Full() bool {
	return len(s.Records) >= sampleRecords*observationSize || s.Bytes >= sampleBytes
}

// HasTimes reports whether the first record has a time for its key.
func (s Sample) HasTimes() bool { return s.Records != "" && traits(s.Records[0])&timeKey != 0 }

// Guess returns the Kind that suits the sample.
func (s Sample) Guess() Kind {
	count := min(len(s.Records)/observationSize, sampleRecords)
	key := func(i int) string { return s.Records[i*observationSize+1:][:crc32.Size] }
	uses := map[string]int{}
	for i := range count {
		uses[key(i)]++
	}
	var asLines, asFiles int
	for i := range count {
		has := traits(s.Records[i*observationSize])
		inRun := i > 0 && key(i-1) == key(i) || i+1 < count && key(i+1) == key(i)
		if has&pathAndKey != 0 || has&pathAndLine != 0 && inRun {
			asLines++
		}
		if has&(pathAndFile|wholeFile) != 0 || has&document != 0 && uses[key(i)] == 1 {
			asFiles++
		}
	}
	switch {
	case 2*asLines > count:
		return Lines
	case 2*asFiles > count:
		return Files
	}
	return Records
}

// Sample looks at the first records of a file. It passes over damage, unless that leaves nothing to look at.
func (l *Layout) Sample(f *seqfile.File) (Sample, error) {
	var records, keyText, valueText []byte
	size := 0
	wantMore := func() bool { return len(records) < sampleRecords*observationSize && size < sampleBytes }
	err := f.Sample(func(b *seqfile.Block, hasValues bool) bool {
		for i := 0; i < b.Len() && wantMore(); i++ {
			key, _ := show(l.KeyType, &keyText, b.Key(i))
			// A value too large to sample is taken for a binary file.
			value := content{[]byte("\n\x00"), l.ValueType.Kind() == writable.String, l.ValueType.Binary()}
			if hasValues {
				value = l.contentOf(&valueText, b.Value(i))
			}
			has := l.traitsOf(key, l.KeyType.IsString(b.Key(i)), value)
			if l.keyIsTime {
				if _, ok := keyTime(b.Key(i)); ok {
					has |= timeKey
				}
			}
			records = binary.LittleEndian.AppendUint32(append(records, byte(has)), crc32.ChecksumIEEE(key))
			size += len(key) + len(value.text)
		}
		return wantMore()
	})
	if errors.Is(err, seqfile.ErrDamaged) && len(records) > 0 {
		err = nil
	}
	dropIdleDigests(records)
	return Sample{string(records), size}, err
}

// dropIdleDigests zeroes the digests of a sample in which no record's vote depends on its key. They would be a third of
// a small directory's compressed manifest.
func dropIdleDigests(records []byte) {
	for observation := range slices.Chunk(records, observationSize) {
		if traits(observation[0])&(pathAndLine|document) != 0 {
			return
		}
	}
	for observation := range slices.Chunk(records, observationSize) {
		clear(observation[1:])
	}
}

// content is what a guess sees of a value.
type content struct {
	text     []byte
	isString bool
	isFile   bool
}

// contentOf leaves a value that misfits to the scan, which can name its record.
func (l *Layout) contentOf(buffer *[]byte, serialized []byte) content {
	t := l.ValueType
	c := content{isString: t.IsString(serialized)}
	if c.isString && !t.Verbatim() {
		*buffer, _ = t.AppendFile((*buffer)[:0], serialized)
		c.text = *buffer
	} else {
		c.text, _ = show(t, buffer, serialized)
	}
	c.isFile = t.IsDocument() || (c.isString || t.Verbatim()) && sniff.File(c.text) != ""
	return c
}

func (l *Layout) traitsOf(key []byte, keyIsString bool, c content) (has traits) {
	switch {
	case c.isFile:
		return wholeFile
	case l.Key.HasSchema() || l.Value.HasSchema(): // fields make a table
		return 0
	}
	name, rest, hasTab := bytes.Cut(key, []byte("\t"))
	named := keyIsString && isPathLike(name)
	value, isString := c.text, c.isString
	lineFeed := bytes.IndexByte(value, '\n')
	multiLine := lineFeed >= 0 && lineFeed < len(value)-1

	if named && len(rest) > 0 && isString {
		has |= pathAndKey
	}
	if named && !hasTab && isString && !multiLine {
		has |= pathAndLine
	}
	if named && !hasTab && (lineFeed >= 0 || l.ValueType.Binary()) {
		has |= pathAndFile
	}
	// Under a number, several lines are more often a stack trace than a document.
	mayBeTrace := l.KeyType.Kind() == writable.Number && bytes.IndexByte(value, 0) < 0
	if multiLine && !l.KeyType.Placeholder(key) && !mayBeTrace {
		has |= document
	}
	return has
}

func isPathLike(name []byte) bool {
	if bytes.ContainsFunc(name, isControl) || webURL.Match(name) {
		return false
	}
	for dot := bytes.LastIndexByte(name, '.'); dot > 0; dot = bytes.LastIndexByte(name, '.') {
		if extension.Match(name[dot:]) {
			return true
		}
		if !rotation.Match(name[dot:]) {
			break
		}
		name = name[:dot]
	}
	return pathStart.Match(name)
}

func isControl(r rune) bool { return r < ' ' || r == 0x7f }
