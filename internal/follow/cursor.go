package follow

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"seqfs/seqfile"
	"seqfs/seqfile/codec"
)

// How long a part may stay in the middle of a record before that is news. A writer may flush only now and then.
const (
	closedPatience     = 5 * time.Second
	unfinishedPatience = time.Minute
)

// A cursor is how far a part has been read.
type cursor struct {
	marker  [16]byte
	offset  int64          // of the first record that has not been handed over; 0 until the header is read
	last    seqfile.Extent // the last block that was
	oldSize int64          // under NewOnly, what the part had at first, until offset has caught up with that

	trouble *trouble
}

func (c *cursor) start(file *seqfile.File) { c.marker, c.offset = file.Header.Marker, file.Header.Size }

func (c *cursor) advance(block seqfile.Extent) {
	c.offset, c.last, c.trouble = block.Offset+block.Size, block, nil
}

// fits reports whether a file is the part that c was in, at the same or a later stage. An unfinished one may be at an
// earlier stage too: it can be listed just before it grows and is renamed, and again under its new name.
func (c *cursor) fits(file *seqfile.File, unfinished bool) (bool, error) {
	switch {
	case file.Header.Marker != c.marker:
		return false, nil
	case file.Size < max(c.offset, c.oldSize):
		return unfinished, nil
	case c.last.Size == 0:
		return true, nil
	}
	block, err := file.ReadBlock(c.last)
	if err == nil {
		block.Release()
		return true, nil
	}
	if errors.As(err, new(*seqfile.ReadError)) || kindOf(err) == unvouched { // neither says what the bytes are
		return false, err
	}
	return false, nil
}

// passOverOld moves c to the end of the last whole record that the part had at first, once it has more.
func (c *cursor) passOverOld(file *seqfile.File) error {
	if c.oldSize == 0 || file.Size <= c.oldSize {
		return nil
	}
	old := file.From(c.offset)
	old.Size = max(c.oldSize, c.offset)
	options := seqfile.ScanOptions{Salvage: func(seqfile.Loss) {}}
	extentOf := func(b *seqfile.Block) (seqfile.Extent, error) { return b.Extent, nil }
	for extent, err := range seqfile.Scan([]*seqfile.File{old}, options, extentOf, nil) {
		if err != nil {
			return err
		}
		c.advance(extent)
	}
	c.oldSize = 0
	return nil
}

// Trouble is why a cursor is not at the end of its part.
type trouble struct {
	kind   troubleKind
	err    error
	tellAt time.Time
	isTold bool
}

type troubleKind int

const (
	halfWritten troubleKind = iota // the writer is in mid-record, or died there
	damaged
	unvouched // the sidecar disagrees, as it may for a moment if it is written first
	foreign   // not a SequenceFile that can be read
	moving    // it changed or went between the listing and the read
	unreadable
)

func isForeign(err error) bool {
	return errors.Is(err, seqfile.ErrFormat) || errors.Is(err, codec.ErrUnsupported)
}

func kindOf(err error) troubleKind {
	damage, isDamage := errors.AsType[*seqfile.DamageError](err)
	switch {
	case isDamage && (damage.Cause == seqfile.CutShort || damage.Cause == seqfile.ZeroTail):
		return halfWritten
	case isDamage && damage.Cause == seqfile.BadSidecar:
		return unvouched
	case errors.Is(err, seqfile.ErrDamaged):
		return damaged
	case isForeign(err):
		return foreign
	case errors.Is(err, seqfile.ErrChanged), errors.Is(err, fs.ErrNotExist):
		return moving
	}
	return unreadable
}

// conclude notes how a read of an entry ended. A fault in its bytes is looked at again only if the part changes.
func (e *entry) conclude(err error) {
	c := e.cursor
	if err == nil {
		e.isDue, c.trouble = false, nil
		return
	}
	now := &trouble{kind: kindOf(err), err: err, tellAt: time.Now()}
	e.isDue = now.kind == moving || now.kind == unreadable
	switch {
	case now.kind == halfWritten && e.part.Unfinished:
		now.tellAt = now.tellAt.Add(unfinishedPatience)
	case now.kind == halfWritten, now.kind == unvouched, now.kind == moving:
		now.tellAt = now.tellAt.Add(closedPatience)
	}
	if before := c.trouble; before != nil && before.kind == now.kind {
		now.isTold = before.isTold
		if now.kind != halfWritten { // where any change shows that the writer lives
			now.tellAt = before.tellAt
		}
	}
	c.trouble = now
}

func (t *trouble) tell(notice func(error)) {
	if t.isTold {
		return
	}
	t.isTold = true
	notice(fmt.Errorf("%w; %s", t.err, [...]string{
		halfWritten: "its writer may have died",
		damaged:     "the rest of this part is left out",
		unvouched:   "the rest of this part is left out, unless you give --ignore-crc",
		foreign:     "skipped",
		moving:      "its last records may be missing",
		unreadable:  "will try again",
	}[t.kind]))
}
