package text

import (
	"errors"
	"fmt"
	"io"
	"time"

	"seqfs/internal/scratch"
	"seqfs/seqfile"
)

const (
	// roundSize is how many bytes of a fast pipe are gathered for one scan: enough to keep all cores busy.
	roundSize = 8 << 20
	// roundWait is how long bytes of a slow pipe wait for company.
	roundWait = 20 * time.Millisecond
)

// Pipe prints the records of a stream as they come, and keeps only the bytes of those that are not yet whole. The
// stream may be several files end to end: the second is then called name:2, and so on. If salvage is set, it is told of
// damage, which is passed over. Out is flushed, if it can be, before each wait.
//
// After an error, a read of in may still be under way.
func (p *Printer) Pipe(name string, in io.Reader, salvage func(seqfile.Loss)) error {
	s := &stream{Printer: p, name: name, salvage: salvage, feed: startFeed(in)}
	defer s.feed.stop()
	defer s.held.Release()
	for {
		if err := s.gather(); err != nil {
			return err
		}
		if err := s.printWhole(); err != nil {
			return err
		}
		if s.feed.ended {
			return s.feed.err
		}
		if out, ok := p.Out.(interface{ Flush() error }); ok {
			if err := out.Flush(); err != nil {
				return err
			}
		}
	}
}

// A stream shows the bytes of a pipe that have come, and are not yet printed, as the end of a file.
type stream struct {
	*Printer
	name    string
	salvage func(seqfile.Loss)
	feed    *feed

	files int           // how many have been started
	file  *seqfile.File // nil until its header is whole
	held  scratch.Buffer
	skip  int   // how many of the held bytes are done with
	start int64 // the offset in the file of the first byte that is not
}

func (s *stream) pending() []byte { return s.held.Items[s.skip:] }

func (s *stream) size() int64 { return s.start + int64(len(s.pending())) }

// ReadAt reads what is pending.
func (s *stream) ReadAt(p []byte, offset int64) (int, error) {
	if offset < s.start || offset+int64(len(p)) > s.size() {
		return 0, errors.New("a pipe cannot be read out of order")
	}
	return copy(p, s.pending()[offset-s.start:]), nil
}

// advance is done with the bytes before offset.
func (s *stream) advance(offset int64) { s.skip, s.start = s.skip+int(offset-s.start), offset }

// gather waits for more bytes. A scan looks through all that is pending, so the more that is, the more it gathers.
func (s *stream) gather() error {
	if s.skip > 0 {
		s.held.Items, s.skip = s.held.Items[:copy(s.held.Items, s.pending())], 0
	}
	held := len(s.held.Items)
	return s.feed.gather(&s.held, max(roundSize, 2*held), roundWait*time.Duration(1+held>>20))
}

// printWhole prints every record that is whole.
func (s *stream) printWhole() error {
	for {
		if s.file == nil {
			if err := s.readHeader(); err != nil || s.file == nil {
				return err
			}
		}
		loss, err := s.printUpToLoss()
		switch {
		case err != nil || loss == nil:
			return err
		case loss.Cause == seqfile.Joined:
			s.advance(loss.Offset)
			s.file, s.start = nil, 0
		case loss.End == s.size() && !s.feed.ended && (s.salvage != nil || mayBeEarly(loss.Cause)):
			return nil
		case loss.End == s.size() && s.feed.err != nil:
			return s.feed.err
		case s.salvage == nil:
			return &loss.DamageError
		default:
			s.salvage(*loss)
			s.advance(loss.End)
		}
	}
}

// mayBeEarly reports whether more bytes could mend what looks like damage at the end of a file.
func mayBeEarly(cause seqfile.Cause) bool {
	return cause == seqfile.CutShort || cause == seqfile.ZeroTail
}

// readHeader starts a file, unless its header has yet to come.
func (s *stream) readHeader() error {
	name := s.name
	if s.files > 0 {
		name = fmt.Sprintf("%s:%d", s.name, s.files+1)
	}
	f, err := seqfile.NewFile(name, s, s.size())
	if damage, ok := errors.AsType[*seqfile.DamageError](err); ok && mayBeEarly(damage.Cause) {
		if !s.feed.ended || s.feed.err != nil {
			return nil
		}
	}
	if err != nil {
		return err
	}
	f.YieldTo(s.Values)
	s.file, s.files = f, s.files+1
	s.advance(f.Header.Size)
	return nil
}

// printUpToLoss prints the pending records up to the first that is damaged or has not all come.
func (s *stream) printUpToLoss() (first *seqfile.Loss, err error) {
	tail := s.file.From(s.start)
	tail.Size = s.size()
	done := s.start
	defer func() { s.advance(done) }() // only once the scan has stopped reading
	options := seqfile.ScanOptions{Salvage: func(loss seqfile.Loss) {
		if first == nil {
			first = &loss
		}
	}}
	for printout, err := range seqfile.Scan([]*seqfile.File{tail}, options, s.Render, (*Printout).Release) {
		if first != nil {
			break
		}
		if err != nil {
			return nil, err
		}
		done = printout.block.Extent.Offset + printout.block.Extent.Size
		if err := s.write(printout); err != nil {
			return nil, err
		}
	}
	return first, nil
}
