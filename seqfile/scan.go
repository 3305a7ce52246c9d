package seqfile

import (
	"iter"

	"seqfs/internal/parallel"
)

// ScanOptions adjusts a Scan. Any field may be nil.
type ScanOptions struct {
	// Salvage makes the scan go on at the next sync after damage, and is told what that skips.
	Salvage func(Loss)
	// Progress is told of stored bytes as they are done with.
	Progress func(bytes int64)
	// SkipValues picks the files of which only the keys and the sizes of the values are wanted.
	SkipValues func(*File) bool
}

// Scan decodes the files' blocks and calls work on them, on all cores, and yields the results in storage order. A block
// lives until its result has been yielded. Scan yields a result for every whole record before an error, and ends
// after the error.
//
// A result that is yielded is the caller's; one that was made but not yielded goes to discard, which may be nil.
func Scan[T any](
	files []*File, options ScanOptions, work func(*Block) (T, error), discard func(T),
) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if len(files) == 0 {
			return
		}
		sections := make([]section, len(files))
		for i, f := range files {
			sections[i] = f.body()
		}
		scanner[T]{options, work, discard}.scan(sections, yield)
	}
}

// A scanner holds the arguments of a Scan.
type scanner[T any] struct {
	ScanOptions
	work    func(*Block) (T, error)
	discard func(T)
}

func (sc scanner[T]) scan(sections []section, yield func(T, error) bool) {
	for {
		at, err := sc.scanToError(sections, yield)
		if err == nil {
			return
		}
		sections = sections[at:]
		if err := sections[0].passOver(err, sc.Salvage); err != nil {
			var none T
			yield(none, err)
			return
		}
	}
}

// A step is one frame's way through the pipeline. Its error belongs after its block, and it may lack either.
type step[T any] struct {
	section int
	frame   *frame
	block   *Block
	result  T
	err     error
}

func (sc scanner[T]) decode(s *step[T]) (*step[T], error) {
	if s.frame == nil {
		return s, nil
	}
	block, err := s.frame.decode(sc.SkipValues == nil || !sc.SkipValues(s.frame.file))
	if s.err = err; block.Len() > 0 {
		if s.result, err = sc.work(block); err == nil {
			s.block = block
			return s, nil
		}
		s.err = err
	}
	block.Release()
	return s, nil
}

// drop frees a step whose result nobody will see.
func (sc scanner[T]) drop(s *step[T]) {
	if s.block == nil {
		return
	}
	if sc.discard != nil {
		sc.discard(s.result)
	}
	s.block.Release()
}

// scanToError runs the pipeline, and returns the first error and the section that has it.
func (sc scanner[T]) scanToError(sections []section, yield func(T, error) bool) (int, error) {
	for s, err := range parallel.Map(parallel.Cores(), frames[T](sections), sc.decode, sc.drop) {
		if err != nil {
			return 0, err
		}
		if s.block != nil {
			if sc.Progress != nil {
				sc.Progress(s.block.Extent.Size)
			}
			more := yield(s.result, nil)
			s.block.Release()
			if !more {
				break
			}
		}
		if s.err != nil {
			return s.section, s.err
		}
	}
	return 0, nil
}

// frames finds the frames of each section. It makes the first read of many sections at once, because storage that is
// far away would otherwise charge a round trip for every small part.
func frames[T any](sections []section) iter.Seq2[*step[T], error] {
	open := func(s section) (*window, error) {
		w := s.window(firstReadSize)
		w.peek(min(1, w.remaining()))
		return w, nil
	}
	return func(yield func(*step[T], error) bool) {
		i := 0
		for w, err := range parallel.Map(min(parallel.Requests, len(sections)), parallel.Each(sections), open, nil) {
			if err != nil {
				yield(nil, err)
				return
			}
			for f := w.nextFrame(); f != nil; f = w.nextFrame() {
				if !yield(&step[T]{section: i, frame: f}, nil) {
					return
				}
			}
			w.close()
			if w.err != nil {
				yield(&step[T]{section: i, err: w.err}, nil)
				return
			}
			i++
		}
	}
}
