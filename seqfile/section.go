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

	f := s.file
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
