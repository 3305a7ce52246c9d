package source

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"

	"seqfs/internal/parallel"
	"seqfs/seqfile"
)

// batchSize is how many headers are held at a time.
const batchSize = 512

// An Opened is a part with its header read, or with the reason why that failed.
type Opened struct {
	Dir  Dir
	Part Part
	File *seqfile.File
	Err  error
}

// OpenAll opens the parts of some steps side by side, and yields them in order and in batches. It passes on an error of
// steps in its place.
func (s *Source) OpenAll(steps iter.Seq2[Step, error]) iter.Seq2[[]Opened, error] {
	open := func(o Opened) (Opened, error) {
		o.File, o.Err = s.Open(o.Dir, o.Part)
		return o, nil
	}
	return func(yield func([]Opened, error) bool) {
		var batch []Opened
		flush := func() bool {
			opened, err := parallel.Collect(s.width(), batch, open)
			batch = batch[:0]
			return len(opened) == 0 && err == nil || yield(opened, err)
		}
		for step, err := range steps {
			if err != nil && (!flush() || !yield(nil, err)) {
				return
			}
			for _, part := range step.Parts {
				if batch = append(batch, Opened{Dir: step.Dir, Part: part}); len(batch) == batchSize && !flush() {
					return
				}
			}
		}
		flush()
	}
}

// Hooks are told how a scan goes, on the caller's goroutine. Any may be nil.
type Hooks struct {
	Skipped func(Dir, Skip)
	// Lost is told of damage, under Options.Salvage.
	Lost func(seqfile.Loss)
	// Progress is told of stored bytes as they are done with.
	Progress func(bytes int64)
}

// Readable yields in batches, in the tree's order, the parts that have records to give. It ends at the first part or
// directory that cannot be read, after all before it. A damaged header or an unknown codec is such an error except
// under Options.Salvage, and so is a source without a single SequenceFile.
func (s *Source) Readable(hooks Hooks) iter.Seq2[[]Opened, error] {
	return func(yield func([]Opened, error) bool) {
		t := &triage{Source: s, hooks: hooks}
		for batch, err := range s.OpenAll(t.steps) {
			if err == nil {
				batch, err = t.keepReadable(batch)
			}
			if len(batch) > 0 && !yield(batch, nil) {
				return
			}
			if err != nil {
				yield(nil, err)
				return
			}
		}
		if t.readable == 0 {
			yield(nil, t.noParts())
		}
	}
}

// A triage sorts a source's files into parts, skips and losses.
type triage struct {
	*Source
	hooks Hooks

	readable, skipped int
	firstSkip         string
	firstLoss         error
}

func (t *triage) steps(yield func(Step, error) bool) {
	for step, err := range t.Walk() {
		for _, skip := range step.Skipped {
			t.skip(step.Dir, skip)
		}
		if !yield(step, err) {
			return
		}
	}
}

func (t *triage) skip(d Dir, skip Skip) {
	if t.skipped++; t.skipped == 1 {
		t.firstSkip = join(d.Path, skip.Name) + ": " + skip.Why()
	}
	if t.hooks.Skipped != nil {
		t.hooks.Skipped(d, skip)
	}
}

func (t *triage) keepReadable(batch []Opened) (readable []Opened, _ error) {
	for _, o := range batch {
		skip, isSkip := SkipFor(o.Part, o.Err)
		damage, isDamage := errors.AsType[*seqfile.DamageError](o.Err)
		switch {
		case o.Err == nil:
			readable, t.readable = append(readable, o), t.readable+1
		case !t.IsDir():
			return nil, o.Err
		case isSkip && (skip.Reason != UnknownCodec || t.options.Salvage):
			t.skip(o.Dir, skip)
		case isDamage && t.options.Salvage:
			if t.firstLoss == nil {
				t.firstLoss = damage
			}
			t.hooks.lose(seqfile.Loss{DamageError: *damage, End: o.Part.Size})
		case isDamage && damage.Cause != seqfile.BadSidecar && t.readable == 0 && len(batch) == 1:
			return nil, beyondSalvage{o.Err}
		default:
			return readable, o.Err
		}
	}
	return readable, nil
}

func (t *triage) noParts() error {
	switch {
	case t.firstLoss != nil:
		return fmt.Errorf("nothing can be salvaged: %w", beyondSalvage{t.firstLoss})
	case t.skipped > 0:
		return fmt.Errorf("%s: no SequenceFile found; %d skipped, such as %s", t.Name(), t.skipped, t.firstSkip)
	case len(t.options.Include) > 0:
		return fmt.Errorf("%s: no SequenceFile matches %s", t.Name(), strings.Join(t.options.Include, " or "))
	}
	return fmt.Errorf("%s: no SequenceFile found", t.Name())
}

func (h Hooks) lose(loss seqfile.Loss) {
	if h.Lost != nil {
		h.Lost(loss)
	}
}

// Scan is seqfile.Scan over all that Readable yields. A part that is deleted meanwhile is skipped from there on.
func Scan[T any](s *Source, hooks Hooks, work func(*seqfile.Block) (T, error), discard func(T)) iter.Seq2[T, error] {
	options := seqfile.ScanOptions{Progress: hooks.Progress}
	if s.options.Salvage {
		options.Salvage = hooks.lose
	}
	return func(yield func(T, error) bool) {
		for batch, err := range s.Readable(hooks) {
			for err == nil && len(batch) > 0 {
				var result T
				for result, err = range seqfile.Scan(Files(batch), options, work, discard) {
					if err == nil && !yield(result, nil) {
						return
					}
				}
				batch, err = s.afterVanished(batch, err, hooks)
			}
			if err != nil {
				var none T
				yield(none, err)
				return
			}
		}
	}
}

// afterVanished returns what is left of a batch, if what ended its scan was the deletion of a part.
func (s *Source) afterVanished(batch []Opened, err error, hooks Hooks) ([]Opened, error) {
	failed, ok := errors.AsType[*seqfile.ReadError](err)
	if !ok || !s.IsDir() || !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	at := slices.IndexFunc(batch, func(o Opened) bool { return o.File.Name == failed.File.Name })
	if hooks.Skipped != nil {
		hooks.Skipped(batch[at].Dir, Skip{Name: batch[at].Part.Name, Reason: Vanished})
	}
	return batch[at+1:], nil
}

// Files returns the files of a batch, less the parts that could not be opened.
func Files(batch []Opened) []*seqfile.File {
	files := make([]*seqfile.File, 0, len(batch))
	for _, o := range batch {
		if o.File != nil {
			files = append(files, o.File)
		}
	}
	return files
}
