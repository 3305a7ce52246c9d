// Package index keeps what is known of each directory of a source, and brings that up to date at the cost of what has
// changed.
//
// [Dir.Current] is the one mechanism: it lists a directory if its listing is stale, scans the parts that are new, and
// returns a [Snapshot], which never changes. An eager mount calls it for every directory at the start, a lazy one when
// something looks, and a following one again after each interval.
//
// # Files
//
// A directory has a folder, in the cache and in a store alike. The folders nest as the directories do, under digests
// of their names. In each are a few segments (see package segment), which say what the blocks hold, and one manifest,
// which says what parts the blocks are of and holds the tree (see package tree). A change adds a segment for the new
// blocks and replaces the manifest; now and then small segments are merged.
//
//	manifest   magic | u64 ID | a blob (see package blob) of: parts | partEnds | headers | blocks | owners | tree | head
//
//	parts      for each, in order of name: what was listed, and which blocks of which segments it has; see [part.fields]
//	partEnds   for each: u64 its end in parts
//	headers    the distinct headers of the parts, less their markers
//	blocks     for each, in the order of the parts: u64 offset | u32 size | u32 checksum | u32 page size | u32 part
//	           | u64 its part's lineage | u32 its first file in the tree's files
//	owners     for each block of each segment: u32 its place in blocks, or all ones if no part has it any more
//	head       a digest of the listing, the groups, the segments and the totals; see [head.fields]
//
// An index is only a cache. Whatever is missing, damaged or of another version is made again.
package index

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"seqfs/index/blob"
	"seqfs/index/layout"
	"seqfs/index/source"
	"seqfs/index/tree"
	"seqfs/seqfile"
)

// version is part of every index's identity. Raise it with any change to a format, or to the tree that a source gives.
const version = 4

// ErrInvalid means that an index is damaged. See [Dir.Distrust].
var ErrInvalid = blob.ErrInvalid

// Options says how to index a source. The zero value is the default.
type Options struct {
	Layout layout.Options
	// StripPrefix, if set, is dropped from stored paths in place of the prefix that they share.
	StripPrefix *string
	// SkipUnknownCodecs passes over the parts that cannot be decoded, as salvaging and following do.
	SkipUnknownCodecs bool
	// Follow is how old a listing may be. With zero, each directory is listed once. While following, damage ends the
	// part that has it, and fails nothing else.
	Follow time.Duration

	// File keeps the whole index in one file, in place of the user's cache.
	File string
	// Store is the URL of a shared directory of indexes.
	Store string
	// Publishing says that the store is expected to lack things, so that this is no news.
	Publishing bool

	// Notice, if set, is told what a user should hear of although it stops nothing. It is called from any goroutine.
	Notice func(error)
}

// An Index is that of one source. It is safe for concurrent use.
type Index struct {
	Source *source.Source
	Rules  *layout.Rules

	options Options
	root    *Dir
	shelf   shelf
	store   *store // nil if there is none
	files   openFiles
	gate    *scanGate
	running sync.WaitGroup
	life    context.Context // ends at Close
	end     context.CancelFunc

	counters struct{ scans, dirs, listed, bytes, done, read, errors atomic.Int64 }
	lastErr  atomic.Pointer[error]

	peekedTop atomic.Pointer[tree.Info]
}

// Open returns the index of a source, which must stay open until the index is closed. It lists and scans nothing.
func Open(src *source.Source, options Options) (_ *Index, err error) {
	x := &Index{Source: src, options: options}
	if x.Rules, err = layout.Compile(options.Layout); err != nil {
		return nil, err
	}
	x.root = x.newDir(nil, "", src.Root())
	if options.File != "" {
		x.shelf, err = openPortable(x)
	} else {
		x.shelf = openCache(x)
	}
	if err == nil && options.Store != "" {
		x.store, err = openStore(x)
	}
	if err != nil {
		return nil, err
	}
	x.gate = newScanGate(x.width())
	x.life, x.end = context.WithCancel(context.Background())
	return x, nil
}

// flags spells out all that shapes a segment.
func (x *Index) flags() []string {
	flags := append(x.Rules.Flags(), "format "+strconv.Itoa(version))
	if x.salvages() {
		flags = append(flags, "--salvage")
	}
	if x.Source.Options().IgnoreCRC {
		flags = append(flags, "--ignore-crc")
	}
	return flags
}

func (x *Index) describePrefix() string {
	if x.options.StripPrefix == nil {
		return ""
	}
	return strconv.Quote(*x.options.StripPrefix)
}

// Root returns the source's top directory.
func (x *Index) Root() *Dir { return x.root }

// Follows reports whether listings grow stale.
func (x *Index) Follows() bool { return x.options.Follow > 0 }

func (x *Index) salvages() bool { return x.Source.Options().Salvage }

// goesOnAfterDamage reports whether damage costs only the part that has it.
func (x *Index) goesOnAfterDamage() bool { return x.salvages() || x.Follows() }

// StoreURL returns the name of the store that Options give.
func (x *Index) StoreURL() string { return x.store.files.URL(x.store.top) }

// Location returns the file or directory that keeps the index, and why it could not if that is so.
func (x *Index) Location() (path string, failure error) { return x.shelf.location() }

// Save writes the file that Options name, if there is one and the index has changed.
func (x *Index) Save() error { return x.shelf.save() }

// Close ends the scans in progress, and saves the index.
func (x *Index) Close() error {
	x.end()
	x.running.Wait()
	return x.Save()
}

func (x *Index) notice(err error) {
	if x.options.Notice != nil {
		x.options.Notice(err)
	}
}

// fail reports a failure that no caller gets.
func (x *Index) fail(err error) {
	x.CountError(err)
	x.notice(err)
}

// CountError adds a failure to the Activity.
func (x *Index) CountError(err error) {
	x.counters.errors.Add(1)
	x.lastErr.Store(&err)
}

// Activity says what an index has done so far.
type Activity struct {
	Scans int64 // in progress
	// Scanned is the stored bytes that scans have passed, and ToScan a guess at their total from what has been listed.
	Scanned, ToScan int64
	BytesRead       int64 // of blocks, by scans and by reads
	Errors          int64
	LastError       error
}

// Activity returns the index's counters.
func (x *Index) Activity() Activity {
	c := &x.counters
	a := Activity{Scans: c.scans.Load(), Scanned: c.done.Load(), Errors: c.errors.Load()}
	a.ToScan = int64(float64(c.bytes.Load()) * float64(c.dirs.Load()) / float64(max(c.listed.Load(), 1)))
	a.BytesRead = a.Scanned + c.read.Load()
	if err := x.lastErr.Load(); err != nil {
		a.LastError = *err
	}
	return a
}

// NoPartsError explains a source in which a scan of every directory found nothing to show.
func (x *Index) NoPartsError(s *Summary) error {
	name, include := x.Source.Name(), x.Source.Options().Include
	skipped, losses, err := s.Problems()
	switch {
	case err != nil:
		return err
	case len(losses) > 0:
		return fmt.Errorf("nothing can be salvaged from %w: %s", seqfile.ErrDamaged, losses[0].Error())
	case len(skipped) > 0:
		return fmt.Errorf("%s: no SequenceFile found; %d skipped, such as %s: %s",
			name, len(skipped), skipped[0].Name, skipped[0].Why())
	case len(include) > 0:
		return fmt.Errorf("%s: no SequenceFile matches %s", name, strings.Join(include, " or "))
	}
	return fmt.Errorf("%s: no SequenceFile found", name)
}
