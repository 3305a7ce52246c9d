package pack

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"strings"

	"seqfs/internal/plaintext"
	"seqfs/internal/scratch"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

const maxVLongSize = 9

var newline = []byte("\n")

// A linePacker stores a record for each line of a file.
type linePacker struct {
	*packer
	raw        *bufio.Reader // the decoder asks for little at a time
	long       scratch.Buffer
	key, value scratch.Buffer
}

func newLinePacker(p *packer) *linePacker {
	return &linePacker{packer: p, raw: bufio.NewReaderSize(nil, readBufferSize)}
}

func (l *linePacker) release() {
	l.long.Release()
	l.key.Release()
	l.value.Release()
}

func (l *linePacker) add(file File) error {
	if strings.Contains(file.Path, "\t") {
		return errors.New("a name that holds a TAB cannot be packed as lines: rename it, or pack whole files")
	}
	l.raw.Reset(&l.source)
	sample, err := l.start(plaintext.Decode(l.raw))
	if err != nil {
		return err
	}
	if len(sample) == 0 {
		return l.append(file.Path, []byte(seqfile.EmptyFileKey), nil)
	}
	if isArchive(sample) {
		return errArchive
	}
	if hasSignature(sample) {
		return errNotText
	}
	endsWithCR := plaintext.EndsLinesWithCR(sample) // now, since reading on overwrites the sample
	if err := l.addLines(file.Path); err != nil {
		return err
	}
	if endsWithCR && l.options.Warn != nil {
		l.options.Warn(file.Path, "its lines seem to end in CR alone, but only LF and CRLF start a new record")
	}
	return nil
}

// addLines stores what is left of l.content.
func (l *linePacker) addLines(path string) error {
	var count strayCount
	pathAndTab := path + "\t"
	for {
		line, err := l.readLine()
		switch {
		case err == nil:
		case !errors.Is(err, io.EOF):
			return err
		case count.isOnlyNULs():
			return errNotText
		default:
			return nil
		}
		if count.add(line); !count.isText() {
			return errNotText
		}
		if l.manifest != nil {
			l.manifest.digest.Write(line)
			l.manifest.digest.Write(newline)
		}
		if tab := bytes.IndexByte(line, '\t'); tab >= 0 {
			err = l.append(pathAndTab, line[:tab], line[tab+1:])
		} else {
			if len(line) > 0 {
				l.keyless++
			}
			err = l.append(path, nil, line)
		}
		if err != nil {
			return err
		}
	}
}

// readLine returns the next line without its LF or CRLF. The line is valid until the next call.
func (l *linePacker) readLine() ([]byte, error) {
	line, err := l.content.ReadSlice('\n')
	if err != nil && errors.Is(err, bufio.ErrBufferFull) {
		line, err = l.readLongLine(line)
	}
	switch {
	case err == nil:
		line = line[:len(line)-1]
		if len(line) > 0 && line[len(line)-1] == '\r' {
			line = line[:len(line)-1]
		}
	case errors.Is(err, io.EOF) && len(line) > 0:
		err = nil
	}
	return line, err
}

// readLongLine gathers the line that starts with piece, and returns as ReadSlice does.
func (l *linePacker) readLongLine(piece []byte) ([]byte, error) {
	l.long.Items = l.long.Items[:0]
	for err := bufio.ErrBufferFull; ; piece, err = l.content.ReadSlice('\n') {
		if len(l.long.Items)+len(piece) > math.MaxInt32 {
			return nil, seqfile.ErrTooLarge
		}
		if err := l.long.Append(piece...); err != nil {
			return nil, err
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return l.long.Items, err
		}
	}
}

// append stores the record whose key is path+rest.
func (l *linePacker) append(path string, rest, value []byte) error {
	if err := setText(&l.key, path, rest); err != nil {
		return err
	}
	if err := setText(&l.value, "", value); err != nil {
		return err
	}
	l.records++
	return l.archive.Append(l.key.Items, l.value.Items)
}

// setText makes b the serialized Text of head+tail.
func setText(b *scratch.Buffer, head string, tail []byte) error {
	size := len(head) + len(tail)
	b.Items = b.Items[:0]
	if err := b.Grow(maxVLongSize + size); err != nil {
		return err
	}
	b.Items = append(append(writable.AppendVLong(b.Items, int64(size)), head...), tail...)
	return nil
}
