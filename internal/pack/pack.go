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
// Paths are relative and slash-separated. Times, modes, links and directories are in the header too, as package attrs
// describes. Archives outlive programs, so none of this may change.
package pack

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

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

const filesLayout, linesLayout = "files", "lines"

// Options says how files become records.
type Options struct {
	output.Format

	// Lines stores a record for each line instead of for each file. A file that is not text is then an error.
	Lines bool

	// Progress, if set, is told of the input's bytes as they are read.
	Progress func(bytes int64)

	// Warn, if set, is told of each file whose lines Lines cannot tell apart, and why.
	Warn func(path, problem string)
}

func (o Options) header() (seqfile.Header, error) {
	if o.Lines {
		return o.Header(linesLayout, writable.TextClass, writable.TextClass)
	}
	return o.Header(filesLayout, writable.TextClass, writable.BytesClass)
}

// Packed describes what a Job wrote.
type Packed struct {
	output.Summary
	Files      int64
	Recordless int64 // links and empty directories
	Keyless    int64 // lines with no TAB, blank ones aside

	// LeftOut says why the attributes are not kept, if they were wanted.
	LeftOut error
	// OpenedUp is set if a stream's members were private, which under NoAttributes is known too late.
	OpenedUp bool
	// KeyedLines is set if files were packed whole that seem to hold key<TAB>value lines.
	KeyedLines bool
	// Archives is set if most files seem to be SequenceFiles.
	Archives bool
}

// writeRecords writes an archive of files to out, and their manifest to sums unless that is nil.
func writeRecords(out, sums io.Writer, header seqfile.Header, files Files, options Options) (_ Packed, err error) {
	p := packer{
		options: options,
		source:  output.Meter{Progress: options.Progress},
		content: bufio.NewReaderSize(nil, readBufferSize),
	}
	if sums != nil {
		p.manifest = newManifest(sums)
	}
	add := p.addWhole
	if options.Lines {
		lines := newLinePacker(&p)
		defer lines.release()
		add = lines.add
	}
	if p.archive, err = seqfile.NewWriter(out, header, options.Blocks()); err != nil {
		return Packed{}, err
	}
	defer p.archive.Close()

	for file, err := range files {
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

	// Of the files that were sampled, those of one kind, less those that are not.
	sampled, keyedVotes, archiveVotes int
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
	if err := p.archive.Close(); err != nil {
		return Packed{}, err
	}
	if p.manifest != nil {
		if err := p.manifest.finish(); err != nil {
			return Packed{}, err
		}
	}
	return Packed{
		Summary: output.Summary{Records: p.records, Read: p.source.Total, Written: p.archive.Size()},
		Files:   p.files, Keyless: p.keyless, KeyedLines: p.keyedVotes > 0, Archives: p.archiveVotes > 0,
	}, nil
}

func (p *packer) addWhole(file File) error {
	var content io.Reader = &p.source
	if p.sampled < sampleFiles && file.Size > 0 && !strings.HasSuffix(file.Path, ".crc") {
		sample, err := p.start(content)
		if err != nil {
			return err
		}
		p.sampled++
		p.keyedVotes += vote(looksKeyed(sample))
		p.archiveVotes += vote(isArchive(sample))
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

func vote(yes bool) int {
	if yes {
		return 1
	}
	return -1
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
