package main

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"seqfs/fusefs/view"
)

// A query is one run of get.
type query struct {
	treeRun
	key       string
	path      string
	hasPath   bool
	pathsOnly bool

	found    bool
	lastPath string
	midLine  bool // what was printed last has no line feed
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
	return newTreeCommand(cmd, 1, func(r treeRun, args []string) error {
		q.treeRun, q.key, q.hasPath = r, args[0], len(args) > 1
		if q.hasPath {
			q.path = args[1]
		}
		err := r.view.Get(r, q.key, q.path, !q.pathsOnly, q.print)
		q.endLine()
		switch {
		case err != nil && !errors.Is(err, view.ErrNotFound) || q.found:
			return err
		case q.hasPath:
			return fmt.Errorf("%s in %s: %w", quote(q.key), quote(q.path), view.ErrNotFound)
		}
		return fmt.Errorf("%s: %w", quote(q.key), view.ErrNotFound)
	})
}

// print takes a piece of a value as by-key shows it.
func (q *query) print(path string, piece []byte, startsValue bool) (err error) {
	isNewPath := path != q.lastPath
	q.found, q.lastPath = true, path
	switch {
	case q.pathsOnly && isNewPath:
		q.out.line(q.out.name(path))
	case q.pathsOnly:
	case q.hasPath:
		_, err = q.out.Write(piece)
	default:
		if startsValue {
			q.endLine()
			_, _ = q.out.WriteString(q.out.name(path) + "\t")
		}
		_, err = q.out.Write(piece)
		q.midLine = !bytes.HasSuffix(piece, []byte("\n"))
	}
	return err
}

func (q *query) endLine() {
	if q.midLine {
		q.out.line()
	}
	q.midLine = false
}
