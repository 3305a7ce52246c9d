package main

import (
	"bufio"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"math"
	"os"
	"path"
	"path/filepath"

	"github.com/spf13/cobra"

	"seqfs/fusefs/view"
	"seqfs/internal/parallel"
	"seqfs/seqfile"
)

// filesPerBatch bounds the files of one directory that one core writes in a row.
const filesPerBatch = 64

type extractor struct {
	force    bool
	view     *view.View
	root     *os.Root // refuses any path or link that leads out of it
	progress *progress
}

// A batch is neighbouring files of one directory.
type batch struct {
	dir   string
	names []string
	ids   []view.ID
}

// A target is where a batch goes. Its buffer gathers the lines of a file whose records are scattered.
type target struct {
	*os.Root
	buffer *bufio.Writer
}

func newExtractCommand() *cobra.Command {
	var e extractor
	cmd := &cobra.Command{
		Use:     "extract SOURCE DIR [PATH...]",
		Short:   "Write the files of the tree into a directory",
		Example: "  seqfs extract images.seq out\n  seqfs extract logs.seq out day1 day2/app.log",
		Args:    arguments(2, math.MaxInt),
	}
	cmd.Flags().BoolVar(&e.force, "force", false, "replace files that exist")
	return newTreeCommand(cmd, func(v *view.View, args []string, _ stdout) error {
		e.view = v
		return e.run(args[0], args[1:])
	})
}

func (e *extractor) run(dir string, paths []string) error {
	total := int64(0)
	if len(paths) == 0 {
		paths, total = []string{""}, e.view.Index.Size
	}
	tops := make([]view.ID, len(paths))
	for i, path := range paths {
		var err error
		if tops[i], err = resolve(e.view, view.Root, path); err != nil {
			return err
		}
	}
	err := os.MkdirAll(dir, 0o777)
	if err != nil {
		return err
	}
	if e.root, err = os.OpenRoot(dir); err != nil {
		return err
	}
	defer e.root.Close()
	e.progress = startProgress("extracting", total)
	defer e.progress.Done()

	var failed failures
	for damages, err := range parallel.Map(parallel.Cores(), e.batches(tops), e.writeBatch, nil) {
		for _, damage := range damages {
			failed.add(damage)
		}
		if err != nil {
			return err
		}
	}
	return failed.result()
}

func (e *extractor) batches(tops []view.ID) iter.Seq2[batch, error] {
	return func(yield func(batch, error) bool) {
		var b batch
		for _, top := range e.view.Outermost(tops) {
			for file, id := range e.view.Walk(top) {
				if dir := path.Dir(file); dir != b.dir || len(b.ids) == filesPerBatch {
					if len(b.ids) > 0 && !yield(b, nil) {
						return
					}
					b = batch{dir: dir}
				}
				b.names, b.ids = append(b.names, path.Base(file)), append(b.ids, id)
			}
		}
		if len(b.ids) > 0 {
			yield(b, nil)
		}
	}
}

// writeBatch goes on after damage, which costs only the files that it touches.
func (e *extractor) writeBatch(b batch) (damages []error, err error) {
	if err := e.root.MkdirAll(b.dir, 0o777); err != nil {
		return nil, fmt.Errorf("in %s: %w", quote(e.root.Name()), err)
	}
	dir, err := e.root.OpenRoot(b.dir)
	if err != nil {
		return nil, fmt.Errorf("in %s: %w", quote(e.root.Name()), err)
	}
	defer dir.Close()
	out := target{dir, bufio.NewWriterSize(nil, 32<<10)}
	for i, name := range b.names {
		err := e.write(out, name, b.ids[i])
		if errors.Is(err, fs.ErrExist) && e.force {
			err = e.replace(out, name, b.ids[i])
		}
		if err == nil {
			continue
		}
		shown := quote(filepath.Join(e.root.Name(), b.dir, name))
		switch {
		case errors.Is(err, seqfile.ErrDamaged):
			damages = append(damages, fmt.Errorf("%s was not written: %w", shown, err))
		case errors.Is(err, fs.ErrExist) && !e.force:
			return damages, fmt.Errorf("%s exists; --force replaces it", shown)
		default:
			return damages, fmt.Errorf("writing %s: %w", shown, err)
		}
	}
	return damages, nil
}

// write creates a file, and never follows a link that has its name. It leaves no part of a file that fails.
func (e *extractor) write(dir target, name string, id view.ID) error {
	f, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	dir.buffer.Reset(f)
	err = e.view.Each(id, func(_ view.ID, content []byte) error {
		e.progress.Add(int64(len(content)))
		_, err := dir.buffer.Write(content)
		return err
	})
	if err = cmp.Or(err, dir.buffer.Flush(), f.Close()); err != nil {
		return errors.Join(err, dir.Remove(name))
	}
	return nil
}

// replace keeps the old file until the new one is whole.
func (e *extractor) replace(dir target, name string, id view.ID) error {
	draft := ".seqfs-" + rand.Text()
	if err := e.write(dir, draft, id); err != nil {
		return err
	}
	if err := dir.Rename(draft, name); err != nil {
		return errors.Join(err, dir.Remove(draft))
	}
	return nil
}
