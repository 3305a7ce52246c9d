package source

import (
	"cmp"
	"errors"
	"io/fs"
	"strings"
	"time"

	"seqfs/internal/scratch"
	"seqfs/internal/storage"
	"seqfs/seqfile"
	"seqfs/seqfile/codec"
)

// A Dir is a directory of a source.
type Dir struct {
	Path    string // below the source; "." for the root
	ModTime time.Time

	stored string // its path in the store, where that is not the source's path and Path
	via    *link  // the last link on the way here
}

// A Listing is what one directory held at one time.
type Listing struct {
	Parts   []Part // in the order of Compare
	Dirs    []Dir  // by name
	Skipped []Skip // by name

	MapFiles []MapStamp // in order
}

// A Part describes one version of a file that may be a SequenceFile. Only opening it tells.
type Part struct {
	Name     string // as it is shown: for a MapFile, that of its directory
	File     string // the path of the records from the directory: "x/data" for the MapFile x
	Size     int64
	ModTime  int64       // in nanoseconds since 1970
	Version  string      // an ETag, an HDFS file id or a local inode number
	Changed  int64       // the local inode's change time, in nanoseconds since 1970
	Withheld fs.FileMode // the permissions that the file lacks

	IsMap, HasSidecar, Unfinished bool
}

func newPart(name, file string, entry storage.Entry) Part {
	_, unfinished := finalName(name)
	return Part{
		Name: name, File: file, Size: entry.Size, ModTime: entry.ModTime.UnixNano(), Version: entry.Version,
		Changed: entry.Changed, Withheld: entry.Withheld, Unfinished: unfinished,
	}
}

func (p Part) entry(path string) storage.Entry {
	return storage.Entry{
		Path: path, Size: p.Size, ModTime: time.Unix(0, p.ModTime), Version: p.Version, Changed: p.Changed,
		Withheld: p.Withheld,
	}
}

// FinalName returns the name that an unfinished part will have once it is closed, and of any other part its Name.
func (p Part) FinalName() string {
	name, _ := finalName(p.Name)
	return name
}

// Compare orders parts by name. An unfinished one stands where it will once it is closed.
func (p Part) Compare(other Part) int {
	return cmp.Or(cmp.Compare(p.FinalName(), other.FinalName()), cmp.Compare(p.Name, other.Name),
		cmp.Compare(p.File, other.File))
}

// finalName undoes what Flume and 'hadoop fs -put' do to the name of a file while they write it.
func finalName(name string) (final string, unfinished bool) {
	if final, unfinished = strings.CutSuffix(name, ".tmp"); !unfinished {
		final, unfinished = strings.CutSuffix(name, "._COPYING_")
	} else if isHidden(final) {
		final = final[1:]
	}
	if !unfinished || final == "" || isHidden(final) || storage.IsDraft(name) {
		return name, false
	}
	return final, true
}

// isHidden is Hadoop's rule for job input. It covers _SUCCESS, _temporary and the .crc sidecars.
func isHidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }

// A Skip is something that might have been taken for a part or for a directory of parts, and is not.
type Skip struct {
	Name   string // in its directory
	Reason Reason
	Detail string // if set, the reason in more exact words
}

// Why returns the reason for people.
func (s Skip) Why() string {
	if s.Detail != "" {
		return s.Detail
	}
	return s.Reason.String()
}

// A Reason says why something is skipped.
type Reason uint8

// The reasons for a Skip.
const (
	Empty Reason = iota + 1
	Unfinished
	OtherFormat
	UnknownCodec
	Vanished
	Link       // it leads nowhere, or round in circles
	HiddenName // only from Source.Hidden
	NameTaken  // on S3, a//b/ beside a/b/
	Ruined     // of another format, but like what damage leaves of a SequenceFile
)

func (r Reason) String() string {
	switch r {
	case Empty:
		return "empty"
	case Unfinished:
		return "still being written"
	case OtherFormat, Ruined:
		return seqfile.ErrFormat.Error()
	case UnknownCodec:
		return "unsupported codec"
	case Vanished:
		return "deleted after it was listed"
	case Link:
		return "a link that is not followed"
	case HiddenName:
		return "under a hidden name"
	case NameTaken:
		return "another directory has the same name"
	}
	return "skipped"
}

// SkipFor reports whether an error from opening or reading a part makes the part a Skip.
func SkipFor(p Part, err error) (Skip, bool) {
	if format, ok := errors.AsType[*seqfile.FormatError](err); ok && format.Suspect {
		return Skip{p.Name, Ruined, format.Detail()}, true
	} else if ok {
		return Skip{p.Name, OtherFormat, format.Detail()}, true
	}
	if unknown, ok := errors.AsType[*codec.UnsupportedError](err); ok {
		return Skip{p.Name, UnknownCodec, unknown.Error()}, true
	}
	if errors.Is(err, fs.ErrNotExist) && !errors.As(err, new(scratch.SpaceError)) { // which a missing TMPDIR gives
		return Skip{Name: p.Name, Reason: Vanished}, true
	}
	return Skip{}, false
}
