// Package webhdfs reads HDFS through its HTTP interface, at the NameNodes or at an HttpFS gateway, as a storage.Store.
// The servers decode and decrypt, so it reads erasure-coded files and encryption zones too. Paths are absolute.
package webhdfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"seqfs/internal/parallel"
	"seqfs/internal/storage"
	"seqfs/internal/storage/hadoopconf"
	"seqfs/internal/storage/internal/growth"
	"seqfs/internal/storage/internal/readahead"
	"seqfs/internal/storage/internal/retry"
)

// recentTime is the age up to which ReadDir suspects a file of being open. A listing does not tell, and asking costs
// two requests for each file. An older file that turns out to be open fails when its end is read, and is a suspect
// from then on.
const recentTime = 24 * time.Hour

var errReadOnly = fmt.Errorf("%w: seqfs writes to HDFS only through hdfs://", errors.ErrUnsupported)

type store struct {
	*client
	ahead     *readahead.Pool
	versions  growth.Memory
	foundOpen sync.Map // has the Version of each old file that a read has found open
}

// New returns the store at the authority of a URL whose scheme is webhdfs or swebhdfs: a nameservice, a host or
// host:port, or "" for fs.defaultFS. It reads the Hadoop configuration that the environment names.
func New(scheme, authority string) (storage.Store, error) {
	conf, err := hadoopconf.Load()
	if err == nil && authority == "" {
		authority, err = conf.DefaultAuthority(scheme)
	}
	if err != nil {
		return nil, err
	}
	return &store{client: newClient(conf, scheme, authority), ahead: readahead.NewPool(readahead.Parallel)}, nil
}

// fileStatus is the protocol's FileStatus.
type fileStatus struct {
	PathSuffix       string
	Type             string
	Length           int64
	ModificationTime int64
	FileID           uint64 // missing behind an old gateway
	Permission       string
	Group            string
}

func (f fileStatus) entry(name string) storage.Entry {
	mode, _ := strconv.ParseUint(f.Permission, 8, 32) // if the server names no permissions, all count as withheld
	entry := storage.Entry{
		Path: name, IsDir: f.Type == "DIRECTORY", Size: max(f.Length, 0), ModTime: time.UnixMilli(f.ModificationTime),
		Withheld: fs.ModePerm &^ fs.FileMode(mode), Group: f.Group,
	}
	if f.FileID != 0 {
		entry.Version = strconv.FormatUint(f.FileID, 10)
	}
	return entry
}

func (s *store) Stat(name string) (entry storage.Entry, err error) {
	name = path.Join("/", name)
	err = s.do(context.Background(), "stat", name, func(c *call) (err error) {
		entry, err = c.stat()
		return err
	})
	if err != nil || entry.IsDir {
		return entry, err
	}
	return s.measure(entry)
}

func (c *call) stat() (storage.Entry, error) {
	var reply struct{ FileStatus *fileStatus }
	if err := c.ask("GETFILESTATUS", nil, &reply); err != nil {
		return storage.Entry{}, err
	}
	if reply.FileStatus == nil {
		return storage.Entry{}, errNotWebHDFS
	}
	return reply.FileStatus.entry(c.path), nil
}

func (s *store) ReadDir(dir string) ([]storage.Entry, error) {
	dir = path.Join("/", dir)
	var entries []storage.Entry
	for last, hasMore := "", true; hasMore; {
		var page []fileStatus
		err := s.do(context.Background(), "list", dir, func(c *call) (err error) {
			page, hasMore, err = c.listAfter(last)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, status := range page {
			last = status.PathSuffix
			entries = append(entries, status.entry(path.Join(dir, last)))
		}
	}
	return parallel.Collect(parallel.Requests, entries, func(file storage.Entry) (storage.Entry, error) {
		_, wasOpen := s.foundOpen.Load(file.Version)
		if file.IsDir || !wasOpen && time.Since(file.ModTime) > recentTime && file.Size > 0 {
			return file, nil
		}
		measured, _ := s.measure(file) // the caller may not want the file, and a read will say what is wrong
		return measured, nil
	})
}

// listAfter returns the next page of a directory. A server that cannot page sends it all.
func (c *call) listAfter(last string) (page []fileStatus, hasMore bool, err error) {
	type listing struct {
		FileStatuses *struct{ FileStatus []fileStatus }
	}
	var reply struct {
		DirectoryListing struct {
			PartialListing   listing
			RemainingEntries int
		}
	}
	batch := &reply.DirectoryListing
	err = c.ask("LISTSTATUS_BATCH", url.Values{"startafter": {last}}, &reply)
	if last == "" && mentions(err, "IllegalArgumentException", "UnsupportedOperationException", "QueryParamException") {
		err = c.ask("LISTSTATUS", nil, &batch.PartialListing)
	}
	switch {
	case err != nil:
		return nil, false, err
	case batch.PartialListing.FileStatuses == nil:
		return nil, false, errNotWebHDFS
	}
	page, hasMore = batch.PartialListing.FileStatuses.FileStatus, batch.RemainingEntries > 0
	if hasMore && (len(page) == 0 || page[len(page)-1].PathSuffix == last) {
		return nil, false, retry.Permanent(errors.New("the server cut the listing short"))
	}
	for _, status := range page {
		switch name := status.PathSuffix; {
		case name == "":
			return nil, false, retry.Permanent(syscall.ENOTDIR)
		case strings.Contains(name, "/") || slices.Contains([]string{".", ".."}, name):
			return nil, false, retry.Permanent(fmt.Errorf("the server listed %q, which lies elsewhere", name))
		}
	}
	return page, hasMore, nil
}

func (s *store) Create(name string, _ storage.CreateOptions) (storage.Output, error) {
	return nil, retry.Failure("create", s.URL(name), errReadOnly)
}

func (s *store) CreateDir(name string, _ storage.CreateOptions) (storage.OutputDir, error) {
	return nil, retry.Failure("create", s.URL(name), errReadOnly)
}

func (s *store) MakeDirs(name string, _ fs.FileMode) error {
	return retry.Failure("mkdir", s.URL(name), errReadOnly)
}

func (s *store) Remove(name string) error { return retry.Failure("remove", s.URL(name), errReadOnly) }
