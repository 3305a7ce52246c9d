package storage

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"seqfs/internal/storage/internal/drafts"
)

func (local) CreateDir(target string, options CreateOptions) (OutputDir, error) {
	if trimmed := strings.TrimRight(target, "/"); trimmed != "" {
		target = trimmed
	}
	out := &localOutputDir{target: target, options: options, draft: draftBeside(target)}
	return trackDir(func() (OutputDir, error) { return out, outputError("create", target, out.start()) })
}

type localOutputDir struct {
	target  string
	options CreateOptions
	draft   string
}

func (o *localOutputDir) start() error {
	if _, err := o.checkTarget(); err != nil {
		return err
	}
	old, err := lstatAt(unix.AT_FDCWD, o.target)
	if err != nil {
		return err
	}
	return createNarrow(o.options.Withhold, old, creation{
		create: func(denied fs.FileMode) error { return os.Mkdir(o.draft, fs.ModePerm&^denied) },
		stat:   func(stat *unix.Stat_t) error { return unix.Lstat(o.draft, stat) },
		undo:   o.Discard,
	})
}

func (o *localOutputDir) Create(name string) (Output, error) {
	if err := Local.MakeDirs(beside(o.draft+"/"+name, ""), o.options.Withhold); err != nil {
		return nil, outputError("create", o.target+"/"+name, err)
	}
	out := &localOutput{
		dir: unix.AT_FDCWD, target: o.draft + "/" + name, shownAs: o.target + "/" + name,
		options: CreateOptions{Withhold: o.options.Withhold, Cache: o.options.Cache},
	}
	if old, err := os.Stat(out.shownAs); err == nil {
		out.options.Withhold |= WithheldBy(old)
	}
	return out.start()
}

func (o *localOutputDir) Commit() error { return outputError("create", o.target, o.publish()) }

func (o *localOutputDir) Discard() { _ = os.RemoveAll(o.draft) }

func (o *localOutputDir) checkTarget() (exists bool, err error) {
	info, err := os.Lstat(o.target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return false, nil
	case err != nil:
		return false, err
	case !o.options.Replace:
		return true, fs.ErrExist
	case !info.IsDir():
		return true, drafts.ErrNotMapFile
	}
	return true, checkOnlyMapFile(o.target)
}

// publish relies on os.Rename, which puts a directory in the place of nothing that holds data.
func (o *localOutputDir) publish() error {
	exists, err := o.checkTarget()
	if err != nil {
		return err
	}
	old := draftBeside(o.target)
	if exists {
		if err := os.Rename(o.target, old); err != nil {
			return err
		}
	}
	if err := os.Rename(o.draft, o.target); err != nil {
		if exists {
			err = errors.Join(err, os.Rename(old, o.target))
		}
		return err
	}
	if err := syncParent(unix.AT_FDCWD, o.target); err != nil {
		return err
	}
	return os.RemoveAll(old)
}

func checkOnlyMapFile(name string) error {
	dir, err := os.Open(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	entries, err := dir.Readdir(0)
	if err != nil {
		return err
	}
	return drafts.CheckOnlyMapFile(entries, func(member fs.FileInfo, p []byte) error {
		file, err := os.Open(name + "/" + member.Name())
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.ReadFull(file, p)
		return err
	})
}
