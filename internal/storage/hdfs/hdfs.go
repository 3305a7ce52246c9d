// Package hdfs reads and writes the Hadoop Distributed File System as a storage.Store. Paths are absolute.
package hdfs

import (
	"context"
	"io/fs"
	"path"
	"strconv"
	"sync"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"seqfs/internal/parallel"
	"seqfs/internal/storage"
	"seqfs/internal/storage/hadoopconf"
	"seqfs/internal/storage/internal/growth"
	"seqfs/internal/storage/internal/readahead"
	"seqfs/internal/storage/internal/retry"
)

type store struct {
	site
	cluster  *cluster
	ahead    *readahead.Pool
	versions growth.Memory
	// openFiles maps the Version of each file that is open for writing to its measurement.
	openFiles sync.Map
}

// New returns the store at the authority of an hdfs:// URL: a nameservice, a NameNode's host or host:port, or "" for
// fs.defaultFS. It reads the Hadoop configuration that the environment names, and connects at first use.
func New(authority string) (storage.Store, error) {
	conf, err := hadoopconf.Load()
	if err != nil {
		return nil, err
	}
	site, err := newSite(conf, authority)
	if err != nil {
		return nil, err
	}
	return &store{site: site, cluster: newCluster(site), ahead: readahead.NewPool(readahead.Streamed)}, nil
}

func (s *store) URL(name string) string { return "hdfs://" + s.authority + path.Join("/", name) }

// do calls try until it succeeds or is refused, within limits.
func (s *store) do(ctx context.Context, limits retry.Limits, op, name string, try func(context.Context) error) error {
	return limits.Do(ctx, op, s.URL(name), func(ctx context.Context) error {
		err := try(ctx)
		if isPermanent(err) {
			return retry.Permanent(s.advise(err, op, name))
		}
		return err
	})
}

// call runs work on any session, within the limits.
func (s *store) call(op, name string, work func(*session) error) error {
	anyWillDo := func(*session) int { return 0 }
	return s.do(context.Background(), s.cluster.limits, op, name, func(ctx context.Context) error {
		return s.cluster.use(ctx, anyWillDo, work)
	})
}

func (s *store) Stat(name string) (entry storage.Entry, err error) {
	name = path.Join("/", name)
	err = s.call("stat", name, func(client *session) error {
		info, err := client.Stat(name)
		if err == nil {
			entry = newEntry(name, info)
		}
		return err
	})
	if err != nil || entry.IsDir {
		return entry, err
	}
	return s.measure(entry)
}

func (s *store) ReadDir(dir string) ([]storage.Entry, error) {
	var closed, open []storage.Entry
	err := s.call("list", dir, func(client *session) (err error) {
		closed, open, err = client.list(dir)
		return err
	})
	if err != nil {
		return nil, err
	}
	for _, file := range closed {
		s.openFiles.Delete(file.Version)
	}
	if open, err = parallel.Collect(maxSessions, open, s.measure); err != nil {
		return nil, err
	}
	return append(closed, open...), nil
}

func (s *store) Remove(name string) error {
	return s.call("remove", name, func(client *session) error { return client.Remove(name) })
}

func (s *store) MakeDirs(dir string, withhold fs.FileMode) error {
	dir = path.Join("/", dir)
	return s.call("mkdir", dir, func(client *session) error {
		mode, err := client.allowedIn(dir)
		if err != nil {
			return err
		}
		return client.MkdirAll(dir, storage.Permit(mode, withhold))
	})
}

func (s *store) Open(file storage.Entry) (storage.File, error) {
	read := func(ctx context.Context, p []byte, offset int64) (modTime time.Time, err error) {
		fit := func(s *session) int { return s.reader.fit(file, offset) }
		err = s.do(ctx, s.cluster.limits, "read", file.Path, func(ctx context.Context) error {
			return s.cluster.use(ctx, fit, func(client *session) (err error) {
				modTime, err = client.read(file, s.isUnmeasured(file), p, offset)
				return err
			})
		})
		return modTime, err
	}
	return s.ahead.Open(file.Size, s.versions.Guard(s.URL(file.Path), file, read)), nil
}

func newEntry(name string, info fs.FileInfo) storage.Entry {
	version := strconv.FormatUint(status(info).GetFileId(), 10)
	return storage.Entry{
		Path: name, IsDir: info.IsDir(), Size: info.Size(), ModTime: info.ModTime(), Version: version,
		Withheld: fs.ModePerm &^ info.Mode(), Group: status(info).GetGroup(),
	}
}

func status(info fs.FileInfo) *gohdfs.FileStatus { return info.Sys().(*gohdfs.FileStatus) }
