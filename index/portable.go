package index

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"seqfs/index/blob"
	"seqfs/index/segment"
	"seqfs/internal/output"
	"seqfs/internal/storage"
)

// A portable is a shelf in one file of the user's, which can be copied to other hosts:
//
//	magic | u64 ID | the files, end to end | a blob of: the flags, and each file's path and size | u64 its size | magic
//
// It is read from a private copy, since cp or scp may overwrite it in place while a mount uses it.
type portable struct {
	index *Index
	path  string
	spool blob.Spool // holds new files until they are saved

	mu      sync.Mutex
	top     portableFolder
	changed bool
	scanned bool // it has a new segment, and not just new inode numbers
}

type portableFolder struct {
	files map[string]*io.SectionReader // by name
	below map[string]*portableFolder   // by path, which ends in a slash
}

// find returns the folder at a path that is empty or ends in a slash, and adds it if need be.
func (f *portableFolder) find(folder string) *portableFolder {
	for i := range len(folder) {
		if folder[i] != '/' {
			continue
		}
		if f.below == nil {
			f.below = map[string]*portableFolder{}
		}
		if f.below[folder[:i+1]] == nil {
			f.below[folder[:i+1]] = new(portableFolder)
		}
		f = f.below[folder[:i+1]]
	}
	return f
}

func (f *portableFolder) add(name string, stored *io.SectionReader) {
	folder, file := path.Split(name)
	f = f.find(folder)
	if f.files == nil {
		f.files = map[string]*io.SectionReader{}
	}
	f.files[file] = stored
}

// collect adds the files at and below the folder to all, by their paths.
func (f *portableFolder) collect(folder string, all map[string]*io.SectionReader) {
	for name, stored := range f.files {
		all[folder+name] = stored
	}
	for below, child := range f.below {
		child.collect(below, all)
	}
}

type contents struct {
	flags []string
	files []contentsEntry
}

type contentsEntry struct {
	name string
	size int64
}

func (c *contents) fields(f *blob.Fields) {
	blob.Strings(f, &c.flags)
	blob.List(f, &c.files, func(e *contentsEntry, f *blob.Fields) {
		blob.String(f, &e.name)
		blob.Number(f, &e.size)
	})
}

func openPortable(x *Index) (*portable, error) {
	name, err := filepath.Abs(x.options.File) // a server leaves its working directory
	if err != nil {
		return nil, err
	}
	p := &portable{index: x, path: name}
	f, err := os.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(filepath.Dir(name)); err != nil {
			return nil, err
		}
		return p, p.checkPlace()
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	if !isIndex(f) {
		return nil, fmt.Errorf("%s is not a seqfs index, so it will not be replaced: remove it or name another file",
			x.options.File)
	}
	private, err := blob.Temp(func(dst io.Writer) error { _, err := io.Copy(dst, f); return err })
	if err != nil {
		return nil, err
	}
	p.top, _ = p.load(private) // one that is damaged, or of another version or other flags, counts as empty
	return p, nil
}

// isIndex keeps a mistyped path from costing the user a file. Even a damaged index keeps one of its magics.
func isIndex(f *os.File) bool {
	info, err := f.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return false
	}
	end := make([]byte, min(info.Size(), int64(len(magic))))
	return slices.ContainsFunc([]int64{0, info.Size() - int64(len(end))}, func(offset int64) bool {
		_, err := f.ReadAt(end, offset)
		return err == nil && bytes.HasPrefix([]byte(magic), end)
	})
}

func (p *portable) checkPlace() error {
	return output.CheckIndex(p.index.place(), output.Local(p.path))
}

func (x *Index) place() output.Place {
	return output.Place{Store: x.Source.Store(), Path: x.Source.RootPath()}
}

func (p *portable) load(stored *io.SectionReader) (_ portableFolder, err error) {
	defer blob.Catch(&err)
	id, rest, err := openPrefixed(stored)
	if err != nil {
		return portableFolder{}, err
	}
	var trailer [prefixSize]byte
	end := rest.Size() - int64(len(trailer))
	_, _ = rest.ReadAt(trailer[:], end)
	size := int64(le.Uint64(trailer[:]))
	blob.Check(string(trailer[8:]) == magic && size >= 0 && size <= end)
	var c contents
	blob.ReadFields(blob.Open(id, io.NewSectionReader(rest, end-size, size)).Whole().Reader(0), c.fields)
	blob.Check(slices.Equal(c.flags, p.index.flags()))
	var top portableFolder
	offset := int64(0)
	for _, file := range c.files {
		blob.Check(file.size >= 0 && file.size <= end-offset)
		top.add(file.name, io.NewSectionReader(rest, offset, file.size))
		offset += file.size
	}
	return top, nil
}

func (p *portable) location() (string, error) { return p.index.options.File, nil }

func (p *portable) open(name string) (*io.SectionReader, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	folder, file := path.Split(name)
	if stored := p.top.find(folder).files[file]; stored != nil {
		return stored, nil
	}
	return nil, fs.ErrNotExist
}

func (p *portable) keep(name string, write func(io.Writer) error) (*io.SectionReader, error) {
	stored, err := p.spool.Keep(write)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.top.add(name, stored)
	p.changed = true
	p.scanned = p.scanned || strings.HasSuffix(name, segmentSuffix)
	return stored, nil
}

func (p *portable) sweep(d *Dir, current *Snapshot, _ []*segment.Segment) {
	children := folderSet(d.lastListing().children)
	p.mu.Lock()
	defer p.mu.Unlock()
	f := p.top.find(d.folder)
	count := len(f.files) + len(f.below)
	maps.DeleteFunc(f.files, func(name string, _ *io.SectionReader) bool { return !current.uses(name) })
	maps.DeleteFunc(f.below, func(folder string, _ *portableFolder) bool { return !children[folder] })
	p.changed = p.changed || len(f.files)+len(f.below) < count
}

func (p *portable) save() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.changed {
		return nil
	}
	p.changed = false
	err := p.write()
	if err == nil {
		return nil
	}
	err = fmt.Errorf("storing the index: %w", err)
	if !p.scanned { // it still serves
		p.index.notice(err)
		return nil
	}
	return err
}

func (p *portable) write() error {
	if err := p.checkPlace(); err != nil {
		return err
	}
	out, err := storage.Local.Create(p.path, storage.CreateOptions{Replace: true, Withhold: 0o077, Cache: true})
	if err != nil {
		return err
	}
	defer out.Discard()
	id, c, buffered := blob.NewID(), contents{flags: p.index.flags()}, bufio.NewWriterSize(out, 64<<10)
	_ = writePrefix(buffered, id) // an error sticks
	files := map[string]*io.SectionReader{}
	p.top.collect("", files)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		size, err := io.Copy(buffered, io.NewSectionReader(files[name], 0, files[name].Size()))
		if err != nil {
			return err
		}
		c.files = append(c.files, contentsEntry{name, size})
	}
	table := blob.NewWriter(id, buffered)
	table.Add(blob.AppendFields(nil, c.fields))
	size, _ := table.Close()
	_, _ = buffered.Write(append(le.AppendUint64(nil, uint64(size)), magic...))
	if err := buffered.Flush(); err != nil {
		return err
	}
	return out.Commit()
}
