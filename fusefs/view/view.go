// Package view shows an index as a tree of files, by-key included. It knows nothing of FUSE: the mount, the commands
// and [View.FS] all read through it.
//
// A view keeps nothing per file. An [ID] is computed from the index:
//
//	bits 63-32  the key, or 0 in the main tree
//	bits 31-0   the node plus one
//
// So by-key/K is the root seen through key K, and the same source always gives the same IDs.
package view

import (
	"io/fs"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"seqfs/index"
)

// An ID names a file or directory.
type ID uint64

// The IDs that every view has.
const (
	Root  ID = 1
	ByKey ID = math.MaxUint32
)

func idOf(key index.Key, node index.Node) ID { return ID(key)<<32 | ID(node+1) }

func (id ID) key() index.Key { return index.Key(id >> 32) }

func (id ID) node() index.Node { return index.Node(id) - 1 }

// DefaultCacheSize is the budget of a view whose Options name none.
const DefaultCacheSize = 256 << 20

// Options adjusts a view. The zero value is the default.
type Options struct {
	CacheSize int  // bytes of decoded blocks, those being decoded included
	ListKeys  bool // list the entries of by-key
}

// A View is a read-only tree. It is safe for concurrent use.
type View struct {
	Index *index.Index

	listKeys  bool
	listByKey bool
	cache     *cache
}

// New returns the view of an index, which must stay open until the view is closed.
func New(x *index.Index, options Options) *View {
	if options.CacheSize == 0 {
		options.CacheSize = DefaultCacheSize
	}
	return &View{
		Index:     x,
		listKeys:  options.ListKeys,
		listByKey: options.ListKeys || !x.KeysArePaths(),
		cache:     newCache(x, options.CacheSize),
	}
}

// Close stops reading ahead and frees the cache. No read may be in progress.
func (v *View) Close() { v.cache.close() }

// Attr describes a file or directory.
type Attr struct {
	ID      ID
	IsDir   bool
	Size    int64
	ModTime time.Time
}

// Mode returns the type and permissions.
func (a Attr) Mode() fs.FileMode {
	if a.IsDir {
		return fs.ModeDir | 0o555
	}
	return 0o444
}

// InMainTree reports whether id is that of a file or directory outside by-key. Those have consecutive IDs, in storage
// order.
func (v *View) InMainTree(id ID) bool { return id >= Root && id <= ID(v.Index.Nodes()) }

// Stat describes an ID that the view gave out.
func (v *View) Stat(id ID) Attr {
	if id == ByKey {
		return Attr{ID: id, IsDir: true, ModTime: v.Index.ModTime(index.Root)}
	}
	attr := Attr{ID: id, IsDir: v.Index.IsDir(id.node()), ModTime: v.Index.ModTime(id.node())}
	if !attr.IsDir {
		_, attr.Size = extentOf(v.Index.Spans(id.key()), id.node())
	}
	return attr
}

// extentOf returns where a file lies among all the bytes of a list.
func extentOf(list index.List, file index.Node) (start, size int64) {
	c := list.SeekNode(file)
	start = c.Before
	if c.Valid() && c.Node == file {
		if c.Next(); c.Valid() && c.Node == file { // most files have one span, and need no second search
			c = list.SeekNode(file + 1)
		}
	}
	return start, c.Before - start
}

// Parent returns the directory that holds id. The root is its own parent.
func (v *View) Parent(id ID) ID {
	switch {
	case id == ByKey:
		return Root
	case id != Root && id.node() == index.Root:
		return ByKey
	}
	return idOf(id.key(), v.Index.Parent(id.node()))
}

// Lookup finds a name in a directory.
func (v *View) Lookup(dir ID, name string) (ID, bool) {
	if dir == Root && name == index.ByKey {
		return ByKey, true
	}
	if dir == ByKey {
		key, found := v.Index.FindKey([]byte(name))
		return idOf(key, index.Root), found
	}
	node, found := v.Index.Lookup(dir.node(), []byte(name))
	if found && dir.key() != index.AllKeys {
		first := v.Index.Spans(dir.key()).SeekNode(node)
		found = first.Valid() && first.Node < v.Index.End(node)
	}
	return idOf(dir.key(), node), found
}

// Resolve finds a slash-separated path below a directory.
func (v *View) Resolve(dir ID, path string) (id ID, found bool) {
	id = dir
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || name == "." {
			continue
		}
		if id, found = v.Lookup(id, name); !found {
			return 0, false
		}
	}
	return id, true
}

// A Position is a place in a directory's listing. The start is 0.
type Position uint64

// An Entry is one name in a directory.
type Entry struct {
	ID    ID
	Name  string
	IsDir bool
	Next  Position // where to resume after this entry
}

// List yields a directory's entries from a position on, in storage order.
func (v *View) List(dir ID, from Position) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		if from > math.MaxUint32 {
			return
		}
		if dir == ByKey {
			v.listKeyEntries(from, yield)
			return
		}
		// A position is the first node that is still to be listed.
		end := v.Index.End(dir.node())
		next := max(index.Node(from), dir.node()+1)
		for child := v.childAt(dir, next); child < end; child = v.childAt(dir, next) {
			next = max(next+1, v.Index.End(child))
			if !yield(Entry{idOf(dir.key(), child), string(v.Index.Name(child)), v.Index.IsDir(child), Position(next)}) {
				return
			}
		}
		if dir == Root && v.listByKey && next <= end {
			yield(Entry{ByKey, index.ByKey, true, Position(end) + 1})
		}
	}
}

// childAt returns the child of dir that holds the first of dir's nodes from node on, or else the end of dir.
func (v *View) childAt(dir ID, node index.Node) index.Node {
	end := v.Index.End(dir.node())
	if dir.key() != index.AllKeys {
		first := v.Index.Spans(dir.key()).SeekNode(node)
		if node = first.Node; !first.Valid() {
			return end
		}
	}
	if node >= end {
		return end
	}
	for v.Index.Parent(node) > dir.node() {
		node = v.Index.Parent(node)
	}
	return node
}

func (v *View) listKeyEntries(from Position, yield func(Entry) bool) {
	if !v.listKeys {
		return
	}
	for entry := range v.Index.KeysFrom(index.Key(from)) {
		if !yield(Entry{idOf(entry.Key, index.Root), string(entry.Name()), true, Position(entry.Key) + 1}) {
			return
		}
	}
}

// Walk yields every file at or below id, with its path as it was packed. It does not descend into by-key.
func (v *View) Walk(id ID) iter.Seq2[string, ID] {
	return func(yield func(string, ID) bool) {
		if id == ByKey {
			return
		}
		path := v.path(id.node(), v.Index.PackedName)
		if id.key() != index.AllKeys {
			key := string(v.Index.Entry(id.key()).Name())
			path = strings.TrimSuffix(index.ByKey+"/"+key+"/"+path, "/")
		}
		v.walk(id, path, yield)
	}
}

func (v *View) walk(id ID, path string, yield func(string, ID) bool) bool {
	if !v.Index.IsDir(id.node()) {
		return yield(path, id)
	}
	if path != "" {
		path += "/"
	}
	for entry := range v.List(id, 0) {
		if entry.ID != ByKey && !v.walk(entry.ID, path+v.Index.PackedName(entry.ID.node()), yield) {
			return false
		}
	}
	return true
}

// Path returns the path of a file or directory in the main tree, or for one below by-key/K, its path below that.
func (v *View) Path(id ID) string {
	return v.path(id.node(), func(n index.Node) string { return string(v.Index.Name(n)) })
}

func (v *View) path(node index.Node, name func(index.Node) string) string {
	if parent := v.Index.Parent(node); parent != index.Root {
		return v.path(parent, name) + "/" + name(node)
	}
	return name(node)
}

// Outermost returns ids in storage order, without those that lie at or below another.
func (v *View) Outermost(ids []ID) []ID {
	var end ID
	return slices.DeleteFunc(slices.Sorted(slices.Values(ids)), func(id ID) bool {
		if id < end || id == ByKey {
			return true
		}
		end = idOf(id.key(), v.Index.End(id.node()))
		return false
	})
}
