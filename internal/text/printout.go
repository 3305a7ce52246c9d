package text

import (
	"fmt"
	"io"
	"strconv"
	"sync"

	"seqfs/seqfile"
	"seqfs/seqfile/writable"
	"seqfs/seqfile/writable/value"
)

// Hex and JSON are several times larger than what they show, so they are made only this far ahead of the output.
const (
	maxTextAhead = 4 << 20
	// streamedValueSize is the size from which a value goes straight to the output.
	streamedValueSize = 1 << 20
)

var textBuffers = sync.Pool{New: func() any { return new([]byte) }}

// A Printout is the text of one block, or the start of it if the block is very large. It needs the block to live until
// it has been printed.
type Printout struct {
	*types
	block   *seqfile.Block
	format  Format
	opening []byte // of every line of JSON
	text    *[]byte
	next    int   // the first record that is not in text
	misfit  error // why that record cannot be printed
}

// Render makes the printout of a block.
func (p *Printer) Render(b *seqfile.Block) (*Printout, error) {
	types, err := p.typesOf(b.File)
	if err != nil {
		return nil, err
	}
	o := &Printout{types: types, block: b, format: p.Format, text: textBuffers.Get().(*[]byte)}
	if p.Format == JSON {
		var part value.Builder
		part.String([]byte(b.File.Name))
		o.opening = append(part.Value().AppendMember([]byte("{"), "part"), `,"offset":`...)
	}
	o.render()
	return o, nil
}

// Release recycles the printout's memory.
func (o *Printout) Release() { textBuffers.Put(o.text) }

// writeTo writes the block's records, up to one that misfits.
func (o *Printout) writeTo(out io.Writer) error {
	for {
		_, err := out.Write(*o.text)
		if err != nil || o.misfit != nil || o.next == o.block.Len() {
			return err
		}
		if o.nextIsStreamed() {
			if err := o.streamNext(out); err != nil {
				return err
			}
		}
		o.render()
	}
}

// render replaces the text with that of the next records. It never holds part of a line.
func (o *Printout) render() {
	text := (*o.text)[:0]
	for o.misfit == nil && o.next < o.block.Len() && len(text) < maxTextAhead && !o.nextIsStreamed() {
		line := o.appendValue(o.appendUpToValue(text))
		if o.misfit == nil {
			text = append(line, o.closing()...)
			o.next++
		}
	}
	*o.text = text
}

func (o *Printout) nextIsStreamed() bool {
	return len(o.block.Value(o.next)) >= streamedValueSize && o.value.Verbatim()
}

func (o *Printout) streamNext(out io.Writer) error {
	start, serialized := o.appendUpToValue(nil), o.block.Value(o.next)
	if o.misfit != nil {
		return nil
	}
	_, err := out.Write(start)
	if err == nil && o.format == JSON {
		err = o.value.WriteMember(out, "value", serialized)
	} else if err == nil {
		err = o.value.Write(out, o.lineFormat(), serialized)
	}
	if err == nil {
		_, err = io.WriteString(out, o.closing())
	}
	o.next++
	return err
}

func (o *Printout) appendUpToValue(text []byte) []byte {
	var err error
	if key, start := o.block.Key(o.next), len(text); o.format == JSON {
		text = strconv.AppendInt(append(text, o.opening...), o.block.Offset(o.next), 10)
		text, err = o.key.AppendMember(append(text, ','), "key", key)
		text = append(text, ',')
	} else {
		text, err = o.key.Append(text, o.lineFormat(), key)
		switch {
		case o.format == Raw && o.key.Placeholder(text[start:]):
			text = text[:start]
		case o.format == Hadoop || o.value.Kind() != writable.Null:
			text = append(text, '\t')
		}
	}
	if err != nil {
		o.misfit = fmt.Errorf("key: %w", err)
	}
	return text
}

func (o *Printout) appendValue(text []byte) []byte {
	var err error
	switch serialized := o.block.Value(o.next); {
	case o.misfit != nil:
	case o.format == JSON:
		text, err = o.value.AppendMember(text, "value", serialized)
	default:
		text, err = o.value.Append(text, o.lineFormat(), serialized)
	}
	if err != nil {
		o.misfit = fmt.Errorf("value: %w", err)
	}
	return text
}

func (o *Printout) lineFormat() writable.Format {
	if o.format == Raw {
		return writable.Raw
	}
	return writable.Java
}

func (o *Printout) closing() string {
	if o.format == JSON {
		return "}\n"
	}
	return "\n"
}
