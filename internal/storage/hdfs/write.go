package hdfs

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"seqfs/internal/storage"
	"seqfs/internal/storage/internal/retry"
)

// writeStall is longer than the limit for reads, since a write waits for the disks of a whole pipeline and cannot be
// tried again.
const writeStall = time.Minute

// An output has a session of its own, because the lease on a file belongs to the client that created it.
type output struct {
	*draft
	session *session
	writer  *gohdfs.FileWriter
}

func (s *store) Create(target string, options storage.CreateOptions) (storage.Output, error) {
	d, mode, err := s.newDraft(target, options.Replace, false)
	if err != nil {
		return nil, err
	}
	out := &output{draft: d}
	err = s.cluster.limits.Do(context.Background(), "create", s.URL(target), func(ctx context.Context) (err error) {
		if out.session, err = s.cluster.connect(ctx, writeStall); err != nil {
			return err
		}
		defer context.AfterFunc(ctx, out.session.abort)()
		if err = out.start(0o666 & mode &^ options.Withhold); err != nil {
			s.cluster.fail(out.session)
		}
		return interpret(err)
	})
	if err != nil {
		d.Discard()
		return nil, err
	}
	return out, nil
}

func (o *output) start(mode fs.FileMode) error {
	defaults, err := o.session.ServerDefaults()
	if err != nil {
		return err
	}
	if err := o.session.RemoveAll(o.path); err != nil { // an earlier attempt may have made it
		return err
	}
	o.writer, err = withKeyServer(o.session, func() (*gohdfs.FileWriter, error) {
		return o.session.CreateFile(o.path, defaults.Replication, defaults.BlockSize, mode)
	})
	if err != nil {
		return err
	}
	info, err := o.session.Stat(o.path)
	if err == nil && status(info).GetEcPolicy() != nil {
		return fmt.Errorf("%w: write to a replicated directory, not %s", errErasureCoded, path.Dir(o.target))
	}
	return err
}

func (o *output) Write(p []byte) (int, error) {
	if len(p) == 0 {
		return 0, nil // the library would start a block, and an empty block never completes
	}
	n, err := o.writer.Write(p)
	return n, retry.Failure("write", o.store.URL(o.target), explain(err))
}

func (o *output) Commit() error {
	defer o.session.close()
	url := o.store.URL(o.target)
	if err := o.writer.Hsync(); err != nil {
		return retry.Failure("write", url, explain(err))
	}
	err := o.store.cluster.limits.Do(context.Background(), "write", url, func(context.Context) error {
		err := o.writer.Close()
		if err == nil || gohdfs.IsErrReplicating(err) { // the DataNodes have yet to report the last block
			return err
		}
		return retry.Permanent(explain(err))
	})
	if err != nil {
		return err
	}
	return o.draft.Commit()
}

func (o *output) Discard() {
	o.session.close()
	o.draft.Discard()
}

type outputDir struct {
	*draft
	withhold fs.FileMode
}

func (s *store) CreateDir(target string, options storage.CreateOptions) (storage.OutputDir, error) {
	d, mode, err := s.newDraft(target, options.Replace, true)
	if err != nil {
		return nil, err
	}
	err = s.call("create", target, func(client *session) error {
		if _, err := client.Stat(path.Dir(d.path)); err != nil {
			return err
		}
		return client.MkdirAll(d.path, mode&^options.Withhold) // unlike Mkdir, it can be tried again
	})
	if err != nil {
		return nil, err
	}
	return outputDir{d, options.Withhold}, nil
}

func (o outputDir) Create(name string) (storage.Output, error) {
	return o.store.Create(path.Join(o.path, name), storage.CreateOptions{Withhold: o.withhold})
}
