package merge

import (
	"errors"
	"fmt"
	"hash/maphash"
	"maps"
	"math/bits"

	"seqfs/internal/output"
	"seqfs/seqfile"
	"seqfs/seqfile/mapfile"
)

var errDiffers = errors.New("the output does not hold what was written, and is dropped")

var seed = maphash.MakeSeed()

// A digest stands for a series of records.
type digest struct {
	unordered
	chain uint64
}

// unordered is the share of a digest that no sorting changes.
type unordered struct {
	count int64
	sum   uint64
}

func (d *digest) add(key, value []byte) {
	const odd = 0x9e3779b97f4a7c15
	record := bits.RotateLeft64(maphash.Bytes(seed, key)*odd, 32)*odd + maphash.Bytes(seed, value)
	record = (record ^ record>>32) * odd // or else swapping two values would keep the sum
	d.count, d.sum, d.chain = d.count+1, d.sum+record, bits.RotateLeft64(d.chain, 27)*odd+record
}

// tap adds records on their way.
func (d *digest) tap(records output.Records) output.Records {
	return func(emit func(key, value []byte) error) error {
		return records(func(key, value []byte) error {
			d.add(key, value)
			return emit(key, value)
		})
	}
}

// readBack decodes a closed archive, and compares it with what went in.
func (a *archive) readBack() error {
	files := make([]*seqfile.File, len(a.files))
	for i, draft := range a.files {
		stored, size, err := draft.Reread()
		if err != nil {
			return fmt.Errorf("reading %s back: %w", a.name, err)
		}
		defer stored.Close()
		if files[i], err = seqfile.NewFile(a.name, stored, size); err != nil {
			return a.differs(err)
		}
	}
	return a.differs(a.compare(files[0], files[1:]))
}

// differs does not wrap its cause: damage in a draft is a failure of the merge, and no damage to the user's data.
func (a *archive) differs(cause error) error {
	if cause == nil || errors.As(cause, new(*seqfile.ReadError)) {
		return cause
	}
	return fmt.Errorf("%s: %w: %s", a.name, errDiffers, cause.Error())
}

func (a *archive) compare(data *seqfile.File, index []*seqfile.File) (err error) {
	got, want := data.Header, a.header
	if got.KeyClass != want.KeyClass || got.ValueClass != want.ValueClass || !maps.Equal(got.Metadata, want.Metadata) {
		return errors.New("its header differs")
	}
	var order *mapfile.Checker
	if len(index) > 0 {
		order = mapfile.NewChecker(data, index[0])
		defer func() { err = errors.Join(err, order.Close()) }()
	}
	var found digest
	for block, err := range blocksOf([]*seqfile.File{data}, seqfile.ScanOptions{}) {
		if err != nil {
			return err
		}
		for i := range block.Len() {
			found.add(block.Key(i), block.Value(i))
		}
		if order != nil {
			order.Add(block)
		}
	}
	if found != a.appended {
		return fmt.Errorf("its %d records differ from the %d that went in", found.count, a.appended.count)
	}
	return nil
}
