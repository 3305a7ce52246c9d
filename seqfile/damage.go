package seqfile

import (
	"errors"
	"fmt"

	"seqfs/seqfile/sidecar"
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
	BadSidecar  Cause = "corrupt, or its .crc sidecar is"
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

	mismatchEnd int64 // where the chunks end that a sidecar does not vouch for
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

// blame turns the mismatch of a sidecar into damage to the record or block at offset. Other errors stay as they are.
func (f *File) blame(offset int64, err error) error {
	mismatch, ok := errors.AsType[*sidecar.Mismatch](err)
	if !ok {
		return err
	}
	cause := BadSidecar
	if mismatch.Unfinished {
		cause = CutShort
	}
	return &DamageError{Part: f.Name, Offset: offset, Cause: cause, Detail: mismatch.Detail, mismatchEnd: mismatch.End}
}
