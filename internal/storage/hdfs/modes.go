package hdfs

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	gohdfs "github.com/colinmarc/hdfs/v2"
)

// allowedIn returns the widest mode for what is made in dir, or below it if dir is yet to be made. As in Hadoop, a
// default ACL takes the place of the umask: the NameNode then narrows the mode to it.
func (s *session) allowedIn(dir string) (fs.FileMode, error) {
	conf := s.watch.site.conf
	mask, err := conf.Umask()
	if err != nil {
		return 0, refusal{err}
	}
	acl, err := s.GetAclStatus(dir)
	if errors.Is(err, fs.ErrNotExist) && dir != "/" {
		return s.allowedIn(path.Dir(dir))
	}
	if remote, ok := errors.AsType[javaException](err); ok && strings.HasSuffix(remote.Exception(), "AclException") {
		return fs.ModePerm &^ mask, nil // the cluster has no ACLs
	}
	if err != nil {
		return 0, err
	}
	isDefault := func(entry gohdfs.AclEntry) bool { return entry.Scope == gohdfs.AclDefaultScope }
	if slices.ContainsFunc(acl.Entries, isDefault) &&
		!strings.EqualFold(conf.Get("dfs.namenode.posix.acl.inheritance.enabled"), "false") {
		return fs.ModePerm, nil
	}
	return fs.ModePerm &^ mask, nil
}
