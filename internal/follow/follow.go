// Package follow reads each record of a changing source once.
//
// Each poll lists the source, and reads on in the parts whose listing has changed. A cursor says how far a part has
// been read. It belongs to the part's content and not to its name: a file takes over a cursor if it has the same sync
// marker, which writers draw at random, and still holds the block that was read last. Names and inode numbers only
// suggest which cursor to try.
package follow

import (
	"errors"
	"iter"
	"slices"

	"seqfs/index/source"
	"seqfs/internal/parallel"
	"seqfs/seqfile"
)

// batchSize is how many parts are open at a time.
const batchSize = 256

// Options adjusts a Follower.
type Options struct {
	NewOnly bool        // pass over the records that the first poll finds
	Notice  func(error) // is told once of each thing that holds records back; required
}

// A Follower remembers how far a source has been read. It is for one goroutine.
type Follower struct {
	source  *source.Source
	options Options
	tree    *tree
	ledger  *ledger
	started bool
}

// New returns a Follower that has read nothing. The source should take unfinished parts; under its Salvage, a part
// goes on at the next sync after damage.
func New(src *source.Source, options Options) *Follower {
	return &Follower{source: src, options: options, tree: newTree(src, options.Notice), ledger: newLedger(src)}
}

// Poll is a [seqfile.Scan] of the whole records that have come since the last poll. Trouble with a part or a directory
// goes to Notice, and stops only that. Poll yields an error, and ends, if work fails or if the source is of no use from
// the start.
func Poll[T any](f *Follower, work func(*seqfile.Block) (T, error), discard func(T)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err := poll(f, consumer[T]{work, discard, yield}); err != nil && !errors.Is(err, errStopped) {
			var none T
			yield(none, err)
		}
	}
}

// errStopped means that the caller has left its loop.
var errStopped = errors.New("stopped")

// A consumer is the caller of Poll.
type consumer[T any] struct {
	work    func(*seqfile.Block) (T, error)
	discard func(T)
	yield   func(T, error) bool
}

func poll[T any](f *Follower, to consumer[T]) error {
	isFirst := !f.started
	listed, err := f.tree.list(isFirst)
	if err != nil {
		return err
	}
	f.started = true
	for batch := range slices.Chunk(f.ledger.changes(listed), batchSize) {
		if isFirst && f.options.NewOnly {
			err = f.passOver(batch)
		} else {
			err = read(f, batch, to)
		}
		if err != nil {
			return err
		}
	}
	if isFirst && !f.source.IsDir() {
		if err := f.ledger.refusal(); err != nil {
			return err
		}
	}
	f.ledger.review(f.tree.hides, f.options.Notice)
	return nil
}

// An opening is an entry with its file, or with the reason why there is none.
type opening struct {
	*entry
	file *seqfile.File
	err  error
}

func (f *Follower) open(entries []*entry) ([]opening, error) {
	return parallel.Collect(parallel.Requests, entries, func(e *entry) (opening, error) {
		file, err := f.source.Open(e.dir, e.part)
		return opening{e, file, err}, nil
	})
}

// passOver marks all that the parts hold now as old. Where that ends among the records is found only if one grows.
func (f *Follower) passOver(entries []*entry) error {
	var unsure []*entry
	for _, e := range entries {
		e.cursor, e.isDue = &cursor{oldSize: e.part.Size}, false
		f.ledger.noteVersion(e)
		// An inode number may be reused, and an object's version may change with its name.
		if f.source.IsLocal() || e.part.Unfinished || !f.source.IsDir() {
			unsure = append(unsure, e)
		}
	}
	openings, err := f.open(unsure)
	for _, o := range openings {
		if o.err == nil {
			o.cursor.start(o.file)
		} else if isForeign(o.err) {
			o.conclude(o.err)
		}
	}
	return err
}

func read[T any](f *Follower, entries []*entry, to consumer[T]) error {
	openings, err := f.open(entries)
	if err != nil {
		return err
	}
	var ready []opening
	busy := map[*cursor]bool{}
	for _, o := range openings {
		if o.err == nil {
			o.err = f.ledger.place(o.entry, o.file, f.options.Notice)
		}
		if o.err == nil {
			o.err = o.cursor.passOverOld(o.file)
		}
		switch {
		case o.err != nil:
			o.conclude(o.err)
		case busy[o.cursor]: // one part under two names, in mid-rename: the next poll sees to the second
		case o.file.Size <= max(o.cursor.offset, o.cursor.oldSize):
			o.conclude(nil)
		default:
			ready, busy[o.cursor] = append(ready, o), true
		}
	}

	// One scan keeps all cores busy over small parts. If it fails, a scan of each from its cursor tells which failed.
	trouble, err := scan(ready, nil, to)
	for _, o := range ready {
		if err != nil {
			break
		}
		var own error
		if trouble != nil {
			own, err = scanAlone(f, o, to)
		}
		o.conclude(own)
	}
	return err
}

func scanAlone[T any](f *Follower, o opening, to consumer[T]) (trouble, err error) {
	if !f.source.Options().Salvage {
		return scan([]opening{o}, nil, to)
	}
	var tail error
	trouble, err = scan([]opening{o}, func(loss seqfile.Loss) {
		if loss.End == o.file.Size { // the rest of it, or the next sync, may yet come
			tail = &loss.DamageError
			return
		}
		o.cursor.offset = loss.End
		f.options.Notice(errors.New(loss.String()))
	}, to)
	if trouble == nil {
		trouble = tail
	}
	return trouble, err
}

// scan reads parts on from their cursors, and moves those. Trouble is a part's, and err the consumer's.
func scan[T any](parts []opening, salvage func(seqfile.Loss), to consumer[T]) (trouble, err error) {
	type prepared struct {
		block  *seqfile.Block
		result T
		err    error
	}
	prepare := func(b *seqfile.Block) (prepared, error) {
		result, err := to.work(b)
		return prepared{b, result, err}, nil
	}
	discard := func(p prepared) {
		if p.err == nil && to.discard != nil {
			to.discard(p.result)
		}
	}
	files := make([]*seqfile.File, len(parts))
	cursors := make(map[*seqfile.File]*cursor, len(parts))
	for i, o := range parts {
		files[i] = o.file.From(o.cursor.offset)
		cursors[files[i]] = o.cursor
	}
	for p, trouble := range seqfile.Scan(files, seqfile.ScanOptions{Salvage: salvage}, prepare, discard) {
		if trouble != nil {
			return trouble, nil
		}
		if p.err != nil {
			return nil, p.err
		}
		cursors[p.block.File].advance(p.block.Extent)
		if !to.yield(p.result, nil) {
			return nil, errStopped
		}
	}
	return nil, nil
}
