package main

import (
	"cmp"
	"fmt"
	"path"
	"time"

	"github.com/spf13/cobra"

	"seqfs/fusefs/view"
)

type lister struct {
	long, recursive bool
	view            *view.View
	out             stdout
}

func newLsCommand() *cobra.Command {
	var l lister
	cmd := &cobra.Command{
		Use:     "ls SOURCE [PATH]",
		Short:   "List a directory of the tree, without mounting",
		Example: "  seqfs ls -lR logs.seq\n  seqfs ls logs.seq by-key/12345",
		Args:    arguments(1, 2),
	}
	cmd.Flags().BoolVarP(&l.long, "long", "l", false, "show mode, size and time")
	cmd.Flags().BoolVarP(&l.recursive, "recursive", "R", false, "list everything below, one path per line")
	return newTreeCommand(cmd, func(v *view.View, args []string, out stdout) error {
		l.view, l.out = v, out
		name := cmp.Or(args...) // PATH, if there is one
		id, err := resolve(v, view.Root, name)
		if err != nil {
			return err
		}
		if v.Stat(id).IsDir {
			l.list(id, "")
		} else {
			l.print(id, path.Base(name))
		}
		return nil
	})
}

func (l *lister) list(dir view.ID, prefix string) {
	for entry := range l.view.List(dir, 0) {
		l.print(entry.ID, prefix+entry.Name)
		if l.recursive && entry.IsDir {
			l.list(entry.ID, prefix+entry.Name+"/")
		}
	}
}

func (l *lister) print(id view.ID, name string) {
	if l.long {
		attr := l.view.Stat(id)
		fmt.Fprintf(l.out, "%s %12d %s ", attr.Mode(), attr.Size, attr.ModTime.Local().Format(time.DateTime))
	}
	l.out.line(l.out.name(name))
}
