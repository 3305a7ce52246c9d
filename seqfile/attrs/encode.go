package attrs

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/klauspost/compress/zlib"

	"seqfs/seqfile"
)

// The columns, in their order.
const (
	kept = iota
	paths
	modes
	seconds
	nanos
	targets
	columnCount
)

// Encode returns the metadata value for entries, which is empty if there are none. Paths that are near their like,
// as in a walk of a tree, take the least room.
func Encode(entries []Entry) (string, error) {
	if len(entries) == 0 {
		return "", nil
	}
	columns, err := toColumns(entries)
	if err != nil {
		return "", err
	}
	var value strings.Builder
	text := base64.NewEncoder(base64.StdEncoding, &value)
	stream := zlib.NewWriter(text)
	// Writes to memory cannot fail. A flush gives each column codes of its own.
	_, _ = stream.Write(binary.AppendUvarint(nil, uint64(len(entries))))
	for _, column := range columns {
		_, _ = stream.Write(binary.AppendUvarint(nil, uint64(len(column))))
		_, _ = stream.Write(column)
		if len(column) > 1<<10 {
			_ = stream.Flush()
		}
	}
	if err := errors.Join(stream.Close(), text.Close()); err != nil {
		return "", err
	}
	if value.Len() > seqfile.MaxHeaderSize {
		return "", ErrTooLarge
	}
	return value.String(), nil
}

func toColumns(entries []Entry) (c [columnCount][]byte, err error) {
	var lastPath string
	var lastSeconds, lastNanos int64
	text := 0
	for i, e := range entries {
		if err := e.check(); err != nil {
			return c, fmt.Errorf("the attributes of %q: %w", e.Path, err)
		}
		if text += len(e.Path) + len(e.Target); text > MaxText || i == MaxEntries {
			return c, ErrTooLarge
		}
		shared := 0
		for shared < min(len(e.Path), len(lastPath)) && e.Path[shared] == lastPath[shared] {
			shared++
		}
		s, ns := e.ModTime.Unix(), int64(e.ModTime.Nanosecond())
		c[kept] = binary.AppendUvarint(c[kept], uint64(shared))
		c[paths] = append(append(c[paths], e.Path[shared:]...), 0)
		c[modes] = binary.AppendUvarint(c[modes], toUnix(e.Mode))
		c[seconds] = binary.AppendVarint(c[seconds], s-lastSeconds)
		c[nanos] = binary.AppendVarint(c[nanos], ns-lastNanos)
		if e.Target != "" {
			c[targets] = append(append(c[targets], e.Target...), 0)
		}
		lastPath, lastSeconds, lastNanos = e.Path, s, ns
	}
	return c, nil
}

func (e Entry) check() error {
	switch kind := e.Mode.Type(); {
	case fromUnix(toUnix(e.Mode)) != e.Mode:
		return errors.New("it is no file, directory or link")
	case (kind == fs.ModeSymlink) != (e.Target != ""):
		return errors.New("a link has a target, and nothing else has")
	case strings.Contains(e.Path, "\x00") || strings.Contains(e.Target, "\x00"):
		return errors.New("a path cannot hold a NUL")
	}
	return nil
}
