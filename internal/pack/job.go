package pack

import (
	"bufio"
	"crypto/rand"
	"errors"
	"io"
	"os"

	"seqfs/internal/output"
	"seqfs/internal/scratch"
	"seqfs/internal/storage"
	"seqfs/seqfile"
	"seqfs/seqfile/attrs"
)

// A Job packs one input, which its Dir or Tar returns, into outputs that appear whole or not at all.
type Job struct {
	Options

	Archive output.Place
	// Manifest, if set, receives the MD5 of each file as a mount shows it, in the format of md5sum.
	Manifest *output.Place
	Replace  bool

	// NoAttributes leaves out times, modes, links and empty directories.
	NoAttributes bool

	Skip SkipFunc
}

// Run packs the input. An input with nothing to keep is an error.
func (j *Job) Run(input *Input) (Packed, error) {
	if j.Manifest != nil && output.Collide(j.Archive, *j.Manifest) {
		return Packed{}, errors.New("two outputs need different names")
	}
	header, err := j.header()
	if err != nil {
		return Packed{}, err
	}
	r := run{Job: j, input: input, header: header, outputs: output.Set{Inputs: input.guard, Replace: j.Replace}}
	defer r.outputs.Discard()
	write := r.writeInOrder
	if input.isStream && !j.NoAttributes {
		write = r.writeHeaderLast
	}
	if err := write(); err != nil {
		return Packed{}, err
	}
	r.countRecordless()
	if r.packed.Files+r.packed.Recordless == 0 {
		return Packed{}, errors.New("there is no file to pack")
	}
	return r.packed, r.outputs.Commit()
}

func (j *Job) places() []output.Place {
	if j.Manifest == nil {
		return []output.Place{j.Archive}
	}
	return []output.Place{j.Archive, *j.Manifest}
}

type run struct {
	*Job
	input   *Input
	header  seqfile.Header
	outputs output.Set

	archive, manifest io.Writer
	leftOut           error // why the attributes are not in the header, though they were wanted
	packed            Packed
}

// start completes the header and creates the outputs, from what is known of the input by now.
func (r *run) start() (err error) {
	if !r.NoAttributes {
		value, err := attrs.Encode(r.input.entries)
		if err == nil {
			err = attrs.Put(&r.header, value)
		}
		if err != nil && !errors.Is(err, attrs.ErrTooLarge) {
			return err
		}
		r.leftOut = err
	}
	r.outputs.Withhold(r.input.withheld)
	if r.archive, err = r.outputs.Create(r.Archive); err == nil && r.Manifest != nil {
		r.manifest, err = r.outputs.Create(*r.Manifest)
	}
	return err
}

func (r *run) writeInOrder() (err error) {
	if err := r.start(); err != nil {
		return err
	}
	known := r.input.withheld
	r.packed, err = writeRecords(r.archive, r.manifest, r.header, r.input.files, r.Options)
	r.packed.OpenedUp = r.input.withheld&^known&0o044 != 0
	return err
}

// writeHeaderLast serves a stream, whose attributes and modes are known only at its end. The records wait in a
// temporary file under a provisional header. They hold no offset, so any header with the same marker can precede them.
func (r *run) writeHeaderLast() error {
	for _, place := range r.places() {
		if err := r.outputs.Probe(place); err != nil {
			return err
		}
	}
	spool, err := r.newSpool()
	if err != nil {
		return err
	}
	defer spool.Close()
	var sums scratch.Buffer
	defer sums.Release()
	if r.Manifest != nil {
		r.manifest = &sums
	}
	_, _ = rand.Read(r.header.Marker[:]) // documented never to fail
	oldSize, err := writeHeader(io.Discard, r.header)
	if err != nil {
		return err
	}
	if r.packed, err = writeRecords(spool, r.manifest, r.header, r.input.files, r.Options); err != nil {
		return err
	}

	if err := r.start(); err != nil {
		return err
	}
	newSize, err := writeHeader(r.archive, r.header)
	if err != nil {
		return err
	}
	records := io.NewSectionReader(spool, oldSize, r.packed.Written-oldSize)
	if _, err := bufio.NewReaderSize(records, 1<<20).WriteTo(r.archive); err != nil {
		return err
	}
	r.packed.Written += newSize - oldSize
	if r.Manifest != nil {
		_, err = r.manifest.Write(sums.Items)
	}
	return err
}

// newSpool prefers the archive's own disk, since TMPDIR is often small.
func (r *run) newSpool() (*os.File, error) {
	if r.Archive.Store == storage.Local {
		return storage.TempBeside(r.Archive.Path)
	}
	return scratch.TempFile()
}

func writeHeader(out io.Writer, header seqfile.Header) (size int64, err error) {
	w, err := seqfile.NewWriter(out, header)
	if err != nil {
		return 0, err
	}
	err = w.Close()
	return w.Size(), err
}

func (r *run) countRecordless() {
	r.packed.LeftOut = r.leftOut
	for path, what := range r.input.recordless {
		if r.NoAttributes || r.leftOut != nil {
			r.Skip(path, what)
		} else {
			r.packed.Recordless++
		}
	}
}
