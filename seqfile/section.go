package seqfile

import (
	"bytes"
	"errors"
	"io"
	"reflect"
)

// A section is a range of a file that starts at a record or a sync.
type section struct {
	file       *File
	start, end int64
	marker     [16]byte // the header's, until salvaging comes to a file that was joined on
}

func (f *File) section(start, end int64) section { return section{f, start, end, f.Header.Marker} }

func (f *File) body() section { return f.section(f.Header.Size, f.Size) }

func (s section) window(readSize int) *window {
	w := s.file.window(s.start, s.end, readSize)
	w.marker = &s.marker
	return w
}

// passOver deals with the error that ended a read of s. If that is damage and salvage is set, it tells salvage, moves
// the start of s past the damage and returns nil.
func (s *section) passOver(err error, salvage func(Loss)) error {
	damage, ok := errors.AsType[*DamageError](err)
	if !ok {
		return err
	}
	loss, err := s.assess(*damage)
	if err != nil {
		return err
	}
	if salvage == nil {
		return &loss.DamageError
	}
	if loss.Cause == Joined {
		if err := s.enterJoinedFile(&loss); err != nil {
			return err
		}
	}
	salvage(loss)
	s.start = loss.End
	return nil
}

// assess finds where damage ends, and looks around it for a better cause than the parser could see.
func (s *section) assess(damage DamageError) (Loss, error) {
	// Real data rarely ends in this many zeros; a file system that lost its last writes leaves them.
	const zeroTailSize = 32

	if damage.mismatchEnd > 0 {
		end, err := s.resumeAfter(damage.Offset, damage.mismatchEnd)
		damage.mismatchEnd = 0
		return Loss{damage, end}, err
	}

	f := s.file.unchecked()
	head := make([]byte, min(int64(len(magic)+1), f.Size-damage.Offset))
	if err := f.readAt(head, damage.Offset); err != nil {
		return Loss{}, err
	}
	if isMagic(head) {
		damage.Cause, damage.Detail = Joined, "a second header starts here"
		return Loss{damage, f.Size}, nil
	}

	end, err := f.nextSync(s.marker, damage.Offset+1)
	if err != nil {
		return Loss{}, err
	}
	tail := make([]byte, min(zeroTailSize, end-damage.Offset))
	if err := f.readAt(tail, end-int64(len(tail))); err != nil {
		return Loss{}, err
	}
	switch {
	case end == f.Size && len(tail) >= 8 && len(bytes.Trim(tail, "\x00")) == 0:
		damage.Cause, damage.Detail = ZeroTail, "the file ends in zeros, as after a crash"
	case end < f.Size && damage.Cause == CutShort:
		damage.Cause, damage.Detail = BadLength, "a length reaches past the end of the file"
	}
	return Loss{damage, end}, nil
}

// resumeAfter returns the first record or block after bad chunks, which end at badEnd and have cost the one at offset.
//
// A few bad bytes seldom hit a length. So between syncs it follows the records' lengths through the chunks, and
// believes them if they lead on to a sync, to the end or to many more records.
func (s *section) resumeAfter(offset, badEnd int64) (int64, error) {
	const proof = 100 // records

	f := s.file.unchecked()
	w := f.window(offset, f.Size, headerReadSize)
	defer w.close()
	w.marker = &s.marker
	resume, beyond := int64(0), 0
	for f.Header.Compression != PerBlock && w.err == nil {
		if resume == 0 && w.position() >= badEnd {
			resume = w.position()
		}
		synced := w.skipSyncs()
		if w.err == nil && resume > 0 && (synced || w.remaining() == 0 || beyond == proof) {
			return resume, nil
		} else if synced {
			continue
		}
		size := w.checkSize("a record", int64(w.int32()), MaxValueSize)
		w.checkSize("a key", int64(w.int32()), int64(size))
		if size == 0 || !w.has(size) { // zeros lead anywhere
			break
		}
		if w.cut(size); resume > 0 {
			beyond++
		}
	}
	if w.err != nil && !errors.Is(w.err, ErrDamaged) {
		return 0, w.err
	}
	return f.nextSync(s.marker, badEnd)
}

// enterJoinedFile narrows a loss to the second header alone, if the records after that are of the same kind.
func (s *section) enterJoinedFile(loss *Loss) error {
	f, size := s.file, s.file.Size-loss.Offset
	rest := &File{Name: f.Name, Size: size, reader: io.NewSectionReader(f.reader, loss.Offset, size)}
	header, err := readHeader(rest.window(0, size, headerReadSize))
	if err != nil && !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrFormat) {
		return err
	}
	alike := f.Header
	alike.Marker, alike.Size = header.Marker, header.Size
	if err != nil || !reflect.DeepEqual(header, alike) {
		loss.Detail = "a header of another kind starts here"
		loss.End, err = f.nextSync(s.marker, loss.Offset+1)
		return err
	}
	s.marker, loss.End = header.Marker, loss.Offset+header.Size
	loss.Detail = "these are a second header, and hold no record"
	return nil
}
