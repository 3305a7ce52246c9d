// Package source finds the SequenceFiles in what a user names: one file, a MapFile, or a directory tree of either.
//
// It looks at one directory at a time. [Source.List] describes a directory as plain values that nothing changes
// afterwards, and [Source.Open] turns such a description into records, for as long as the file still has the bytes
// that it had then. A Source is safe for concurrent use.
package source

import (
	"path"
	"slices"
	"strings"
	"sync"

	"seqfs/internal/storage"
	"seqfs/internal/storage/locate"
	"seqfs/seqfile/writable"
)

// Options chooses among a source's files, and says how they are read.
type Options struct {
	// Include keeps only the parts of which the name, the path or a directory above matches one of these patterns.
	Include []string
	// Exclude drops such parts, whatever Include says.
	Exclude []string
	// Unfinished takes X.tmp, _X.tmp, .X.tmp and X._COPYING_ as parts, and lets any sidecar lag behind its part.
	Unfinished bool
	// Salvage takes a header that parses although it fails its checksum, and makes Readable and Scan go on after damage.
	Salvage bool
	// IgnoreCRC passes over .crc sidecars.
	IgnoreCRC bool
	// Values may hold schemas, which overrule the classes in a header: see [seqfile.File.YieldTo].
	Values writable.Options
	// Store is for the store that a URL names.
	Store locate.Options
	// Notice, if set, is told once of each thing that a user should hear of although it stops nothing, such as a stale
	// sidecar. It is called from any goroutine.
	Notice func(error)
}

// A Source is a tree of parts. It keeps few of them open at a time, however many there are.
type Source struct {
	store   storage.Store
	top     storage.Entry // what the user named
	options Options
	filter  *filter
	files   *filePool

	noticed       sync.Map // of names
	staleSidecars sync.Map // of pairs of a file and its sidecar
}

// Open returns the source that a path or URL names. It lists nothing.
func Open(url string, options Options) (*Source, error) {
	store, root, err := locate.Store(url, options.Store)
	if err != nil {
		return nil, err
	}
	return New(store, root, options)
}

// New returns the source at root in a store. It lists nothing.
func New(store storage.Store, root string, options Options) (*Source, error) {
	filter, err := newFilter(options.Include, options.Exclude)
	if err != nil {
		return nil, err
	}
	top, err := store.Stat(root)
	if err != nil {
		return nil, err
	}
	if store == storage.Local && !slices.Contains(strings.Split(root, "/"), "..") { // ".." may follow a link
		top.Path = path.Clean(root)
	}
	return &Source{store: store, top: top, options: options, filter: filter, files: newFilePool(store)}, nil
}

// URL returns the source's absolute name, the same on every host that reaches it.
func (s *Source) URL() string { return s.store.URL(s.top.Path) }

// RootPath returns the source's path in its store.
func (s *Source) RootPath() string { return s.top.Path }

// Name returns the source's name for messages.
func (s *Source) Name() string { return s.nameOfFile(s.top.Path) }

// Options returns the options that the source was opened with.
func (s *Source) Options() Options { return s.options }

// Store returns the store that holds the source.
func (s *Source) Store() storage.Store { return s.store }

// IsLocal reports whether the source is on this host's file system.
func (s *Source) IsLocal() bool { return s.store == storage.Local }

// IsDir reports whether the source is a directory. If it is one file, no error makes that a Skip.
func (s *Source) IsDir() bool { return s.top.IsDir }

// IsMarker reports whether the source is an empty file such as _SUCCESS, which out/* takes in with the parts.
func (s *Source) IsMarker() bool {
	return !s.IsDir() && s.top.Size == 0 && strings.HasPrefix(path.Base(s.top.Path), "_")
}

// Close closes the files that are open.
func (s *Source) Close() { s.files.close() }

// Root returns the top directory. If the source is one file or one MapFile, it holds just that part.
func (s *Source) Root() Dir { return Dir{Path: ".", ModTime: s.top.ModTime} }

// UnusedIncludes returns the patterns of Include that have matched nothing in any listing so far.
func (s *Source) UnusedIncludes() []string { return s.filter.unused() }

// NameOf returns a part's name for messages.
func (s *Source) NameOf(d Dir, p Part) string { return s.nameOfFile(s.PathOf(d, p)) }

// PathOf returns the path, in the store, of the file with a part's records.
func (s *Source) PathOf(d Dir, p Part) string { return join(s.pathOfDir(d), p.File) }

func (s *Source) nameOfFile(file string) string {
	if s.IsLocal() {
		return file // as short as the user typed it
	}
	return s.store.URL(file)
}

func (s *Source) pathOfDir(d Dir) string {
	switch {
	case d.stored != "":
		return d.stored
	case !s.IsDir():
		return sibling(s.top.Path, "")
	case d.Path == ".":
		return s.top.Path
	}
	return join(s.top.Path, d.Path)
}

func (s *Source) notice(name string, err error) {
	if _, told := s.noticed.LoadOrStore(name, nil); !told && s.options.Notice != nil {
		s.options.Notice(err)
	}
}

// join is path.Join without its cleaning: "link/.." is not ".", and on S3 "a//b" is not "a/b".
func join(dir, name string) string {
	if dir == "" || dir == "." {
		return name
	}
	return strings.TrimSuffix(dir, "/") + "/" + name
}

// sibling replaces the last name in a path.
func sibling(file, name string) string {
	dir, _ := path.Split(file)
	return dir + name
}
