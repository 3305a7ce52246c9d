package output

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// The reasons for which [Inputs.Check] refuses an output.
var (
	ErrInput    = errors.New("it is an input, and no input is ever replaced: write somewhere else")
	ErrInSource = errors.New("it would become part of the source: write outside it, or under a name that starts with _")
)

// isHidden is Hadoop's rule for job input.
func isHidden(name string) bool { return strings.HasPrefix(name, "_") || strings.HasPrefix(name, ".") }

// isUnfinished reports whether even a hidden name counts as a part.
func isUnfinished(name string) bool { return strings.HasSuffix(name, ".tmp") }

func sidecarOf(name string) string { return "." + name + ".crc" }

// isRead reports whether a source reads a file of this name.
func isRead(name string) bool {
	return !isHidden(name) || isUnfinished(name) || name[0] == '.' && strings.HasSuffix(name, ".crc")
}

// CheckIndex fails if writing an index would replace a file of source, or add a visible one to it. For a directory of
// indexes, give the place of any file in it. The directories above that place need not exist yet.
//
// It reads the names in every directory of a local source, so call it before writing an index, not before using one.
func CheckIndex(source, index Place) error {
	var in Inputs
	if err := in.AddSource(source); err != nil {
		return err
	}
	return in.Check(index)
}

// Check fails if to create or replace target would harm an input. The directories above target need not exist yet.
func (in *Inputs) Check(target Place) error {
	check := in.checkRemote
	if target.isLocal() {
		check = in.checkLocal
	}
	if err := check(target); err != nil {
		return Refuse(target, err)
	}
	return nil
}

// Refuse returns the error for an output that must not be written.
func Refuse(target Place, reason error) error {
	return fmt.Errorf("cannot write %q: %w", target, reason)
}

// Concerns reports whether Check could refuse a file directly in a local directory. It spares a check of each.
func (in *Inputs) Concerns(dir fs.FileInfo) bool {
	return in.sources[inodeOf(dir)] != "" || len(in.names[inodeOf(dir)]) > 0
}

func (in *Inputs) checkLocal(target Place) error {
	dir, base, dirInfo, err := nearestDir(target.Path)
	if err != nil {
		return err
	}
	for _, name := range []string{base, sidecarOf(base)} { // an output takes the old one's sidecar with it
		info, err := os.Lstat(dir + name)
		if err != nil {
			continue
		}
		if _, holdsInput := in.above[inodeOf(info)]; holdsInput || in.files[inodeOf(info)] {
			return ErrInput
		}
	}
	switch {
	case slices.Contains(in.names[inodeOf(dirInfo)], base):
		return ErrInput
	case in.sources[inodeOf(dirInfo)] != "" && isRead(base):
		return ErrInSource
	}
	return nil
}

func (in *Inputs) checkRemote(target Place) error {
	url := target.URL()
	for _, input := range in.remotes {
		dir, base := path.Split(input.url)
		if isWithin(input.url, url) || url == dir+sidecarOf(base) {
			return ErrInput
		}
		below, isBelow := strings.CutPrefix(url, input.url+"/")
		if isBelow && !slices.ContainsFunc(strings.Split(below, "/"), func(name string) bool {
			return name != "" && !isRead(name)
		}) {
			return ErrInSource
		}
	}
	return nil
}

func isWithin(url, dir string) bool { return strings.HasPrefix(url+"/", dir+"/") }
