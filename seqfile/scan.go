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
func Scan[T any](files []*File, options ScanOptions, work func(*Block) (T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if len(files) == 0 {
			return
		}
		sections := make([]section, len(files))
		for i, f := range files {
			sections[i] = f.body()
		}
		scan(sections, options, work, yield)
	}
}

func scan[T any](sections []section, options ScanOptions, work func(*Block) (T, error), yield func(T, error) bool) {
	for {
		at, err := scanToError(sections, options, work, yield)
		if err == nil {
			return
		}
		sections = sections[at:]
		if err := sections[0].passOver(err, options.Salvage); err != nil {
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

// Release frees a step whose result nobody will see.
func (s *step[T]) Release() {
	if s.block == nil {
		return
	}
	if result, ok := any(s.result).(interface{ Release() }); ok {
		result.Release()
	}
	s.block.Release()
}

// scanToError runs the pipeline, and returns the first error and the section that has it.
func scanToError[T any](
	sections []section, options ScanOptions, work func(*Block) (T, error), yield func(T, error) bool,
) (int, error) {
	decode := func(s *step[T]) (*step[T], error) {
		if s.frame == nil {
			return s, nil
		}
		block, err := s.frame.decode(options.SkipValues == nil || !options.SkipValues(s.frame.file))
		if s.err = err; block.Len() > 0 {
			if s.result, err = work(block); err == nil {
				s.block = block
				return s, nil
			}
			s.err = err
		}
		block.Release()
		return s, nil
	}
	for s, err := range parallel.Map(parallel.Cores(), frames[T](sections), decode) {
		if err != nil {
			return 0, err
		}
		if s.block != nil {
			if options.Progress != nil {
				options.Progress(s.block.Extent.Size)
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
		for w, err := range parallel.Map(min(parallel.Requests, len(sections)), parallel.Each(sections), open) {
			if err != nil {
				yield(nil, err)
				return
			}
			for f := w.nextFrame(); f != nil; f = w.nextFrame() {
				if !yield(&step[T]{section: i, frame: f}, nil) {
					return
				}
			}
			if w.err != nil {
				yield(&step[T]{section: i, err: w.err}, nil)
				return
			}
			i++
		}
	}
}
