package output

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"seqfs/internal/storage"
)

// maxLinks is more links in a row than any kernel follows.
const maxLinks = 64

// A Place is a path in a store.
type Place struct {
	Store storage.Store
	Path  string
}

// Local returns the place of a path on the local disk.
func Local(path string) Place { return Place{storage.Local, path} }

// URL returns the place's absolute name, with no slash at its end.
func (p Place) URL() string { return strings.TrimSuffix(p.Store.URL(p.Path), "/") }

// String returns the place as a user would name it.
func (p Place) String() string {
	if p.isLocal() {
		return p.Path
	}
	return p.URL()
}

func (p Place) isLocal() bool { return p.Store == storage.Local }

// An inode is a local file or directory, whichever link, bind mount or letter case leads to it.
type inode struct{ device, number uint64 }

func inodeOf(info fs.FileInfo) inode {
	stat := info.Sys().(*syscall.Stat_t)
	return inode{uint64(stat.Dev), stat.Ino} //nolint:unconvert // Dev is narrower on some systems
}

// Inputs knows what a command reads. The zero value knows nothing. Once filled, it is safe for concurrent use.
type Inputs struct {
	files   map[inode]bool
	names   map[inode][]string // by directory: inputs, the links that lead to them, and their sidecars, made or not
	sources map[inode]string   // the paths of the directories whose visible files belong to a source
	above   map[inode]fs.FileMode
	remotes []remoteInput

	withheld fs.FileMode
}

type remoteInput struct {
	url   string
	above map[string]fs.FileMode // by URL
}

// Withhold keeps permissions from every output.
func (in *Inputs) Withhold(permissions fs.FileMode) { in.withheld |= permissions }

// AddOpen notes an input that has no name, such as standard input. A pipe counts for nothing.
func (in *Inputs) AddOpen(file *os.File) error {
	info, err := file.Stat()
	if err == nil && info.Mode().IsRegular() {
		in.init()
		in.files[inodeOf(info)] = true
		in.Withhold(storage.WithheldBy(info))
	}
	return err
}

// Add notes a local input and its mode. It does not look into a directory, where outputs may then be added.
func (in *Inputs) Add(name string) error {
	info, err := os.Stat(name)
	if err != nil || !info.Mode().IsRegular() && !info.IsDir() {
		return err
	}
	in.addName(name)
	in.files[inodeOf(info)] = true
	in.Withhold(WithheldBy(name, info))
	return nil
}

// AddSource notes a SOURCE: a file, or a directory and all that can be seen through it. The modes of its parts are
// left to the caller, who knows which of them are read.
func (in *Inputs) AddSource(source Place) error {
	if !source.isLocal() {
		return in.addRemote(source)
	}
	info, err := os.Stat(source.Path)
	if err != nil {
		return err
	}
	in.addName(source.Path)
	in.files[inodeOf(info)] = true
	in.Withhold(WithheldBy(source.Path, info) &^ storage.WithheldBy(info)) // what its mode does not tell
	in.addTree(source.Path)
	return nil
}

func (in *Inputs) init() {
	if in.files == nil {
		in.files, in.names = map[inode]bool{}, map[inode][]string{}
		in.sources, in.above = map[inode]string{}, map[inode]fs.FileMode{}
	}
}

// addName protects a name and each one that it is a link to, even if the last leads nowhere.
func (in *Inputs) addName(name string) {
	in.init()
	for range maxLinks {
		dir, base := split(name)
		info, err := os.Stat(dir)
		if err != nil {
			return
		}
		id := inodeOf(info)
		in.names[id] = append(in.names[id], base, sidecarOf(base))
		target, err := os.Readlink(dir + base)
		if err != nil {
			in.addAbove(dir, id)
			return
		}
		if name = target; !filepath.IsAbs(target) {
			name = dir + target
		}
	}
}

func (in *Inputs) addAbove(dir string, id inode) {
	if _, known := in.above[id]; !known {
		for _, info := range ancestors(dir) {
			in.above[inodeOf(info)] = closedBy(storage.WithheldBy(info))
		}
	}
}

// addTree finds the directories of a source. Only a walk can, since a link in one may lead anywhere. It opens and
// examines no part, and passes over what cannot be listed, as any reader must.
func (in *Inputs) addTree(dir string) {
	info, err := os.Stat(dir)
	if err != nil || !info.IsDir() || in.sources[inodeOf(info)] != "" {
		return
	}
	in.sources[inodeOf(info)] = dir
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		isLink := entry.Type() == fs.ModeSymlink
		if isHidden(entry.Name()) && !isUnfinished(entry.Name()) {
			continue
		}
		if isLink {
			in.addName(dir + "/" + entry.Name())
		}
		if isLink || entry.IsDir() {
			in.addTree(dir + "/" + entry.Name())
		}
	}
	if len(entries) > 0 {
		in.Withhold(closedBy(storage.WithheldBy(info)))
	}
}

func (in *Inputs) addRemote(source Place) error {
	entry, err := source.Store.Stat(source.Path)
	if err != nil {
		return err
	}
	remote := remoteInput{url: source.URL(), above: map[string]fs.FileMode{}}
	hasModes := entry.Withheld != 0
	for dir := path.Clean(source.Path); hasModes && dir != path.Dir(dir); dir = path.Dir(dir) {
		above, err := source.Store.Stat(dir)
		if err != nil && !errors.Is(err, fs.ErrPermission) {
			return err
		}
		if above.IsDir {
			remote.above[Place{source.Store, dir}.URL()] = closedBy(above.Withheld)
		}
	}
	in.remotes = append(in.remotes, remote)
	return nil
}

// split returns a local path's directory, with its slash, and its last name. It cleans nothing: "link/.." is for the
// kernel to resolve.
func split(name string) (dir, base string) {
	if trimmed := strings.TrimRight(name, "/"); trimmed != "" {
		name = trimmed
	}
	if dir, base = filepath.Split(name); dir == "" {
		dir = "./"
	}
	return dir, base
}

// ancestors returns dir and the directories above it, as far as they can be examined.
func ancestors(dir string) (infos []fs.FileInfo) {
	for ; ; dir += "/.." {
		info, err := os.Stat(dir)
		if err != nil || len(infos) > 0 && os.SameFile(info, infos[len(infos)-1]) {
			return infos
		}
		infos = append(infos, info)
	}
}

// nearestDir returns the last directory on a path that exists, and the name below it.
func nearestDir(name string) (dir, base string, info fs.FileInfo, err error) {
	for {
		dir, base = split(name)
		info, err = os.Stat(dir)
		// Where ".." follows a missing name, there is no telling yet where it leads.
		if !errors.Is(err, fs.ErrNotExist) || base == ".." || dir == "./" {
			return dir, base, info, err
		}
		name = dir
	}
}
