package pack

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"

	"seqfs/internal/parallel"
	"seqfs/internal/storage"
)

// Dir lists a local directory tree, and returns its regular files and their total size. Each directory gives its
// files in byte order of their names, and then its subdirectories in the same order.
//
// Outputs names the files that the caller is about to replace. They are left out, as are unfinished outputs.
func Dir(root string, outputs []string, skip SkipFunc) (input Input, size int64, err error) {
	w := walker{root: root, skip: skip}
	for _, output := range outputs {
		if info, err := os.Lstat(output); err == nil {
			w.outputs = append(w.outputs, info)
		}
	}
	if err := w.walk(""); err != nil {
		return nil, 0, err
	}
	return func(yield func(File, error) bool) {
		for _, name := range w.paths {
			if !w.yieldFile(name, yield) {
				return
			}
		}
	}, w.size, nil
}

type walker struct {
	root    string
	outputs []fs.FileInfo
	skip    SkipFunc

	paths []string
	size  int64
}

func (w *walker) locate(name string) string { return w.root + "/" + name }

func (w *walker) walk(dir string) error {
	infos, err := readDir(w.locate(dir))
	if err != nil {
		return err
	}
	if len(infos) == 0 && dir != "" {
		w.skip(dir, emptyDirectory)
	}
	var subdirs []string
	for _, info := range infos {
		switch name := path.Join(dir, info.Name()); {
		case info.IsDir():
			subdirs = append(subdirs, name)
		case !info.Mode().IsRegular():
			w.skip(name, describeType(info.Mode()))
		case w.isOutput(info):
			w.skip(name, "the output itself")
		default:
			w.paths = append(w.paths, name)
			w.size += info.Size()
		}
	}
	for _, subdir := range subdirs {
		if err := w.walk(subdir); err != nil {
			return err
		}
	}
	return nil
}

// readDir describes the entries of dir in order of name, on all cores: nothing else can start until the walk ends.
func readDir(dir string) ([]fs.FileInfo, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return storage.IsDraft(entry.Name()) })
	batches, err := parallel.Collect(parallel.Cores(), slices.Collect(slices.Chunk(entries, 128)),
		func(entries []fs.DirEntry) (infos []fs.FileInfo, err error) {
			infos = make([]fs.FileInfo, len(entries))
			for i := 0; i < len(entries) && err == nil; i++ {
				infos[i], err = entries[i].Info()
			}
			return infos, err
		})
	return slices.Concat(batches...), err
}

// isOutput also compares names, because a hard link to the old output outlives it and is a file like any other.
func (w *walker) isOutput(info fs.FileInfo) bool {
	return slices.ContainsFunc(w.outputs, func(output fs.FileInfo) bool {
		return output.Name() == info.Name() && os.SameFile(output, info)
	})
}

func (w *walker) yieldFile(name string, yield func(File, error) bool) bool {
	// The name may have become a link or a pipe since the walk.
	file, err := os.OpenFile(w.locate(name), os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		yield(File{}, err)
		return false
	}
	defer file.Close()
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = fmt.Errorf("%q: %w", name, storage.ErrChanged)
	}
	if err != nil {
		yield(File{}, err)
		return false
	}
	return yield(File{Path: name, Size: info.Size(), Content: file}, nil)
}
