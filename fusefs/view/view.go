// Package view shows a source as one tree of files, with its filters and timelines. It knows nothing of FUSE: the
// mount, the commands and Go programs all read through it. [Open] is the way in, and a [View] is an [io/fs.FS].
//
// Besides that it has calls by [ID], as a kernel needs them:
//
//	bits 63-34  the scope: 0 in the main tree, else a filter or a timeline that was looked up
//	bits 33-0   the serial of a file or directory, which is the same in every scope
//
// A directory gets a range of serials when it is first looked into, so nothing is kept for each file unless the
// directory changes. An ID is never given other bytes: its file can only grow at its end, or be gone.
package view

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"sync/atomic"
	"time"

	"seqfs/index"
	"seqfs/index/source"
	"seqfs/index/tree"
)

// An ID names a file or directory for the life of a view.
type ID uint64

// Root is the top directory.
const Root ID = 1

const serialBits = 34

type serial uint64

func (id ID) serial() serial { return serial(id & (1<<serialBits - 1)) }

// InMainTree reports whether id is outside every filter. The files of a directory tend to have consecutive IDs there.
func (id ID) InMainTree() bool { return id>>serialBits == 0 }

// ErrStale means that what an ID named is gone, or has changed other than by growing.
var ErrStale = errors.New("the file has been deleted or replaced")

// DefaultCacheSize is the budget of a view whose Options name none.
const DefaultCacheSize = 256 << 20

// Options adjusts a view. The zero value is the default.
type Options struct {
	Source source.Options
	Index  index.Options

	// Lazy scans a directory when something first looks into it. Else Open scans them all.
	Lazy      bool
	CacheSize int  // bytes of decoded blocks, those being decoded included
	ListKeys  bool // list the entries of by-key
}

// A View is a read-only tree. It is safe for concurrent use.
type View struct {
	Index *index.Index

	listKeys bool
	places   places
	scopes   scopes
	lists    listCache
	pages    *cache
	sorting  chan struct{} // holds a token while a timeline is made, which takes much memory
	traits   atomic.Pointer[index.Traits]
}

// Open returns the view of a local path or of a URL. The context bounds only this call.
func Open(ctx context.Context, url string, options Options) (*View, error) {
	options.Source.Unfinished = options.Source.Unfinished || options.Source.Salvage || options.Index.Follow > 0
	options.Source.Values = options.Index.Layout.Values
	src, err := source.Open(url, options.Source)
	if err != nil {
		return nil, err
	}
	return New(ctx, src, options)
}

// New is like Open for a source that is already open, which the view takes over.
func New(ctx context.Context, src *source.Source, options Options) (*View, error) {
	x, err := index.Open(src, options.Index)
	if err != nil {
		src.Close()
		return nil, err
	}
	v := &View{Index: x, listKeys: options.ListKeys, sorting: make(chan struct{}, 1)}
	v.pages = newCache(cmp.Or(options.CacheSize, DefaultCacheSize))
	v.places.of(x.Root())
	switch {
	case !options.Lazy:
		_, err = v.Scan(ctx)
	case !options.Index.Publishing: // a task needs only its own directory
		_, err = x.Root().Children(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, v.Close())
	}
	return v, nil
}

// Scan brings every directory up to date. Unless the view follows its source, it is an error to find no part.
func (v *View) Scan(ctx context.Context) (*index.Summary, error) {
	summary, err := v.Index.Root().Scan(ctx)
	switch {
	case err != nil:
		return nil, err
	case summary.Parts == 0 && !v.Index.Follows():
		return nil, v.Index.NoPartsError(summary)
	}
	return summary, v.Index.Save()
}

// ScanAhead scans the source's directories at and below id side by side, for a caller that will visit them one by one.
// What fails here fails again in its place.
func (v *View) ScanAhead(ctx context.Context, id ID) {
	if sc, p, err := v.locate(id); err == nil && sc == nil && p.serial == id.serial() {
		_, _ = index.Gather(ctx, p.dir, false, func(d *index.Dir) (*index.Snapshot, error) { return d.Current(ctx) })
	}
}

// IDOf returns the ID of one of the source's directories.
func (v *View) IDOf(dir *index.Dir) ID { return ID(v.places.of(dir).serial) }

// Close frees all that the view holds. No call may be in progress.
func (v *View) Close() error {
	v.pages.close()
	defer v.Index.Source.Close()
	return v.Index.Close()
}

// Attr describes a file or directory.
type Attr struct {
	ID      ID
	Mode    fs.FileMode
	Size    int64
	ModTime time.Time
	// Packed is set if the mode and the time are those that pack kept, write and set-id bits included.
	Packed bool
	// Withheld is the permissions that any of the parts lacks which a file is made from. Where the mode is packed, it
	// leaves out those that a part lacks only because something in it did.
	Withheld fs.FileMode
	// Expires is when this may no longer be so. It is zero in a view that does not follow its source.
	Expires time.Time
}

const (
	dirMode  = fs.ModeDir | 0o555
	fileMode = 0o444
)

// A site is what an ID stands for in a snapshot.
type site struct {
	scope *scope
	*numbering
	node    tree.Node
	expires time.Time
}

func (s *site) id(n tree.Node) ID { return s.scope.id(s.serialOf(n)) }

// at calls question with the site of an ID. If that meets a damaged index, it is called again with a new one.
func (v *View) at(ctx context.Context, id ID, question func(*site) error) error {
	sc, p, err := v.locate(id)
	if err != nil {
		return err
	}
	if _, err := p.dir.Children(ctx); err != nil { // so that expires is that of a fresh listing
		return err
	}
	expires := p.dir.Expires()
	return p.dir.Ask(ctx, func(snapshot *index.Snapshot) error {
		n := p.current(snapshot)
		node, found := n.nodeOf(id.serial())
		if !found {
			return ErrStale
		}
		return question(&site{sc, n, node, expires})
	})
}

func (v *View) locate(id ID) (*scope, *place, error) {
	sc, known := v.scopes.find(id)
	p := v.places.find(id.serial())
	if !known || p == nil || p.dir.Gone() {
		return nil, nil, ErrStale
	}
	return sc, p, nil
}

// Stat describes an ID that the view gave out. For one of the source's directories it scans nothing.
func (v *View) Stat(ctx context.Context, id ID) (attr Attr, err error) {
	sc, p, err := v.locate(id)
	switch {
	case err != nil:
		return Attr{}, err
	case sc.isTimeline():
		return v.statTimeline(ctx, sc)
	case id.serial() == p.serial:
		return v.dirAttr(sc, p), nil
	}
	err = v.at(ctx, id, func(s *site) error {
		list, err := v.listOf(s)
		if err == nil {
			attr = s.attr(list, s.node)
		}
		return err
	})
	return attr, err
}

func (v *View) dirAttr(sc *scope, p *place) Attr {
	modTime := cmp.Or(p.dir.ModTime(), time.Unix(0, 0)) // S3 has none
	attr := Attr{ID: sc.id(p.serial), Mode: dirMode, ModTime: modTime, Expires: cmp.Or(p.dir.Parent, p.dir).Expires()}
	if top, found := v.Index.Top(); found && attr.ID == Root {
		attr.Mode, attr.ModTime, attr.Packed, attr.Withheld = top.Mode, top.ModTime, true, top.Withheld
	}
	return attr
}

// attr describes a node other than the root, given the list of the site's scope.
func (s *site) attr(list tree.List, n tree.Node) Attr {
	info := s.Tree.Info(n)
	attr := Attr{
		ID: s.id(n), Mode: info.Mode, Size: info.Size, ModTime: info.ModTime, Packed: info.Packed, Withheld: info.Withheld,
		Expires: s.expires,
	}
	if s.scope != nil && info.Mode.IsRegular() {
		_, attr.Size = extentOf(list, n)
	}
	return attr
}

// extentOf returns where a file lies among all the bytes of a list.
func extentOf(list tree.List, file tree.Node) (start, size int64) {
	start = list.SeekNode(file).Before
	return start, list.SeekNode(file+1).Before - start
}

// Parent returns the directory that holds id. The root is its own parent.
func (v *View) Parent(ctx context.Context, id ID) (parent ID, err error) {
	sc, p, err := v.locate(id)
	switch {
	case err != nil:
		return 0, err
	case sc != nil && sc.anchor == id.serial():
		return sc.parent.id(sc.anchor), nil
	case id == Root:
		return Root, nil
	case id.serial() == p.serial:
		return sc.id(v.places.of(p.dir.Parent).serial), nil
	}
	err = v.at(ctx, id, func(s *site) error {
		parent = s.id(s.Tree.Parent(s.node))
		return nil
	})
	return parent, err
}
