package extract

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path"
	"strings"
	"syscall"

	"seqfs/internal/output"
	"seqfs/internal/parallel"
	"seqfs/internal/storage"
	"seqfs/seqfile"
)

// filesPerBatch bounds the files of one directory that one core writes in a row.
const filesPerBatch = 64

// Options adjusts Dir. All of it must be set.
type Options struct {
	Source   output.Place // nothing of it is replaced, and nothing visible added to it
	Replace  bool
	Progress func(bytes int64) // is told of the files' bytes, from several goroutines
	Damaged  func(error)       // is told of damage, which costs only what it touches
}

// Dir writes a tree into a local directory, which it creates if need be. Each file appears whole or not at all.
//
// It follows no link that has a file's name or that leads out of dir. It makes links last, so it never writes through
// one of its own.
func Dir(dir string, tree Tree, options Options) error {
	x := extraction{Options: options, tree: tree, top: dir, withhold: map[string]fs.FileMode{}}
	if err := x.inputs.AddSource(options.Source); err != nil {
		return err
	}
	defer x.close()
	for damages, err := range parallel.Map(parallel.Cores(), x.batches(), x.writeBatch, nil) {
		for _, damage := range damages {
			x.Damaged(damage)
		}
		if errors.Is(err, seqfile.ErrDamaged) {
			x.Damaged(err)
		} else if err != nil {
			return err
		}
	}
	for _, b := range x.links {
		if _, err := x.writeBatch(b); err != nil {
			return err
		}
	}
	return x.finishDirs()
}

type extraction struct {
	Options
	tree   Tree
	inputs output.Inputs
	top    string

	// The goroutine that draws the batches fills these.
	root     *os.Root               // refuses any path or link that leads out of top
	withhold map[string]fs.FileMode // from what goes into each directory
	links    []batch
	packed   []packedDir
}

// A batch is neighbouring files, or links, of one directory.
type batch struct {
	dir      string
	withhold fs.FileMode
	nodes    []Node
}

func (x *extraction) close() {
	if x.root != nil {
		_ = x.root.Close()
	}
}

// batches makes each directory as it passes, and sets the links aside.
func (x *extraction) batches() iter.Seq2[batch, error] {
	return func(yield func(batch, error) bool) {
		var b batch
		for node, err := range x.tree.Nodes() {
			if err == nil && node.Mode.IsDir() {
				err = x.makeDir(node)
			}
			switch dir := path.Dir(node.Path); {
			case err != nil:
				if !yield(batch{}, err) || !errors.Is(err, seqfile.ErrDamaged) {
					return
				}
			case node.Mode.Type() == fs.ModeSymlink:
				x.links = append(x.links, batch{dir: dir, nodes: []Node{node}})
			case node.Mode.IsDir():
			case dir == b.dir && len(b.nodes) < filesPerBatch:
				b.nodes = append(b.nodes, node)
			case len(b.nodes) > 0 && !yield(b, nil):
				return
			default:
				b = batch{dir, x.withhold[dir], []Node{node}}
			}
		}
		if len(b.nodes) > 0 {
			yield(b, nil)
		}
	}
}

// locate returns the local path of a path in the tree.
func (x *extraction) locate(name string) string {
	if x.top == "." {
		return name
	}
	return strings.TrimSuffix(x.top, "/") + "/" + name
}

// open opens a directory of the tree, and returns the check for the names that will be made in it.
func (x *extraction) open(name string) (dir *os.File, check func(Node) error, err error) {
	if dir, err = x.root.OpenFile(name, os.O_RDONLY|syscall.O_DIRECTORY, 0); err != nil {
		return nil, nil, fmt.Errorf("in %q: %w", x.top, err)
	}
	info, err := dir.Stat()
	if err != nil {
		return nil, nil, errors.Join(err, dir.Close())
	}
	if !x.inputs.Concerns(info) {
		return dir, func(Node) error { return nil }, nil
	}
	return dir, func(node Node) error { return x.inputs.Check(output.Local(x.locate(node.Path))) }, nil
}

func (x *extraction) writeBatch(b batch) (damages []error, err error) {
	dir, check, err := x.open(b.dir)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	buffer := bufio.NewWriterSize(nil, 32<<10) // gathers the lines of a file whose records are scattered
	for _, node := range b.nodes {
		if err := check(node); err != nil {
			return damages, err
		}
		options := node.options(b.withhold)
		options.Replace = x.Replace
		switch err := x.write(dir, node, options, buffer); {
		case errors.Is(err, seqfile.ErrDamaged):
			damages = append(damages, fmt.Errorf("%q was not written: %w", x.locate(node.Path), err))
		case errors.Is(err, fs.ErrExist) && !x.Replace:
			return damages, &output.ExistsError{Path: x.locate(node.Path)}
		case err != nil:
			return damages, err
		}
	}
	return damages, nil
}

func (x *extraction) write(dir *os.File, node Node, options storage.CreateOptions, buffer *bufio.Writer) error {
	if node.Mode.Type() == fs.ModeSymlink {
		return storage.LinkIn(dir, path.Base(node.Path), node.Target, options)
	}
	file, err := storage.CreateIn(dir, path.Base(node.Path), options)
	if err != nil {
		return err
	}
	defer file.Discard()
	buffer.Reset(meter{file, x.Progress})
	if err := x.tree.Copy(buffer, node); err != nil {
		return err
	}
	if err := buffer.Flush(); err != nil {
		return err
	}
	return file.Commit()
}
