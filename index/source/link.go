package source

import (
	"fmt"
	"path/filepath"
	"strings"
)

// maxLinks bounds the links to directories on one path, so that directories which all link to each other make a
// small tree.
const maxLinks = 3

// A link is a symbolic link to a directory that a path has followed. Its paths are absolute, and hold no link.
type link struct {
	holder, target string
	isAlias        bool // the target is in the source, and so shows under its own name too
	previous       *link
}

// follow returns the link at a path in d, or why it is passed over. That depends only on the path taken, never on what
// else was listed.
func (s *Source) follow(d Dir, at string) (_ *link, refusal string) {
	var top string
	l := &link{previous: d.via}
	for resolved, path := range map[*string]string{&top: s.top.Path, &l.holder: s.pathOfDir(d), &l.target: at} {
		var err error
		if *resolved, err = realPath(path); err != nil {
			return nil, "a link that cannot be followed: " + err.Error()
		}
	}
	l.isAlias = holds(top, l.target)

	links, aliases := 0, 0
	for taken := l; taken != nil; taken = taken.previous {
		if holds(l.target, taken.holder) {
			return nil, "a link to a directory above it"
		}
		if links++; taken.isAlias {
			aliases++
		}
	}
	switch {
	case l.isAlias && aliases > 1:
		return nil, "a second link on this path to another directory of the source"
	case links > maxLinks:
		return nil, fmt.Sprintf("a link below %d others", maxLinks)
	}
	return l, ""
}

func realPath(path string) (string, error) {
	if !filepath.IsAbs(path) {
		here, err := filepath.Abs(".")
		if err != nil {
			return "", err
		}
		path = here + "/" + path
	}
	return filepath.EvalSymlinks(path)
}

// holds reports whether path is dir or lies below it.
func holds(dir, path string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
}
