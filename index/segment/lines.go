package segment

import (
	"encoding/binary"

	"seqfs/index/blob"
	"seqfs/index/layout"
	"seqfs/internal/scratch"
)

const linesPerSkip = 32

// The flags that a stored line has besides those of its layout.Line.
const (
	continued layout.LineFlags = 1 << (4 + iota) // a later line belongs to the same event
	jumps                                        // it does not start where the last line ended, in the same file
	relabeled                                    // its label has another size than the last line's
)

// A Line is a line of an event. One that continues an event has that event's time.
type Line struct {
	layout.Line
	Block uint32

	back int64 // to the event's last line, if this one continues it
}

type lineWriter struct {
	stored, skips scratch.Buffer
	count         int64
	last          Line
}

func (w *lineWriter) add(l *Line) error {
	const maxLineSize = 1 + 7*binary.MaxVarintLen64
	if err := w.stored.Grow(maxLineSize); err != nil {
		return err
	}
	out := w.stored.Items
	flags := l.Flags &^ (jumps | relabeled)
	if w.count%linesPerSkip == 0 {
		if err := w.skips.Grow(8); err != nil {
			return err
		}
		w.skips.Items = le.AppendUint64(w.skips.Items, uint64(len(out)))
		w.last, flags = Line{}, flags|jumps
	}
	if l.Start != w.last.End || l.File != w.last.File || l.Block != w.last.Block {
		flags |= jumps
	}
	if l.Label != w.last.Label {
		flags |= relabeled
	}

	out = append(out, byte(flags))
	if flags&jumps != 0 {
		out = binary.AppendUvarint(out, uint64(l.Block))
		out = binary.AppendUvarint(out, uint64(l.File))
		out = binary.AppendUvarint(out, uint64(l.Start))
	}
	out = binary.AppendUvarint(out, uint64(l.End-l.Start))
	if flags&relabeled != 0 {
		out = binary.AppendUvarint(out, uint64(l.Label))
	}
	if flags&layout.Timed != 0 {
		out, w.last.Time = binary.AppendVarint(out, l.Time-w.last.Time), l.Time
	}
	if flags&layout.Continues != 0 {
		out = binary.AppendUvarint(out, uint64(l.back))
	}
	w.stored.Items = out
	w.last.End, w.last.File, w.last.Block, w.last.Label = l.End, l.File, l.Block, l.Label
	w.count++
	return nil
}

func (w *lineWriter) release() {
	w.stored.Release()
	w.skips.Release()
}

// A lineCursor is at a line of a segment. A copy moves on its own.
type lineCursor struct {
	Line
	number int64

	stored, skips blob.Section
	rest          blob.Reader
}

func (s *Segment) lineCursor() lineCursor {
	return lineCursor{number: -1, stored: s.section(lineSection), skips: s.section(skipSection)}
}

// seek moves to a line, which is cheapest just ahead.
func (c *lineCursor) seek(number int64) {
	if c.number < 0 || number < c.number || number-c.number > number%linesPerSkip+1 {
		skip := number / linesPerSkip
		c.rest, c.number = c.stored.Reader(int64(c.skips.Uint64(int(skip)))), skip*linesPerSkip-1
	}
	for c.number < number {
		c.next()
	}
}

func (c *lineCursor) next() {
	c.number++
	if c.number%linesPerSkip == 0 {
		c.Line = Line{}
	}
	c.Flags, c.Start = layout.LineFlags(c.rest.Byte()), c.End
	if c.Flags&jumps != 0 {
		c.Block, c.File, c.Start = uint32(c.rest.Uvarint()), uint32(c.rest.Uvarint()), uint32(c.rest.Uvarint())
	}
	c.End = c.Start + uint32(c.rest.Uvarint())
	if c.Flags&relabeled != 0 {
		c.Label = uint32(c.rest.Uvarint())
	}
	if c.Flags&layout.Timed != 0 {
		c.Time += c.rest.Varint()
	}
	if c.Flags&layout.Continues != 0 {
		c.back = int64(c.rest.Uvarint())
	}
}

// continuation moves to the next line of the same event, past the lines of any other files.
func (c *lineCursor) continuation() {
	last := c.number
	for c.next(); c.Flags&layout.Continues == 0 || c.number-c.back != last; {
		c.next()
	}
}
