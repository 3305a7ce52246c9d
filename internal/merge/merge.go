// Package merge copies the records of many SequenceFiles, byte for byte and in order, into one archive or into a
// directory of parts.
//
// It reads every header first, so that inputs which do not belong together are refused before anything is written. It
// then copies, reads each draft back, and publishes the output only if that holds the records that went in.
package merge

import (
	"cmp"
	"errors"
	"fmt"
	"iter"

	"seqfs/index/source"
	"seqfs/internal/output"
	"seqfs/internal/storage"
	"seqfs/seqfile"
)

// A Job is one merge. Its functions may be nil, and are called on the goroutine of Run.
type Job struct {
	// Sources that were opened with Salvage give every whole record; damage in any other fails the job.
	Sources []*source.Source
	Output  output.Place
	Replace bool

	// Format gives the block size and more metadata. Its Compression and Codec count only if the fields below say so;
	// otherwise the output keeps those of its inputs.
	Format                   output.Format
	SetCompression, SetCodec bool
	// PartSize, if set, makes Output a directory like the sources', with parts of about this many bytes.
	PartSize int64
	// MapFile sorts the records, and writes MapFiles.
	MapFile bool

	Skipped func(source.Dir, source.Skip)
	Lost    func(seqfile.Loss)
	// Warn is told of what the output cannot keep.
	Warn func(error)
	// Start is told how many stored bytes there are, and returns what is told of them as they are copied.
	Start func(size int64) (progress func(bytes int64))
}

// A Count sums up the inputs or the outputs.
type Count struct {
	Parts          int
	Records, Bytes int64
}

// A Summary describes a finished merge. The records after are those that were read back.
type Summary struct{ Before, After Count }

// A merger is the state of one Run.
type merger struct {
	*Job
	Summary
	set      output.Set
	progress func(bytes int64)

	groups []*group
	byDir  map[string]*group
	dirs   map[string]bool // the paths of the output's subdirectories
}

// Run merges. After an error there is no output, and no input has changed.
func (j *Job) Run() (Summary, error) {
	m := &merger{Job: j, byDir: map[string]*group{}, dirs: map[string]bool{}}
	defer m.set.Discard()
	if err := cmp.Or(j.Format.CheckMetadata(), m.checkOutput()); err != nil {
		return Summary{}, err
	}
	if err := m.survey(); err != nil {
		return Summary{}, err
	}
	if j.Start != nil {
		m.progress = j.Start(m.Before.Bytes)
	}
	if err := m.write(); err != nil {
		return Summary{}, err
	}
	return m.Summary, m.set.Commit()
}

func (m *merger) isDir() bool { return m.MapFile || m.PartSize > 0 }

// checkOutput refuses at once what it can, since a survey of the inputs may take minutes.
func (m *merger) checkOutput() error {
	for _, src := range m.Sources {
		if err := m.set.AddSource(output.Place{Store: src.Store(), Path: src.RootPath()}); err != nil {
			return err
		}
	}
	if err := m.set.Check(m.Output); err != nil {
		return err
	}
	m.set.Replace = m.Replace
	old, err := m.Output.Store.Stat(m.Output.Path)
	switch {
	case err != nil:
		return nil //nolint:nilerr // if that is more than absence, Create will say so
	case m.PartSize > 0 && !m.isEmptyDir(old):
		return output.Refuse(m.Output, errors.New("it exists, and a directory of parts replaces nothing: remove it first"))
	case !m.Replace:
		return &output.ExistsError{Path: m.Output.String()}
	}
	return nil
}

func (m *merger) isEmptyDir(entry storage.Entry) bool {
	entries, err := m.Output.Store.ReadDir(entry.Path)
	return entry.IsDir && err == nil && len(entries) == 0
}

func (m *merger) write() error {
	if !m.isDir() {
		return m.writeGroup(m.groups[0], nil)
	}
	dir, err := m.set.CreateDir(m.Output)
	if err != nil {
		return err
	}
	for _, g := range m.groups {
		if err := m.writeGroup(g, dir); err != nil {
			return err
		}
	}
	if m.PartSize == 0 {
		return nil
	}
	success, err := dir.Create("_SUCCESS")
	if err != nil {
		return err
	}
	defer success.Discard()
	return success.Commit()
}

// writeGroup writes a group's archives into dir, or else as the output itself.
func (m *merger) writeGroup(g *group, dir storage.OutputDir) error {
	if err := g.alignAttributes(m.MapFile); err != nil {
		return err
	}
	w := &groupWriter{merger: m, group: g, dir: dir}
	defer w.discard()
	if err := w.start(); err != nil {
		return err
	}
	var read digest
	records := func(emit func(key, value []byte) error) error { return m.readGroup(g, emit) }
	if m.MapFile {
		unsorted := records
		records = func(emit func(key, value []byte) error) error {
			return output.SortRecords(g.keyType(), read.tap(unsorted), emit)
		}
	}
	if err := records(w.append); err != nil {
		return err
	}
	if err := w.finish(); err != nil {
		return err
	}
	if m.MapFile && read.unordered != w.written {
		return fmt.Errorf("%s: %w: sorting changed the records", m.Output, errDiffers)
	}
	return nil
}

// readGroup calls emit with every record of a group's inputs.
func (m *merger) readGroup(g *group, emit func(key, value []byte) error) error {
	return g.eachBatch(func(src *source.Source, batch []source.Opened) error {
		options := seqfile.ScanOptions{Progress: m.progress}
		if src.Options().Salvage {
			options.Salvage = m.lose
		}
		for block, err := range blocksOf(source.Files(batch), options) {
			if err != nil {
				return err
			}
			if err := emitAll(block, emit); err != nil {
				return err
			}
			m.Before.Records += int64(block.Len())
		}
		return nil
	})
}

// blocksOf yields the blocks of files in order. Each lives until the next is asked for.
func blocksOf(files []*seqfile.File, options seqfile.ScanOptions) iter.Seq2[*seqfile.Block, error] {
	return seqfile.Scan(files, options, func(b *seqfile.Block) (*seqfile.Block, error) { return b, nil }, nil)
}

func emitAll(b *seqfile.Block, emit func(key, value []byte) error) error {
	for i := range b.Len() {
		if err := emit(b.Key(i), b.Value(i)); err != nil {
			return fmt.Errorf("copying %s at offset %d: %w", b.File.Name, b.Offset(i), err)
		}
	}
	return nil
}

func (m *merger) lose(loss seqfile.Loss) {
	if m.Lost != nil {
		m.Lost(loss)
	}
}

func (m *merger) warn(err error) {
	if m.Warn != nil {
		m.Warn(err)
	}
}
