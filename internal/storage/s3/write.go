package s3

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"seqfs/internal/storage"
	"seqfs/internal/storage/internal/drafts"
	"seqfs/internal/storage/internal/retry"
)

var errIsDir = errors.New("it is a directory, and only a file can be replaced")

func (s *store) Remove(name string) error {
	return s.call(context.Background(), s.limits, "remove", name, func(ctx context.Context, attempt option) error {
		request := &awss3.DeleteObjectInput{Bucket: &s.bucket, Key: aws.String(keyOf(name))}
		_, err := s.client.DeleteObject(ctx, request, attempt)
		return err
	})
}

// MakeDirs has nothing to do: a directory exists once a key starts with it.
func (s *store) MakeDirs(string, fs.FileMode) error { return nil }

// isAbsent reports whether err, from a look at an output's place, shows nothing there. A user may be allowed to write
// and not to look: then the condition on the write is the only guard.
func isAbsent(err error) bool {
	return errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errNoBucket) || errors.Is(err, fs.ErrPermission)
}

// Create leaves permissions to the bucket's policy. A small cache file that may replace another costs one request.
func (s *store) Create(name string, options storage.CreateOptions) (storage.Output, error) {
	if options.Cache && options.Replace {
		return output{upload: s.newUpload(name, true), isCache: true}, nil
	}
	old, err := s.Stat(name)
	switch {
	case keyOf(name) == prefixOf(name):
		err = errors.New("the name of a file cannot end with a slash")
	case isAbsent(err):
		err = nil
	case err != nil:
	case !options.Replace:
		err = fs.ErrExist
	case old.IsDir:
		err = errIsDir
	}
	if err != nil {
		return nil, retry.Failure("create", s.URL(name), err)
	}
	return output{upload: s.newUpload(name, options.Replace)}, nil
}

type output struct {
	*upload
	isCache bool
}

func (o output) Commit() error {
	if o.isCache {
		return o.publish()
	}
	s := o.store
	if !o.replace {
		// Some servers ignore the condition on the write.
		if err := s.checkFree(o.path, s.StatFile); err != nil {
			return err
		}
	}
	// Hadoop keeps no sidecar on S3, but one may have been copied there.
	dir, base := path.Split(o.path)
	if sidecar, err := s.head(dir + drafts.Sidecar(base)); err == nil {
		if err := s.Remove(sidecar.Path); err != nil {
			return err
		}
	}
	return o.publish()
}

func (s *store) checkFree(name string, stat func(string) (storage.Entry, error)) error {
	_, err := stat(name)
	if err == nil {
		err = fs.ErrExist
	} else if isAbsent(err) {
		return nil
	}
	return retry.Failure("create", s.URL(name), err)
}

// An outputDir keeps its members as unfinished uploads. S3 cannot show several objects in one step, so Commit publishes
// them one straight after another, in the order in which they were committed.
type outputDir struct {
	store   *store
	path    string
	replace bool

	mu        sync.Mutex
	started   []*upload
	committed []*upload
}

func (s *store) CreateDir(name string, options storage.CreateOptions) (storage.OutputDir, error) {
	d := &outputDir{store: s, path: "/" + strings.TrimSuffix(prefixOf(name), "/"), replace: options.Replace}
	if _, err := d.replaced(); err != nil {
		return nil, err
	}
	return d, nil
}

func (d *outputDir) Create(name string) (storage.Output, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	u := d.store.newUpload("/"+prefixOf(d.path)+name, d.replace)
	d.started = append(d.started, u)
	return &member{upload: u, dir: d}, nil
}

// replaced returns the objects that must give way, or an error if they may not.
func (d *outputDir) replaced() ([]storage.Entry, error) {
	s := d.store
	if !d.replace {
		return nil, s.checkFree(d.path, s.Stat)
	}
	if _, err := s.head(d.path); err == nil {
		return nil, retry.Failure("create", s.URL(d.path), drafts.ErrNotMapFile)
	}
	entries, err := s.ReadDir(d.path)
	if err != nil {
		return nil, err
	}
	infos := make([]fs.FileInfo, len(entries))
	for i, entry := range entries {
		infos[i] = fileInfo{entry}
	}
	err = drafts.CheckOnlyMapFile(infos, func(info fs.FileInfo, p []byte) error {
		return s.fetch(context.Background(), info.(fileInfo).entry, p, 0)
	})
	return entries, retry.Failure("create", s.URL(d.path), err)
}

func (d *outputDir) Commit() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	old, err := d.replaced()
	if err != nil {
		return err
	}
	// The old data stays until the new takes its key. All else goes first: no reader may pair it with the new data.
	for _, entry := range old {
		if len(d.committed) > 0 && entry.Path == d.committed[0].path {
			continue
		}
		if err := d.store.Remove(entry.Path); err != nil {
			return err
		}
	}
	for i, u := range d.committed {
		if err := u.publish(); err != nil {
			return errors.Join(err, d.withdraw(d.committed[:i], len(old) > 0))
		}
	}
	return nil
}

// withdraw removes the members of a directory that cannot be finished, unless they are all that is left of its data.
func (d *outputDir) withdraw(published []*upload, hasReplaced bool) error {
	for _, u := range published {
		if hasReplaced {
			return fmt.Errorf("%s is new and whole, but the rest of its directory is missing", d.store.URL(u.path))
		}
		if err := d.store.Remove(u.path); err != nil {
			return err
		}
	}
	return nil
}

func (d *outputDir) Discard() {
	d.mu.Lock()
	defer d.mu.Unlock()
	var aborts sync.WaitGroup
	for _, u := range d.started {
		aborts.Go(u.Discard)
	}
	aborts.Wait()
}

// A member is a file of an outputDir.
type member struct {
	*upload
	dir         *outputDir
	isCommitted bool // guarded by dir.mu
}

func (m *member) Commit() error {
	if err := m.flush(); err != nil {
		return err
	}
	m.dir.mu.Lock()
	defer m.dir.mu.Unlock()
	m.dir.committed, m.isCommitted = append(m.dir.committed, m.upload), true
	return nil
}

func (m *member) Discard() {
	m.dir.mu.Lock()
	defer m.dir.mu.Unlock()
	if !m.isCommitted {
		m.upload.Discard()
	}
}

// fileInfo shows an Entry as an fs.FileInfo.
type fileInfo struct{ entry storage.Entry }

func (f fileInfo) Name() string       { return path.Base(f.entry.Path) }
func (f fileInfo) Size() int64        { return f.entry.Size }
func (f fileInfo) ModTime() time.Time { return f.entry.ModTime }
func (f fileInfo) IsDir() bool        { return f.entry.IsDir }
func (f fileInfo) Sys() any           { return nil }

func (f fileInfo) Mode() fs.FileMode {
	if f.IsDir() {
		return fs.ModeDir
	}
	return 0
}
