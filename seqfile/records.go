package seqfile

import (
	"cmp"
	"fmt"
	"iter"
)

// Records yields every record in order, decoding ahead on all cores. A record's bytes are valid until the next one is
// asked for. The sequence ends after an error.
func (f *File) Records() iter.Seq2[Record, error] {
	return f.records(f.Header.Size, f.Size)
}

// RecordsFrom yields the records from offset on, which must be that of a record or a sync. It decodes no further
// than it is asked to, so it suits a look-up.
func (f *File) RecordsFrom(offset int64) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		if offset < f.Header.Size || offset > f.Size {
			yield(Record{}, fmt.Errorf("%s: offset %d is outside the body", f.Name, offset))
			return
		}
		w := f.section(offset, f.Size).window(headerReadSize)
		err := w.eachBlock(true, func(b *Block, _ bool) bool { return b.each(yield) })
		if err != nil {
			yield(Record{}, err)
		}
	}
}

// Split yields the records that MapReduce gives to the split of the bytes from start up to end: those whose preceding
// sync starts in that range. The records before the first sync belong to the split that starts at 0. Splits that tile
// a file yield each record once.
func (f *File) Split(start, end int64) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		bounds := []int64{f.Header.Size, f.Header.Size}
		for i, offset := range []int64{start, end} {
			if offset > 0 {
				var err error
				if bounds[i], err = f.NextSync(offset); err != nil {
					yield(Record{}, err)
					return
				}
			}
		}
		f.records(bounds[0], max(bounds[0], bounds[1]))(yield)
	}
}

// Sample passes the file's blocks to visit, one by one, until visit returns false. It leaves values of more than 8 MiB
// unread, and tells visit whether a block has its values. It goes on after damage, and returns the first that it met.
func (f *File) Sample(visit func(b *Block, hasValues bool) bool) (damage error) {
	note := func(loss Loss) { damage = cmp.Or[error](damage, &loss.DamageError) }
	for rest := f.body(); ; {
		err := rest.window(headerReadSize).eachBlock(false, visit)
		if err == nil {
			return damage
		}
		if err := rest.passOver(err, note); err != nil {
			return err
		}
	}
}

func (f *File) records(start, end int64) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		keep := func(b *Block) (*Block, error) { return b, nil }
		scanner[*Block]{work: keep}.scan([]section{f.section(start, end)}, func(b *Block, err error) bool {
			if err != nil {
				return yield(Record{}, err)
			}
			return b.each(yield)
		})
	}
}

// eachBlock decodes the window's blocks on the calling goroutine.
func (w *window) eachBlock(wantLarge bool, visit func(b *Block, hasValues bool) bool) error {
	defer w.close()
	for f := w.nextFrame(); f != nil; f = w.nextFrame() {
		wantValues := wantLarge || f.large == 0
		block, err := f.decode(wantValues)
		more := visit(block, wantValues)
		block.Release()
		if !more {
			return nil
		}
		if err != nil {
			return err
		}
	}
	return w.err
}

func (b *Block) each(yield func(Record, error) bool) bool {
	for i := range b.Len() {
		if !yield(b.Record(i), nil) {
			return false
		}
	}
	return true
}
