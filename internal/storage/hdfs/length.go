package hdfs

import (
	"errors"
	"io"
	"sort"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"seqfs/internal/storage"
)

// A NameNode does not know how much of an open file has been flushed, nor does its listing say which files are open.
// To ask costs two calls for each file, so a listing asks only about suspects: the files that are dated within
// recentTime, that look empty, or that were found open before. Any other that proves to be open fails when it is read,
// and is a suspect from then on.
const recentTime = 24 * time.Hour

func (s *store) isSuspect(file storage.Entry) bool {
	_, wasOpen := s.openFiles.Load(file.Version)
	return wasOpen || file.Size == 0 || time.Since(file.ModTime) < recentTime
}

// A measurement is the greatest length that an open file is known to have had. A later answer can be less,
// since each DataNode learns of a flush in its own time.
type measurement struct {
	length    int64
	modTime   time.Time // which closing or truncating the file changes
	succeeded bool      // at the last try
}

// wasMeasured reports whether file's size came from measure.
func (s *store) wasMeasured(file storage.Entry) bool {
	if last, wasOpen := s.openFiles.Load(file.Version); wasOpen {
		return last.(measurement).succeeded
	}
	return s.isSuspect(file)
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
			if size > file.Size || wasOpen && time.Since(file.ModTime) >= recentTime {
				s.openFiles.Store(file.Version, measurement{size, file.ModTime, true})
			} else { // if it grows after all, its date makes it a suspect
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
