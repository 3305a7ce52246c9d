package hdfs

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"sort"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"seqfs/internal/storage"
	"seqfs/internal/storage/internal/pb"
)

// listBatch is how many files have their blocks in memory at a time.
const listBatch = 1000

// list describes what a directory holds. A NameNode does not know how much of an open file has been flushed, and says
// which files are open only if it is asked for their blocks, as it is by a job.
func (s *session) list(dir string) (closed, open []storage.Entry, _ error) {
	s.watch.setMoreArguments("getListing", pb.Message{}.WithBool(3, true)) // needLocation
	listing, err := s.Open(dir)
	if err != nil {
		return nil, nil, err
	}
	for {
		infos, err := listing.Readdir(listBatch)
		if errors.As(err, new(*fs.PathError)) { // else it is nil, or io.EOF at the end
			return nil, nil, err
		}
		for _, info := range infos {
			entry := newEntry(path.Join(dir, info.Name()), info)
			if !entry.IsDir && mayBeOpen(status(info)) {
				open = append(open, entry)
			} else {
				closed = append(closed, entry)
			}
		}
		if len(infos) < listBatch {
			return closed, open, nil
		}
	}
}

// mayBeOpen is true too where a server has left out the blocks, or the file would be read short without a word.
func mayBeOpen(file *gohdfs.FileStatus) bool {
	return file.GetLocations() == nil || file.GetLocations().GetUnderConstruction()
}

// A measurement is the greatest length that an open file is known to have had. A later answer can be less,
// since each DataNode learns of a flush in its own time.
type measurement struct {
	length    int64
	modTime   time.Time // which closing or truncating the file changes
	succeeded bool      // at the last try
}

// isUnmeasured reports whether file is open, and has the size that the NameNode knows for want of a better one.
func (s *store) isUnmeasured(file storage.Entry) bool {
	last, wasOpen := s.openFiles.Load(file.Version)
	return wasOpen && !last.(measurement).succeeded
}

// measure corrects the size of a file that is open for writing. A file that cannot be read, as when it has just been
// renamed, keeps the size that it was last known to have: the caller may not want it, and a read will say what is
// wrong.
func (s *store) measure(file storage.Entry) (storage.Entry, error) {
	last, wasOpen := s.openFiles.Load(file.Version)
	size := file.Size
	if wasOpen && last.(measurement).modTime.Equal(file.ModTime) {
		size = max(size, last.(measurement).length)
	}
	err := s.call("stat", file.Path, func(client *session) error {
		client.dataNode.hasDialed.Store(false)
		r, err := client.open(file)
		switch err = client.interpret(err); {
		case err == nil:
			size = max(size, r.length)
			if size > file.Size {
				s.openFiles.Store(file.Version, measurement{size, file.ModTime, true})
			} else {
				s.openFiles.Delete(file.Version)
			}
		case client.dataNode.hasDialed.Load() || errors.Is(err, errKeyServer): // an outage, but only for this file
			s.openFiles.Store(file.Version, measurement{size, file.ModTime, false})
		case !isPermanent(err):
			return err
		}
		return nil
	})
	file.Size = size
	return file, err
}

// trueLength finds the length that the library learnt from a DataNode. It shows only in how far Seek will go.
func trueLength(file *gohdfs.FileReader) int64 {
	known := file.Stat().Size()
	return known + int64(sort.Search(int(status(file.Stat()).GetBlocksize()), func(extra int) bool {
		_, err := file.Seek(known+int64(extra)+1, io.SeekStart)
		return err != nil
	}))
}
