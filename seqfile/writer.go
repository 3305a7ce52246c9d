package seqfile

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"math"

	"golang.org/x/sync/semaphore"

	"seqfs/internal/parallel"
	"seqfs/seqfile/codec"
	"seqfs/seqfile/writable"
)

const (
	// DefaultBlockSize keeps a random read cheap. Deflate looks back only 32 KiB, so larger blocks gain little.
	DefaultBlockSize = 48 << 10

	// maxWriterBlockSize keeps any block within MaxBlockRecords and MaxBlockKeysSize.
	maxWriterBlockSize = 64 << 20

	// maxRecordSize is the longest array that a JVM can make. It bounds a record both plain and compressed.
	maxRecordSize = math.MaxInt32 - 8

	// writeBudget bounds the plain bytes that wait to be compressed or written. A larger record goes through alone.
	writeBudget = 256 << 20
)

// ErrTooLarge means that a record is over 2 GiB, or its key over MaxKeySize.
var ErrTooLarge = errors.New("too large for a SequenceFile")

var errWriterClosed = errors.New("the archive is closed")

// A WriterOption adjusts a Writer.
type WriterOption func(*Writer)

// WithBlockSize sets how many plain bytes a block holds at most, though a larger record gets a block to itself.
// Without block compression, it is the distance between syncs.
func WithBlockSize(size int) WriterOption {
	return func(w *Writer) { w.blockSize = size }
}

// OnBlock has the Writer report the first key of each block, and the offset to seek to for it. Without block
// compression, a block is the records between two syncs. Calls come in order from one of the Writer's goroutines,
// the last before Close returns. The key is valid during the call, and an error fails the Writer.
func OnBlock(report func(firstKey []byte, offset int64) error) WriterOption {
	return func(w *Writer) { w.onBlock = report }
}

// A Writer writes a version 6 SequenceFile. It is not safe for concurrent use.
//
// Records gather in batches, which are compressed on all cores and written in order. So a failure to write surfaces
// in a later Append or in Close, and the output is whole only if Close returns nil.
type Writer struct {
	keyType, valueType *writable.Type

	compression Compression
	codec       *codec.Codec
	sync        []byte
	blockSize   int
	onBlock     func(firstKey []byte, offset int64) error

	filling *writeBatch
	full    chan *writeBatch
	budget  *semaphore.Weighted
	drained chan struct{}

	// running ends with the first failure as its cause, or with errWriterClosed.
	running context.Context
	stop    context.CancelCauseFunc

	// These belong to drain for as long as it has a batch.
	out        *bufio.Writer
	offset     int64
	headerSize int64
}

// NewWriter starts an archive on out. The caller must Close the Writer, which does not close out.
//
// The header gives the classes, the compression, the codec's class (the default codec if empty) and the metadata.
// Its Marker is used unless it is zero, which asks for a random one. Version and Size are ignored.
func NewWriter(out io.Writer, header Header, options ...WriterOption) (*Writer, error) {
	w := &Writer{
		keyType:     writable.ForClass(header.KeyClass),
		valueType:   writable.ForClass(header.ValueClass),
		compression: header.Compression,
		blockSize:   DefaultBlockSize,
		filling:     new(writeBatch),
		full:        make(chan *writeBatch),
		budget:      semaphore.NewWeighted(writeBudget),
		drained:     make(chan struct{}),
		out:         bufio.NewWriterSize(out, 256<<10),
	}
	for _, option := range options {
		option(w)
	}
	if w.blockSize < 1 || w.blockSize > maxWriterBlockSize {
		return nil, fmt.Errorf("block size %d is not between 1 and %d bytes", w.blockSize, maxWriterBlockSize)
	}
	var err error
	if w.codec, err = header.writerCodec(); err != nil {
		return nil, err
	}
	if header.Marker == [16]byte{} {
		_, _ = rand.Read(header.Marker[:]) // documented never to fail
	}
	w.sync = append([]byte{0xff, 0xff, 0xff, 0xff}, header.Marker[:]...)
	encoded, err := header.encode(w.codec)
	if err != nil {
		return nil, err
	}
	if err := w.write(encoded); err != nil {
		return nil, err
	}
	w.headerSize = w.offset
	w.running, w.stop = context.WithCancelCause(context.Background())
	go w.drain()
	return w, nil
}

// Append adds a record. Key and value are serialized Writables of the header's classes; the Writer copies them.
// A record that is too large (ErrTooLarge) or does not fit its classes is refused, and the Writer stays usable.
func (w *Writer) Append(key, value []byte) error {
	if err := w.checkValue(value); err != nil {
		return err
	}
	room, err := w.reserve(key, int64(len(value)))
	copy(room, value)
	return err
}

// AppendFrom is like Append for a value of size bytes that r supplies. A value that r cannot deliver, or that does
// not fit its class, fails the Writer.
func (w *Writer) AppendFrom(key []byte, r io.Reader, size int64) error {
	room, err := w.reserve(key, size)
	if err != nil {
		return err
	}
	if _, err = io.ReadFull(r, room); errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	if err == nil {
		err = w.checkValue(room)
	}
	if err != nil {
		return w.fail(err)
	}
	return nil
}

// Close writes what is pending and ends the Writer's goroutines. It may be called again, with the same result.
func (w *Writer) Close() error {
	if w.filling != nil {
		_ = w.submit() // a failure is kept as the cause
		close(w.full)
		<-w.drained
		w.filling.release()
		w.filling = nil
		if w.running.Err() == nil {
			w.stop(cmp.Or(w.out.Flush(), errWriterClosed))
		}
	}
	if err := context.Cause(w.running); !errors.Is(err, errWriterClosed) {
		return err
	}
	return nil
}

// Written waits for the blocks that are full, and returns the length of the archive up to their end.
func (w *Writer) Written() (int64, error) {
	if w.budget.Acquire(w.running, writeBudget) != nil {
		return 0, context.Cause(w.running)
	}
	defer w.budget.Release(writeBudget)
	return w.offset, nil
}

// Size returns the length of the archive. Call it after Close.
func (w *Writer) Size() int64 { return w.offset }

func (w *Writer) checkValue(value []byte) error {
	if err := w.valueType.Check(value); err != nil {
		return fmt.Errorf("malformed value: %w", err)
	}
	return nil
}

// checkRecord refuses all that a reader would, apart from the value's bytes.
func (w *Writer) checkRecord(key []byte, valueSize int64) error {
	switch {
	case len(key) > MaxKeySize:
		return fmt.Errorf("a key of %d bytes is %w: the limit is %d", len(key), ErrTooLarge, MaxKeySize)
	case valueSize > maxRecordSize-int64(len(key)):
		return fmt.Errorf("%w: a record must be under 2 GiB", ErrTooLarge)
	case valueSize < 0:
		return fmt.Errorf("a value cannot have %d bytes", valueSize)
	case len(key) == 0 && valueSize == 0 && w.compression == None &&
		(w.keyType.Kind() != writable.Null || w.valueType.Kind() != writable.Null):
		return errors.New("an uncompressed record with no bytes would read as damage")
	}
	if err := w.keyType.Check(key); err != nil {
		return fmt.Errorf("malformed key: %w", err)
	}
	return nil
}

// reserve adds a record and returns the room for its value.
func (w *Writer) reserve(key []byte, valueSize int64) ([]byte, error) {
	if w.running.Err() != nil {
		return nil, context.Cause(w.running)
	}
	if err := w.checkRecord(key, valueSize); err != nil {
		return nil, err
	}
	if w.filling.size()+len(key)+int(valueSize) > w.blockSize {
		if err := w.submit(); err != nil {
			return nil, err
		}
	}
	room, err := w.filling.add(key, int(valueSize))
	if err != nil {
		return nil, w.fail(err)
	}
	return room, nil
}

// submit hands the batch being filled to drain, once the budget has room for it.
func (w *Writer) submit() error {
	if w.filling.size() == 0 {
		return nil
	}
	if w.budget.Acquire(w.running, w.filling.cost()) != nil {
		return context.Cause(w.running)
	}
	w.full <- w.filling
	w.filling = new(writeBatch)
	return nil
}

func (w *Writer) fail(err error) error {
	w.stop(err)
	return context.Cause(w.running)
}

// drain encodes and writes batches. After a failure it goes on taking them, so that submit never blocks for good.
func (w *Writer) drain() {
	defer close(w.drained)
	batches := func(yield func(*writeBatch, error) bool) {
		for batch := range w.full {
			if !yield(batch, nil) {
				return
			}
		}
	}
	encode := func(batch *writeBatch) (*writeBatch, error) {
		if w.running.Err() != nil {
			return batch, nil
		}
		return batch, parallel.Guard(func() error { return batch.encode(w.compression, w.codec) })
	}
	for batch, err := range parallel.Map(parallel.Cores(), batches, encode, nil) {
		if err == nil && w.running.Err() == nil {
			err = w.writeBatch(batch)
		}
		if err != nil {
			w.stop(err)
		}
		w.budget.Release(batch.cost())
		batch.release()
	}
}

func (w *Writer) writeBatch(batch *writeBatch) error {
	if w.onBlock != nil {
		if err := w.onBlock(batch.firstKey(), w.offset); err != nil {
			return err
		}
	}
	// A block always follows a sync. Records need none after the header, where every reader starts anyway.
	if w.compression == PerBlock || w.offset > w.headerSize {
		if err := w.write(w.sync); err != nil {
			return err
		}
	}
	if err := w.write(batch.encoded.Items); err != nil {
		return err
	}
	return w.write(batch.lastStream.Items)
}

func (w *Writer) write(p []byte) error {
	n, err := w.out.Write(p)
	w.offset += int64(n)
	return err
}
