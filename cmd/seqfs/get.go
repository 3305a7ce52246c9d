package main

import (
	"bytes"
	"fmt"

	"github.com/spf13/cobra"

	"seqfs/fusefs/view"
	"seqfs/index"
	"seqfs/index/source"
)

// A query is one run of get.
type query struct {
	key       string
	path      string
	hasPath   bool
	pathsOnly bool

	out      stdout
	found    bool
	lastPath string
}

func newGetCommand() *cobra.Command {
	var q query
	cmd := &cobra.Command{
		Use:   "get SOURCE KEY [PATH]",
		Short: "Print the records that have a key",
		Long: `Print the path, a TAB and the value of each record that has KEY. With PATH, print only the values in it.
KEY is not percent-encoded; put -- before one that starts with a dash.`,
		Example: "  seqfs get logs.seq 12345\n  seqfs get logs.seq 12345 file_001.txt",
		Args:    arguments(2, 3),
	}
	cmd.Flags().BoolVarP(&q.pathsOnly, "files-with-matches", "l", false, "print only the paths")
	tree := addTreeFlags(cmd.Flags())
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if q.key, q.hasPath = args[1], len(args) > 2; q.hasPath {
			q.path = args[2]
		}
		return tree.withSource(args[0], func(src *source.Tree) error {
			return printing(func(out stdout) error {
				q.out = out
				return q.run(tree, src)
			})
		})
	}
	return cmd
}

func (q *query) run(tree *treeFlags, src *source.Tree) error {
	sought, err := index.Seek(src, tree.index.Layout, q.key, q.path, q.print)
	if sought {
		noteSkipped(src)
	} else if err == nil {
		err = tree.withViewOf(src, q.lookUp)
	}
	switch {
	case err != nil || q.found:
		return err
	case q.hasPath:
		return fmt.Errorf("%s in %s: %w", quote(q.key), quote(q.path), errNoMatch)
	}
	return fmt.Errorf("%s: %w", quote(q.key), errNoMatch)
}

func (q *query) lookUp(v *view.View) error {
	id, found := v.KeyDir(q.key)
	if found {
		id, found = v.Resolve(id, q.path)
	}
	if !found {
		return nil
	}
	if q.pathsOnly { // the index knows them, so nothing is decoded
		for _, file := range v.Walk(id) {
			if err := q.print(v.Path(file), nil); err != nil {
				return err
			}
		}
		return nil
	}
	var path string
	var last view.ID
	return v.Each(id, func(file view.ID, value []byte) error {
		if file != last {
			path, last = v.Path(file), file
		}
		return q.print(path, value)
	})
}

// print takes a value as by-key shows it.
func (q *query) print(path string, value []byte) (err error) {
	isNewPath := path != q.lastPath
	q.found, q.lastPath = true, path
	switch {
	case q.pathsOnly && isNewPath:
		q.out.line(q.out.name(path))
	case q.pathsOnly:
	case q.hasPath:
		_, err = q.out.Write(value)
	default:
		_, _ = q.out.WriteString(q.out.name(path) + "\t")
		if _, err = q.out.Write(value); !bytes.HasSuffix(value, []byte("\n")) {
			q.out.line()
		}
	}
	return err
}
