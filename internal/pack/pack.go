// Package pack turns directories and tar streams into archives.
//
// An archive names its layout in the header's metadata, under [seqfile.MetaLayout]:
//
//	layout  input            key                             value
//	files   a file           Text path                       BytesWritable content
//	lines   line k<TAB>v     Text path<TAB>k                 Text v
//	        line with no TAB Text path                       Text line
//	        an empty file    Text path+seqfile.EmptyFileKey  Text, empty
//
// Paths are relative and slash-separated. Archives outlive programs, so none of this may change.
package pack

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"seqfs/internal/output"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

const (
	readBufferSize = 128 << 10

	// What a file holds is judged by its first bytes, and what the input holds by its first files.
	sampleSize  = 4 << 10
	sampleFiles = 100
)

// Options adjusts Pack.
type Options struct {
	output.Format

	// Lines stores a record for each line instead of for each file. A file that is not text is then an error.
	Lines bool

	// Manifest, if set, receives the MD5 of each file as a mount shows it, in the format of md5sum.
	Manifest io.Writer

	// Progress, if set, is told of the input's bytes as they are read.
	Progress func(bytes int64)

	// Warn, if set, is told of each file whose lines Lines cannot tell apart, and why.
	Warn func(path, problem string)
}

// Packed describes what Pack wrote.
type Packed struct {
	output.Summary
	Files   int64
	Keyless int64 // lines with no TAB, blank ones aside

	// KeyedLines is set if files were packed whole that seem to hold key<TAB>value lines.
	KeyedLines bool
}

// Pack writes the files of input to out as an archive. An input with no file is an error.
func Pack(out io.Writer, input Input, options Options) (Packed, error) {
	p := packer{
		options: options,
		source:  output.Meter{Progress: options.Progress},
		content: bufio.NewReaderSize(nil, readBufferSize),
	}
	if options.Manifest != nil {
		p.manifest = newManifest(options.Manifest)
	}
	layout, valueClass, add := "files", writable.BytesClass, p.addWhole
	if options.Lines {
		lines := newLinePacker(&p)
		defer lines.release()
		layout, valueClass, add = "lines", writable.TextClass, lines.add
	}
	header, err := options.Header(layout, writable.TextClass, valueClass)
	if err != nil {
		return Packed{}, err
	}
	if p.archive, err = seqfile.NewWriter(out, header, options.Blocks()); err != nil {
		return Packed{}, err
	}
	defer p.archive.Close()

	for file, err := range input {
		if err != nil {
			return Packed{}, err
		}
		if err := p.addFile(file, add); err != nil {
			return Packed{}, fmt.Errorf("packing %q: %w", file.Path, err)
		}
	}
	return p.finish()
}

type packer struct {
	options  Options
	archive  *seqfile.Writer
	manifest *manifest // nil if none is wanted

	source  output.Meter  // the current file; its total covers all files
	content *bufio.Reader // what add makes of source

	files, records, keyless int64
	keyedVotes              int // sampled files that hold keyed lines, less those that do not
}

func (p *packer) addFile(file File, add func(File) error) error {
	p.source.Reader = &exactReader{r: file.Content, left: file.Size}
	if err := add(file); err != nil {
		return err
	}
	p.files++
	if p.manifest != nil {
		return p.manifest.endFile(file.Path)
	}
	return nil
}

func (p *packer) finish() (Packed, error) {
	if p.files == 0 {
		return Packed{}, errors.New("there is no file to pack")
	}
	if err := p.archive.Close(); err != nil {
		return Packed{}, err
	}
	if p.manifest != nil {
		if err := p.manifest.finish(); err != nil {
			return Packed{}, err
		}
	}
	summary := output.Summary{Records: p.records, Read: p.source.Total, Written: p.archive.Size()}
	return Packed{Summary: summary, Files: p.files, Keyless: p.keyless, KeyedLines: p.keyedVotes > 0}, nil
}

func (p *packer) addWhole(file File) error {
	var content io.Reader = &p.source
	if p.files < sampleFiles && file.Size > 0 {
		sample, err := p.start(content)
		if err != nil {
			return err
		}
		if looksKeyed(sample) {
			p.keyedVotes++
		} else {
			p.keyedVotes--
		}
		content = p.content
	}
	if p.manifest != nil {
		content = io.TeeReader(content, p.manifest.digest)
	}
	p.records++
	// The Writer refuses a size that would not fit the prefix.
	prefix := binary.BigEndian.AppendUint32(nil, uint32(file.Size))
	key := writable.AppendText(nil, []byte(file.Path))
	return p.archive.AppendFrom(key, io.MultiReader(bytes.NewReader(prefix), content), int64(len(prefix))+file.Size)
}

// start points p.content at r and returns a sample, which it leaves unread.
func (p *packer) start(r io.Reader) (sample []byte, err error) {
	p.content.Reset(r)
	if sample, err = p.content.Peek(sampleSize); errors.Is(err, io.EOF) {
		err = nil
	}
	return sample, err
}

// looksKeyed reports whether sample is text in which most lines start with a key and a TAB.
func looksKeyed(sample []byte) bool {
	lines, keyed := 0, 0
	for line := range bytes.Lines(sample) {
		lines++
		if key, _, found := bytes.Cut(line, []byte("\t")); found && len(bytes.TrimSpace(key)) > 0 {
			keyed++
		}
	}
	return 3*keyed >= 2*lines && bytes.IndexByte(sample, 0) < 0
}
