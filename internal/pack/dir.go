package pack

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"

	"seqfs/internal/output"
	"seqfs/internal/parallel"
	"seqfs/internal/storage"
	"seqfs/seqfile/attrs"
)

// Dir lists a local directory tree. Each directory gives its files in byte order of their names, and then its
// subdirectories in the same order. Drafts, and the outputs of an earlier run of the job, are left out.
func (j *Job) Dir(root string) (*Input, error) {
	w := &walker{Input: new(Input), job: j, root: root, formers: j.formerOutputs()}
	w.files = w.eachFile
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	if err := w.guard.Add(root); err != nil {
		return nil, err
	}
	return w.Input, w.walk("", info)
}

type walker struct {
	*Input
	job     *Job
	root    string
	formers []formerOutput
}

func (w *walker) locate(name string) string { return w.root + "/" + name }

func (w *walker) walk(dir string, info fs.FileInfo) error {
	w.add(dir, info)
	infos, err := readDir(w.locate(dir))
	if err != nil {
		return err
	}
	var subdirs []fs.FileInfo
	for _, info := range infos {
		switch name := path.Join(dir, info.Name()); info.Mode().Type() {
		case fs.ModeDir:
			subdirs = append(subdirs, info)
		case fs.ModeSymlink:
			err = w.addLink(name, info)
		case 0:
			err = w.addFile(name, info)
		default:
			w.job.Skip(name, describeType(info.Mode()))
		}
		if err != nil {
			return err
		}
	}
	for _, subdir := range subdirs {
		if err := w.walk(path.Join(dir, subdir.Name()), subdir); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) add(name string, info fs.FileInfo) {
	w.entries = append(w.entries, attrs.Entry{Path: name, Mode: info.Mode(), ModTime: info.ModTime()})
	w.withheld |= output.WithheldBy(w.locate(name), info)
}

func (w *walker) addLink(name string, info fs.FileInfo) error {
	target, err := os.Readlink(w.locate(name))
	w.entries = append(w.entries, attrs.Entry{Path: name, Mode: info.Mode(), ModTime: info.ModTime(), Target: target})
	return err
}

func (w *walker) addFile(name string, info fs.FileInfo) error {
	i := slices.IndexFunc(w.formers, func(former formerOutput) bool { return former.is(info) })
	if i < 0 {
		w.add(name, info)
		w.Size += info.Size()
		return nil
	}
	if err := w.formers[i].check(); err != nil {
		return err
	}
	w.job.Skip(name, "the output itself")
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

func (w *walker) eachFile(yield func(File, error) bool) {
	for _, e := range w.entries {
		if e.Mode.IsRegular() && !w.yieldFile(e.Path, yield) {
			return
		}
	}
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
