// Package hdfs reads and writes the Hadoop Distributed File System as a storage.Store. Paths are absolute.
package hdfs

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"strconv"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"
	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"seqfs/internal/parallel"
	"seqfs/internal/storage"
	"seqfs/internal/storage/internal/readahead"
)

// recentTime is the age up to which List suspects a file of being open. A listing does not tell, and asking costs two
// calls for each file. An older file that turns out to be open fails when it is read.
const recentTime = 24 * time.Hour

type store struct {
	authority string
	conf      hadoopconf.HadoopConf
	cluster   *cluster
	ahead     *readahead.Pool
}

// New returns the store at the authority of an hdfs:// URL: a nameservice, a NameNode's host or host:port, or "" for
// fs.defaultFS. It reads the Hadoop configuration that the environment names, and connects at first use.
func New(authority string) (storage.Store, error) {
	conf, err := hadoopconf.LoadFromEnvironment()
	if err != nil {
		return nil, fmt.Errorf("read the Hadoop configuration: %w", err)
	}
	if authority, err = resolveAuthority(conf, authority); err != nil {
		return nil, err
	}
	options := gohdfs.ClientOptionsFromConf(conf)
	options.Addresses = nameNodes(conf, authority)
	options.DatanodeRecovery = true
	ahead := readahead.NewPool(readahead.Streamed)
	return &store{authority: authority, conf: conf, cluster: newCluster(options), ahead: ahead}, nil
}

func (s *store) URL(name string) string { return "hdfs://" + s.authority + path.Join("/", name) }

// call runs work on any session, within the limits.
func (s *store) call(op, name string, work func(*session) error) error {
	anyWillDo := func(*session) int { return 0 }
	return s.cluster.limits.Do(context.Background(), op, s.URL(name), func(ctx context.Context) error {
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

// List reads the directories of each level in parallel.
func (s *store) List(dir string, skip func(name string) bool) ([]storage.Entry, error) {
	var files []storage.Entry
	for level := []string{path.Join("/", dir)}; len(level) > 0; {
		listings, err := parallel.Collect(maxSessions, level, s.ReadDir)
		if err != nil {
			return nil, err
		}
		level = nil
		for _, listing := range listings {
			for _, entry := range listing {
				switch {
				case skip != nil && skip(path.Base(entry.Path)):
				case entry.IsDir:
					level = append(level, entry.Path)
				default:
					files = append(files, entry)
				}
			}
		}
	}
	return files, nil
}

func (s *store) ReadDir(dir string) (entries []storage.Entry, err error) {
	err = s.call("list", dir, func(client *session) error {
		infos, err := client.ReadDir(dir)
		entries = make([]storage.Entry, len(infos))
		for i, info := range infos {
			entries[i] = newEntry(path.Join(dir, info.Name()), info)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return parallel.Collect(maxSessions, entries, func(file storage.Entry) (storage.Entry, error) {
		if file.IsDir || time.Since(file.ModTime) > recentTime && file.Size > 0 {
			return file, nil
		}
		measured, _ := s.measure(file) // a file that cannot be measured fails when it is read
		return measured, nil
	})
}

// Remove removes a file, or an empty directory.
func (s *store) Remove(name string) error {
	return s.call("remove", name, func(client *session) error { return client.Remove(name) })
}

// MakeDirs makes dir, and those above it that are missing.
func (s *store) MakeDirs(dir string, withhold fs.FileMode) error {
	mask, err := umask(s.conf)
	if err != nil {
		return err
	}
	return s.call("mkdir", dir, func(client *session) error { return client.MkdirAll(dir, fs.ModePerm&^mask&^withhold) })
}

// measure corrects the size of a file that is open for writing. A file that cannot be read keeps its size: the caller
// may not want it, and a read will say what is wrong.
func (s *store) measure(file storage.Entry) (storage.Entry, error) {
	err := s.call("stat", file.Path, func(client *session) error {
		r, err := client.open(file)
		if err == nil {
			file.Size = r.length
		} else if isPermanent(err) {
			return nil
		}
		return err
	})
	return file, err
}

func (s *store) Open(file storage.Entry) (storage.File, error) {
	return s.ahead.Open(file.Size, func(ctx context.Context, p []byte, offset int64) error {
		fit := func(s *session) int { return s.reader.fit(file, offset) }
		return s.cluster.limits.Do(ctx, "read", s.URL(file.Path), func(ctx context.Context) error {
			return s.cluster.use(ctx, fit, func(client *session) error { return client.read(file, p, offset) })
		})
	}), nil
}

func newEntry(name string, info fs.FileInfo) storage.Entry {
	version := strconv.FormatUint(status(info).GetFileId(), 10)
	return storage.Entry{
		Path: name, IsDir: info.IsDir(), Size: info.Size(), ModTime: info.ModTime(), Version: version,
		Withheld: fs.ModePerm &^ info.Mode(),
	}
}

func status(info fs.FileInfo) *gohdfs.FileStatus { return info.Sys().(*gohdfs.FileStatus) }
