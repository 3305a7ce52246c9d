package main

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"seqfs/fusefs/view"
)

type lister struct {
	treeRun
	long, recursive bool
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
	return newTreeCommand(cmd, 1, func(r treeRun, args []string) error {
		l.treeRun = r
		name := cmp.Or(args...) // PATH, if there is one
		attr, err := r.resolve(name)
		switch {
		case err != nil:
			return err
		case !attr.Mode.IsDir():
			return l.print(attr, path.Base(name))
		case l.recursive:
			r.view.ScanAhead(r, attr.ID)
		}
		return l.list(attr.ID, "")
	})
}

func (l *lister) list(dir view.ID, prefix string) (err error) {
	listErr := l.view.List(l, dir, func(e view.Entry) bool {
		err = l.print(e.Attr, prefix+e.Name)
		if err == nil && l.recursive && e.Mode.IsDir() {
			err = l.descend(dir, e, prefix)
		}
		return err == nil
	})
	return cmp.Or(err, listErr)
}

func (l *lister) descend(dir view.ID, e view.Entry, prefix string) (err error) {
	if e.ID == 0 { // a key
		if e.Attr, err = l.view.Lookup(l, dir, e.Name); err != nil {
			return err
		}
		defer l.view.Forget(e.ID, 1)
	}
	return l.list(e.ID, prefix+e.Name+"/")
}

func (l *lister) print(attr view.Attr, name string) error {
	name = l.out.name(name)
	if l.long && attr.Mode.Type() == fs.ModeSymlink {
		target, err := l.view.Target(l, attr.ID)
		if err != nil {
			return err
		}
		name += " -> " + l.out.name(target)
	}
	if l.long {
		fmt.Fprintf(l.out, "%s %12d %s ", spellMode(attr.Mode), attr.Size, attr.ModTime.Local().Format(time.DateTime))
	}
	l.out.line(name)
	return nil
}

// spellMode writes a mode as ls does, which package fs does not.
func spellMode(mode fs.FileMode) []byte {
	text := []byte(mode.Perm().String())
	for _, mark := range [...]struct {
		bit     fs.FileMode
		at      int
		letters string // in place of a dash, and of an x
	}{
		{fs.ModeDir, 0, "d"}, {fs.ModeSymlink, 0, "l"},
		{fs.ModeSetuid, 3, "Ss"}, {fs.ModeSetgid, 6, "Ss"}, {fs.ModeSticky, 9, "Tt"},
	} {
		if mode&mark.bit != 0 {
			text[mark.at] = mark.letters[strings.IndexByte("-x", text[mark.at])]
		}
	}
	return text
}
