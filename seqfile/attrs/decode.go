package attrs

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/klauspost/compress/zlib"

	"seqfs/seqfile"
)

// maxPlainSize is the most that entries within the limits can take.
const maxPlainSize = MaxText + MaxEntries*32

var errMalformed = errors.New("a column is malformed")

// Decode returns the entries of a metadata value, and none for an empty one. Its errors match [seqfile.ErrDamaged].
//
// Paths and targets are as the archive's writer chose them: they may be absolute, or hold "..".
func Decode(value string) ([]Entry, error) {
	if value == "" {
		return nil, nil
	}
	plain, err := inflate(value)
	var entries []Entry
	if err == nil {
		entries, err = fromColumns(&cursor{rest: plain})
	}
	if err != nil {
		return nil, fmt.Errorf("%w in the header's %s: %s", seqfile.ErrDamaged, Key, err.Error())
	}
	return entries, nil
}

// Damage presents an error about a part's attributes as damage to its header, which costs no record.
func Damage(part string, err error) *seqfile.DamageError {
	return &seqfile.DamageError{Part: part, Cause: seqfile.Corrupt, Detail: err.Error()}
}

func inflate(value string) ([]byte, error) {
	stream, err := zlib.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(value)))
	if err != nil {
		return nil, err
	}
	plain, err := io.ReadAll(io.LimitReader(stream, maxPlainSize+1))
	if len(plain) > maxPlainSize {
		return nil, ErrTooLarge
	}
	return plain, err
}

func fromColumns(whole *cursor) ([]Entry, error) {
	count := whole.unsigned(MaxEntries)
	var c [columnCount]cursor
	for i := range c {
		c[i].rest = whole.take(int(whole.unsigned(maxPlainSize)))
	}
	if !whole.isSpent() || count > uint64(len(c[modes].rest)) {
		return nil, errMalformed
	}

	entries := make([]Entry, count)
	var path string
	var s, ns int64
	text := 0
	for i := range entries {
		path = path[:c[kept].unsigned(uint64(len(path)))] + c[paths].text()
		s, ns = s+c[seconds].signed(), ns+c[nanos].signed()
		unix := c[modes].unsigned(typeMask | 0o7777)
		e := Entry{Path: path, Mode: fromUnix(unix), ModTime: time.Unix(s, ns)}
		if e.Mode.Type() == fs.ModeSymlink {
			e.Target = c[targets].text()
		}
		if toUnix(e.Mode) != unix || ns < 0 || ns >= int64(time.Second) || e.check() != nil {
			return nil, errMalformed
		}
		if text += len(e.Path) + len(e.Target); text > MaxText {
			return nil, ErrTooLarge
		}
		entries[i] = e
	}
	for i := range c {
		if !c[i].isSpent() {
			return nil, errMalformed
		}
	}
	return entries, nil
}

// A cursor takes items off the front of some bytes. One that is not there comes as zero, and marks the cursor.
type cursor struct {
	rest   []byte
	failed bool
}

func (c *cursor) isSpent() bool { return len(c.rest) == 0 && !c.failed }

func (c *cursor) take(n int) []byte {
	if n < 0 || n > len(c.rest) {
		c.rest, c.failed = nil, true
		return nil
	}
	item := c.rest[:n]
	c.rest = c.rest[n:]
	return item
}

func (c *cursor) unsigned(limit uint64) uint64 {
	value, n := binary.Uvarint(c.rest)
	if n <= 0 || value > limit {
		value, n = 0, -1
	}
	c.take(n)
	return value
}

func (c *cursor) signed() int64 {
	value, n := binary.Varint(c.rest)
	if n <= 0 {
		value, n = 0, -1
	}
	c.take(n)
	return value
}

func (c *cursor) text() string {
	text := c.take(bytes.IndexByte(c.rest, 0))
	c.take(1)
	return string(text)
}
