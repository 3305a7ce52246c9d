package hdfs

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"seqfs/internal/storage"
)

// writeStall is longer than the limit for reads, since a write waits for the disks of a whole pipeline.
const writeStall = time.Minute

// checksumChunk is how many bytes the library sums at a time.
const checksumChunk = 512

// An output has a session of its own, because the lease on a file belongs to the client that created it.
type output struct {
	*draft
	life context.Context    // its sessions close when this ends
	end  context.CancelFunc // safe to call during a write

	session *session
	writer  *gohdfs.FileWriter
	size    int64  // of all that has been written
	tail    []byte // the last of it
	dead    []deadNode

	isClosed bool
}

func (s *store) Create(target string, options storage.CreateOptions) (storage.Output, error) {
	d, mode, err := s.newDraft(target, options, false)
	if err != nil {
		return nil, err
	}
	out := &output{draft: d}
	out.life, out.end = context.WithCancel(context.Background())
	if err := out.open(s.cluster.limits, func(s *session) (*gohdfs.FileWriter, error) {
		return s.create(d.path, 0o666&mode)
	}); err != nil {
		out.Discard()
		return nil, err
	}
	return out, nil
}

func (s *session) create(name string, mode fs.FileMode) (*gohdfs.FileWriter, error) {
	defaults, err := s.ServerDefaults()
	if err != nil {
		return nil, err
	}
	conf := s.watch.site.conf
	replication, badReplication := conf.Number("dfs.replication", int64(defaults.Replication))
	blockSize, badBlockSize := conf.Number("dfs.blocksize", defaults.BlockSize)
	if err := cmp.Or(badReplication, badBlockSize); err != nil {
		return nil, refusal{err}
	}
	if blockSize%checksumChunk != 0 {
		return nil, refusal{fmt.Errorf("dfs.blocksize must be a multiple of %d", checksumChunk)}
	}
	if err := s.RemoveAll(name); err != nil { // an earlier attempt may have made it
		return nil, err
	}
	writer, err := s.CreateFile(name, int(replication), blockSize, mode)
	if err != nil {
		return nil, err
	}
	info, err := s.Stat(name)
	if err == nil && status(info).GetEcPolicy() != nil {
		return nil, errErasureCoded
	}
	return writer, err
}

// Write gives the library no empty piece: it would start a block, and an empty block never completes.
func (o *output) Write(p []byte) (n int, err error) {
	for piece := range slices.Chunk(p, maxPiece) {
		o.remember(piece)
		if err := o.persist(func() error { _, err := o.writer.Write(piece); return err }, nil); err != nil {
			return n, err
		}
		n += len(piece)
	}
	return n, nil
}

func (o *output) Commit() error {
	if err := o.close(); err != nil {
		return err
	}
	return o.draft.Commit()
}

// Reread reads the draft back from the DataNodes.
func (o *output) Reread() (storage.File, int64, error) {
	if err := o.close(); err != nil {
		return nil, 0, err
	}
	entry, err := o.store.Stat(o.path)
	if err != nil {
		return nil, 0, err
	}
	file, err := o.store.Open(entry)
	return file, entry.Size, err
}

func (o *output) close() error {
	if o.isClosed {
		return nil
	}
	defer o.end()
	err := o.persist(o.finish, o.finish)
	o.isClosed = err == nil
	return err
}

// finish syncs and closes the draft. The NameNode refuses to close it until the DataNodes have reported the last block.
func (o *output) finish() error {
	if err := o.writer.Hsync(); err != nil {
		return err
	}
	err, longest := o.writer.Close(), o.store.cluster.limits.Patience
	for pause := 10 * time.Millisecond; gohdfs.IsErrReplicating(err) && pause < longest; pause *= 2 {
		time.Sleep(pause)
		err = o.writer.Close()
	}
	return err
}

func (o *output) Discard() {
	o.end()
	o.draft.Discard()
}

type outputDir struct {
	*draft
	withhold fs.FileMode
}

func (s *store) CreateDir(target string, options storage.CreateOptions) (storage.OutputDir, error) {
	d, mode, err := s.newDraft(target, options, true)
	if err != nil {
		return nil, err
	}
	err = s.call("create", target, func(client *session) error {
		if _, err := client.Stat(path.Dir(d.path)); err != nil {
			return err
		}
		return client.MkdirAll(d.path, mode) // unlike Mkdir, it can be tried again
	})
	if err != nil {
		return nil, err
	}
	return outputDir{d, options.Withhold}, nil
}

func (o outputDir) Create(name string) (storage.Output, error) {
	if dir := path.Dir(name); dir != "." {
		if err := o.store.MakeDirs(path.Join(o.path, dir), o.withhold); err != nil {
			return nil, err
		}
	}
	return o.store.Create(path.Join(o.path, name), storage.CreateOptions{Withhold: o.withhold})
}
