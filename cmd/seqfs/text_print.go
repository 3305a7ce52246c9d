package main

import (
	"fmt"
	"io"
	"strconv"
	"sync"

	"seqfs/index/layout"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

// Hex and JSON are several times larger than what they show, so they are made only this far ahead of the output.
const (
	maxTextAhead = 4 << 20
	// streamedValueSize is the size from which a value goes straight to the output.
	streamedValueSize = 1 << 20
)

var textBuffers = sync.Pool{New: func() any { return new([]byte) }}

// A printout is the text of one block. A worker makes it, or the start of it if the block is very large.
type printout struct {
	file    *seqfile.File
	records int
	err     error // belongs after the text

	page *layout.Page // the whole text, in the raw format

	block   *seqfile.Block
	layout  *layout.Layout
	format  writable.Format
	opening []byte // of every line of JSON
	text    *[]byte
	next    int // the first record that is not in text
}

// layoutOf gives the types of a file's keys and values: the schemas in options, else in its header, else its classes.
func layoutOf(f *seqfile.File, options layout.Options) (*layout.Layout, error) {
	l, err := layout.New(layout.SpecFor(&f.Header, options))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	return l, nil
}

func (j *textJob) startPrintout(b *seqfile.Block) (*printout, error) {
	l, err := layoutOf(b.File, j.layout)
	if err != nil {
		return nil, err
	}
	p := &printout{file: b.File, records: b.Len(), block: b, layout: l, format: j.format}
	if j.format == writable.Raw {
		var page layout.Page
		if page, p.err = l.Render(b); p.err == nil {
			p.page = &page
		}
		return p, nil
	}
	if j.format == writable.JSON {
		p.opening = append(writable.AppendJSONString([]byte(`{"part":`), []byte(b.File.Name)), `,"offset":`...)
	}
	p.text = textBuffers.Get().(*[]byte)
	p.render()
	return p, nil
}

// Release recycles the printout's memory.
func (p *printout) Release() {
	if p.page != nil {
		p.page.Release()
	}
	if p.text != nil {
		textBuffers.Put(p.text)
	}
}

func (p *printout) writeTo(out io.Writer) error {
	if p.page != nil {
		_, err := out.Write(p.page.Bytes)
		return err
	}
	for p.text != nil {
		if _, err := out.Write(*p.text); err != nil {
			return err
		}
		if p.err != nil || p.next == p.records {
			break
		}
		if p.nextIsStreamed() {
			if err := p.streamNext(out); err != nil {
				return err
			}
		}
		p.render()
	}
	return p.err
}

// render replaces the text with that of the next records. It never holds part of a line.
func (p *printout) render() {
	text := (*p.text)[:0]
	for ; p.next < p.records && len(text) < maxTextAhead && !p.nextIsStreamed(); p.next++ {
		line, err := p.appendUpToValue(text)
		if err == nil {
			line, err = p.layout.ValueType.Append(line, p.format, p.block.Value(p.next))
			err = p.blame("value", err)
		}
		if p.err = err; err != nil {
			break
		}
		text = append(line, p.closing()...)
	}
	*p.text = text
}

func (p *printout) nextIsStreamed() bool {
	return len(p.block.Value(p.next)) >= streamedValueSize && p.layout.ValueType.Verbatim()
}

func (p *printout) streamNext(out io.Writer) error {
	start, err := p.appendUpToValue(nil)
	if err == nil {
		_, err = out.Write(start)
	}
	if err == nil {
		err = p.layout.ValueType.Write(out, p.format, p.block.Value(p.next))
	}
	if err == nil {
		_, err = io.WriteString(out, p.closing())
	}
	p.next++
	return err
}

func (p *printout) appendUpToValue(text []byte) ([]byte, error) {
	separator := "\t"
	if p.format == writable.JSON {
		text = strconv.AppendInt(append(text, p.opening...), p.block.Offset(p.next), 10)
		text, separator = append(text, `,"key":`...), `,"value":`
	}
	text, err := p.layout.KeyType.Append(text, p.format, p.block.Key(p.next))
	return append(text, separator...), p.blame("key", err)
}

func (p *printout) closing() string {
	if p.format == writable.JSON {
		return "}\n"
	}
	return "\n"
}

// blame says which record an error is about.
func (p *printout) blame(side string, err error) error {
	if err == nil {
		return nil
	}
	return &layout.RecordError{
		File: p.file, Record: int64(p.next + 1), Offset: p.block.Offset(p.next), Err: fmt.Errorf("%s: %w", side, err),
	}
}
