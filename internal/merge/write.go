package merge

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"

	"seqfs/internal/storage"
	"seqfs/seqfile"
	"seqfs/seqfile/attrs"
	"seqfs/seqfile/mapfile"
)

// maxParts is how many parts have five digits. The next would sort, and so be read, before most of them.
const maxParts = 100_000

// A recordWriter is a seqfile.Writer or a mapfile.Writer.
type recordWriter interface {
	Append(key, value []byte) error
	Written() (int64, error)
	Close() error
	Size() int64
}

// An archive is one SequenceFile or MapFile of the output, while it is a draft.
type archive struct {
	recordWriter
	name     string
	header   seqfile.Header
	files    []storage.Rereadable // the records, and a MapFile's index
	appended digest
}

// A groupWriter writes the archives of one group, one after another.
type groupWriter struct {
	*merger
	*group
	dir storage.OutputDir // nil if the output is one file

	current    *archive // nil between two parts
	nextNumber int
	room       int64 // how many more plain bytes the current part is sure to hold
	written    unordered
	warned     bool
}

func (w *groupWriter) start() (err error) {
	name := w.nextName()
	if w.nextNumber > maxParts {
		return fmt.Errorf("%s: a directory may have %d parts; they must be larger", w.Output, maxParts)
	}
	a := &archive{name: w.Output.String(), header: w.header}
	if name != "" {
		a.name += "/" + name
	}
	w.current, w.room = a, w.PartSize

	a.header.Metadata = maps.Clone(a.header.Metadata)
	if err := w.attributes.putIn(&a.header); !errors.Is(err, attrs.ErrTooLarge) && err != nil {
		return err
	} else if err != nil && !w.warned {
		w.warned = true
		w.warn(fmt.Errorf("%s: leaving out times, modes, links and empty directories: %w", a.name, err))
	}

	members := []string{name}
	if w.MapFile {
		members = []string{path.Join(name, "data"), path.Join(name, "index")}
	}
	for _, member := range members {
		file, err := w.create(member)
		if err != nil {
			return err
		}
		a.files = append(a.files, file)
	}
	a.recordWriter, err = w.newWriter(a)
	return err
}

// nextName returns the next archive's path in the output, which is empty if it is the output.
func (w *groupWriter) nextName() string {
	for w.PartSize > 0 {
		name := path.Join(w.group.dir, fmt.Sprintf("part-%05d", w.nextNumber))
		if w.nextNumber++; !w.dirs[name] {
			return name
		}
	}
	return ""
}

func (w *groupWriter) create(name string) (_ storage.Rereadable, err error) {
	var out storage.Output
	if w.dir == nil {
		out, err = w.set.Create(w.Output)
	} else {
		out, err = w.dir.Create(name)
	}
	if err != nil {
		return nil, err
	}
	return storage.MakeRereadable(out)
}

func (w *groupWriter) newWriter(a *archive) (recordWriter, error) {
	format := w.Format
	if w.PartSize > 0 { // a part is measured in whole blocks
		format.BlockSize = int(min(int64(cmp.Or(format.BlockSize, seqfile.DefaultBlockSize)), w.PartSize/4+1))
	}
	if w.MapFile {
		return orNil(mapfile.NewWriter(a.files[0], a.files[1], a.header, format.Blocks()))
	}
	return orNil(seqfile.NewWriter(a.files[0], a.header, format.Blocks()))
}

func orNil(w recordWriter, err error) (recordWriter, error) {
	if err != nil {
		return nil, err
	}
	return w, nil
}

func (w *groupWriter) append(key, value []byte) error {
	if w.current == nil {
		if err := w.start(); err != nil {
			return err
		}
	}
	if err := w.current.Append(key, value); err != nil {
		return err
	}
	w.current.appended.add(key, value)
	if w.PartSize == 0 {
		return nil
	}
	if !w.attributes.take(key) {
		return w.finish()
	}
	const overhead = 8 // of an uncompressed record
	if w.room -= int64(len(key) + len(value) + overhead); w.room > 0 {
		return nil
	}
	return w.measure()
}

// measure ends the current part if it is full. That waits for the compressors, so it is not done more often than a
// part might fill.
func (w *groupWriter) measure() error {
	size, err := w.current.Written()
	if err != nil {
		return err
	}
	// Attributes do not count: they could leave room for just one record in each part.
	size -= int64(len(w.current.header.Metadata[attrs.Key]))
	if slack := w.PartSize / 16; size < w.PartSize-slack {
		w.room = w.PartSize - size
		return nil
	}
	return w.finish()
}

// finish closes and checks the current archive, if there is one.
func (w *groupWriter) finish() error {
	a := w.current
	if a == nil {
		return nil
	}
	if err := a.Close(); err != nil {
		return err
	}
	if err := a.readBack(); err != nil {
		return err
	}
	if w.dir != nil { // else the output's Set commits it
		for _, file := range a.files {
			if err := file.Commit(); err != nil {
				return err
			}
		}
	}
	w.current = nil
	w.attributes.endPart()
	w.written.count, w.written.sum = w.written.count+a.appended.count, w.written.sum+a.appended.sum
	w.After = Count{w.After.Parts + 1, w.After.Records + a.appended.count, w.After.Bytes + a.Size()}
	return nil
}

// discard removes an archive that is not finished.
func (w *groupWriter) discard() {
	if w.current == nil {
		return
	}
	if w.current.recordWriter != nil {
		_ = w.current.Close() // only to end its goroutines
	}
	for _, file := range w.current.files {
		file.Discard()
	}
}
