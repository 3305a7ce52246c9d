package hdfs

import (
	"errors"
	"io/fs"
	"path"

	"seqfs/internal/storage"
	"seqfs/internal/storage/internal/drafts"
	"seqfs/internal/storage/internal/pb"
)

var errKeepDir = errors.New("it is a directory, and only a file can be replaced")

// A draft is a file or directory under a hidden name beside its target.
type draft struct {
	store          *store
	path, target   string
	replace, isDir bool
	isCommitted    bool
}

// newDraft checks that target may be written. It also returns the widest mode to give it, and creates nothing.
func (s *store) newDraft(target string, options storage.CreateOptions, isDir bool) (*draft, fs.FileMode, error) {
	target = path.Join("/", target)
	d := &draft{store: s, path: beside(target, drafts.NewName()), target: target, replace: options.Replace, isDir: isDir}
	var mode fs.FileMode
	err := s.call("create", target, func(client *session) error {
		old, err := d.checkTarget(client)
		if err != nil {
			return err
		}
		if mode, err = client.allowedIn(path.Dir(target)); old != nil {
			mode = drafts.Narrow(mode, old)
		}
		return err
	})
	return d, storage.Permit(mode, options.Withhold), err
}

func beside(target, name string) string { return path.Join(path.Dir(target), name) }

// oldPath is where a replaced directory waits until the draft has its name.
func (d *draft) oldPath() string { return d.path + ".old" }

// checkTarget returns what the draft would replace, or nil.
func (d *draft) checkTarget(client *session) (fs.FileInfo, error) {
	info, err := client.Stat(d.target)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case !d.replace:
		return info, fs.ErrExist
	case !d.isDir && info.IsDir():
		return info, errKeepDir
	case !d.isDir:
		return info, nil
	case !info.IsDir():
		return info, drafts.ErrNotMapFile
	}
	entries, err := client.ReadDir(d.target)
	if err != nil {
		return info, err
	}
	return info, drafts.CheckOnlyMapFile(entries, func(member fs.FileInfo, p []byte) error {
		_, err := client.read(newEntry(path.Join(d.target, member.Name()), member), false, p, 0)
		return err
	})
}

// Commit may repeat its steps, since a reply can be lost after the NameNode has acted.
func (d *draft) Commit() error {
	var id uint64
	err := d.store.call("create", d.target, func(client *session) error {
		if id == 0 {
			info, err := client.Stat(d.path)
			if err != nil {
				return err
			}
			id = status(info).GetFileId()
		}
		if info, err := client.Stat(d.target); err != nil || status(info).GetFileId() != id {
			if err := d.publish(client); err != nil {
				return err
			}
		}
		return client.RemoveAll(d.oldPath())
	})
	d.isCommitted = err == nil
	return err
}

// rename moves a file or directory. Unlike the library's, it can leave alone what another client has just put there.
func (s *session) rename(from, to string, overwrite bool) error {
	s.watch.setMoreArguments("rename2", pb.Message{}.WithBool(3, overwrite))
	return s.Rename(from, to)
}

func (d *draft) publish(client *session) error {
	old, err := d.checkTarget(client)
	if err != nil {
		return err
	}
	if old != nil && d.isDir {
		if err := client.rename(d.target, d.oldPath(), false); err != nil {
			return err
		}
	} else if old != nil {
		err := client.Remove(beside(d.target, drafts.Sidecar(path.Base(d.target))))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return client.rename(d.path, d.target, d.replace)
}

// Discard also puts back a directory that a failed Commit had moved aside.
func (d *draft) Discard() {
	if d.isCommitted {
		return
	}
	_ = d.store.call("remove", d.path, func(client *session) error {
		if _, err := client.Stat(d.target); d.isDir && errors.Is(err, fs.ErrNotExist) {
			_ = client.rename(d.oldPath(), d.target, false)
		}
		return client.RemoveAll(d.path)
	})
}
