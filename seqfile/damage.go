package seqfile

import (
	"bytes"
	"errors"
	"fmt"
)

// ErrDamaged matches every error about bytes that break the format.
var ErrDamaged = errors.New("damaged data")

// A Cause is the likely reason for damage.
type Cause string

// The causes of damage.
const (
	CutShort    Cause = "never closed or cut short"
	ZeroTail    Cause = "zero-filled tail"
	Joined      Cause = "two files joined"
	BadChecksum Cause = "corrupt, bad checksum or compressed data"
	WrongMarker Cause = "corrupt, wrong sync marker"
	BadLength   Cause = "corrupt, impossible length"
	Corrupt     Cause = "corrupt"
)

// A DamageError reports the first record or block that cannot be read.
type DamageError struct {
	Part   string
	Offset int64 // where that record or block starts
	Cause  Cause
	Detail string
}

func (e *DamageError) Error() string {
	return fmt.Sprintf("%s: damaged at offset %d: %s (%s)", e.Part, e.Offset, e.Cause, e.Detail)
}

// Is matches ErrDamaged.
func (e *DamageError) Is(target error) bool { return target == ErrDamaged }

// A Loss is a stretch of a part, from Offset up to End, in which no record can be trusted.
type Loss struct {
	DamageError
	End int64
}

func (l Loss) String() string {
	return fmt.Sprintf("%s: lost bytes %d to %d: %s (%s)", l.Part, l.Offset, l.End, l.Cause, l.Detail)
}

func (f *File) damage(offset int64, cause Cause, format string, args ...any) error {
	return &DamageError{Part: f.Name, Offset: offset, Cause: cause, Detail: fmt.Sprintf(format, args...)}
}

// assess finds where damage ends, and looks around it for a better cause than the parser could see.
func (f *File) assess(damage DamageError) (Loss, error) {
	// Real data rarely ends in this many zeros; a file system that lost its last writes leaves them.
	const zeroTailSize = 32

	end, err := f.NextSync(damage.Offset + 1)
	if err != nil {
		return Loss{}, err
	}
	head := make([]byte, min(int64(len(magic)+1), end-damage.Offset))
	tail := make([]byte, min(zeroTailSize, end-damage.Offset))
	if err := errors.Join(f.readAt(head, damage.Offset), f.readAt(tail, end-int64(len(tail)))); err != nil {
		return Loss{}, err
	}
	switch {
	case isMagic(head):
		damage.Cause, damage.Detail = Joined, "a second header starts here"
	case end == f.Size && len(tail) >= 8 && len(bytes.Trim(tail, "\x00")) == 0:
		damage.Cause, damage.Detail = ZeroTail, "the file ends in zeros, as after a crash"
	case end < f.Size && damage.Cause == CutShort:
		damage.Cause, damage.Detail = BadLength, "a length reaches past the end of the file"
	}
	return Loss{damage, end}, nil
}
