package index

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"iter"
	"net/url"
	"strings"
)

// Descend follows a slash-separated path through the source's directories as far as it leads. It scans nothing.
func (d *Dir) Descend(ctx context.Context, path string) (dir *Dir, rest string, err error) {
	for rest = path; rest != ""; {
		name, after, _ := strings.Cut(rest, "/")
		if name != "" && name != "." {
			child, err := d.Child(ctx, name)
			if child == nil {
				return d, strings.TrimRight(rest, "/"), err
			}
			d = child
		}
		rest = after
	}
	return d, "", nil
}

// TaskName returns the directory's path in a form that survives any pipe of lines: percent-encoded ASCII.
func (d *Dir) TaskName() string {
	switch name := url.PathEscape(d.Name); {
	case d.Parent == nil:
		return "."
	case d.Parent.Parent == nil:
		return name
	default:
		return d.Parent.TaskName() + "/" + name
	}
}

// Tasks yields the directory that each line names, by its TaskName or its plain path. It passes over empty lines, the
// key and TABs that Hadoop Streaming may add, and, aloud, a directory that has been deleted meanwhile.
func (x *Index) Tasks(ctx context.Context, lines io.Reader) iter.Seq2[*Dir, error] {
	return func(yield func(*Dir, error) bool) {
		scanner := bufio.NewScanner(lines)
		scanner.Split(scanLines)
		for scanner.Scan() {
			line := strings.TrimRight(scanner.Text(), "\t")
			name := line[strings.LastIndexByte(line, '\t')+1:]
			if strings.TrimSpace(name) == "" {
				continue
			}
			dir, err := x.findTask(ctx, name)
			if dir == nil && err == nil {
				x.notice(fmt.Errorf("passed over %q: %s has no such directory", name, x.Source.Name()))
			} else if !yield(dir, err) {
				return
			}
		}
		if err := scanner.Err(); err != nil {
			yield(nil, fmt.Errorf("reading the names of directories: %w", err))
		}
	}
}

// scanLines ends a line at CR too, as Hadoop does.
func scanLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if end := bytes.IndexAny(data, "\r\n"); end >= 0 {
		return end + 1, data[:end], nil
	}
	return bufio.ScanLines(data, atEOF)
}

func (x *Index) findTask(ctx context.Context, name string) (*Dir, error) {
	decoded, err := url.PathUnescape(strings.TrimSpace(name))
	if err != nil {
		decoded = name
	}
	for _, path := range []string{decoded, name} {
		if dir, err := x.root.reach(path); dir != nil || err != nil {
			return dir, err
		}
		if dir, rest, err := x.root.Descend(ctx, path); rest == "" || err != nil {
			return dir, err
		}
	}
	return nil, nil
}

// reach is Descend without a listing of each directory on the way, which every one of its siblings' tasks would repeat.
// The Dir that it returns is not its parent's child. It returns nil if only those listings can tell.
func (d *Dir) reach(path string) (*Dir, error) {
	if d.index.options.File != "" { // which keeps only what listings lead to
		return nil, nil
	}
	for name := range strings.SplitSeq(path, "/") {
		if name == "" || d.nameOfChild(name, nil) != name {
			return nil, nil
		}
		dir, found, err := d.index.Source.Subdir(*d.source.Load(), name)
		if !found {
			return nil, err
		}
		d = d.index.newDir(d, name, dir)
	}
	return d, nil
}

// Complete brings the index of the directory's own parts up to date, checks all of it, and publishes it if the index
// has a store.
func (d *Dir) Complete(ctx context.Context) error {
	return d.Ask(ctx, func(s *Snapshot) error {
		if d.index.store == nil {
			return s.Verify()
		}
		return d.index.store.publish(s)
	})
}
