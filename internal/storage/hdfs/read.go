package hdfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"strconv"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"seqfs/internal/storage"
	"seqfs/internal/storage/internal/growth"
)

// recheckTime is how long a reader goes without asking whether its file has changed. It cannot stray into a file that
// took its name, since it holds block ids. But a block that is truncated and then appended to keeps its id.
const recheckTime = time.Second

var (
	errTransferBroke = errors.New("a DataNode failed during the read")
	errLagging       = errors.New("a DataNode has less of the open file than another has shown")
	errStillOpen     = fmt.Errorf("%w: it is still open for writing, and holds more than was listed", storage.ErrChanged)
)

// A reader is an open file, with its transfer from a DataNode left running for a read that continues it.
type reader struct {
	*gohdfs.FileReader
	file     storage.Entry
	length   int64 // what can be read, which in an open file is more than the NameNode knows of
	position int64 // where the transfer has got to, or -1
	checked  time.Time
}

// fit rates how much of the work of reading file at offset r has already done. R may be nil.
func (r *reader) fit(file storage.Entry, offset int64) int {
	switch {
	case r == nil:
		return 1
	case r.file != file:
		return 0 // another read may yet continue it
	case r.position != offset:
		return 2
	}
	return 3
}

// open returns a reader that knows the file's blocks and length.
func (s *session) open(file storage.Entry) (*reader, error) {
	opened, err := withKeyServer(s, func() (*gohdfs.FileReader, error) { return s.Open(file.Path) })
	if err != nil {
		return nil, changedIfGone(err)
	}
	if !isSame(file, opened.Stat()) {
		return nil, storage.ErrChanged
	}
	if status(opened.Stat()).GetEcPolicy() != nil {
		// The library would take the stripes for replicas.
		return nil, errErasureCoded
	}
	if _, err := opened.Read(nil); err != nil && !errors.Is(err, io.EOF) { // loads the blocks, and starts no transfer
		return nil, changedIfGone(err)
	}
	return &reader{FileReader: opened, file: file, length: trueLength(opened), position: -1}, nil
}

// read fills p from offset in file, and returns the time of the version that it has read. If the file is unmeasured,
// more bytes than it was listed with are not growth.
func (s *session) read(file storage.Entry, isUnmeasured bool, p []byte, offset int64) (modTime time.Time, err error) {
	r := s.reader
	s.reader = nil // until this read has succeeded
	if r == nil || r.file != file {
		if r, err = s.open(file); err != nil {
			return modTime, err
		}
		if r.length < file.Size { // a file that was truncated has failed by now, for its time
			return modTime, errLagging
		}
		if isUnmeasured && file.Size == r.Stat().Size() && r.length > file.Size {
			return modTime, errStillOpen
		}
	}
	if err := s.transfer(r, p, offset); err != nil {
		return modTime, err
	}
	// The first check also catches a file that was replaced between the two calls of open.
	if now := time.Now(); now.Sub(r.checked) > recheckTime {
		info, err := s.Stat(file.Path)
		switch {
		case err != nil:
			return modTime, changedIfGone(err)
		case !isSame(file, info):
			return modTime, storage.ErrChanged
		case !info.ModTime().Equal(r.Stat().ModTime()): // r may hold blocks that the file no longer has
			return s.read(file, isUnmeasured, p, offset)
		}
		r.checked = now
	}
	s.reader = r
	return r.Stat().ModTime(), nil
}

func (s *session) transfer(r *reader, p []byte, offset int64) error {
	s.dataNode.broken.Store(false)
	if err := r.moveTo(offset); err != nil {
		return err
	}
	if _, err := io.ReadFull(r, p); err != nil {
		return s.explainHangUp(err)
	}
	if s.dataNode.broken.Load() {
		// The library went on at another replica, but kept the bytes of the broken packet without checking their sums.
		return errTransferBroke
	}
	r.position += int64(len(p))
	return nil
}

// explainHangUp recognises a DataNode that wants a handshake, and so closes the connection without a word. In a secure
// cluster, all do that are not on a privileged port.
func (s *session) explainHangUp(err error) error {
	_, port, _ := net.SplitHostPort(s.dataNode.lastAddress())
	number, _ := strconv.Atoi(port)
	isSecure := s.login.KerberosClient != nil || s.login.Token != nil
	if err == nil || !isSecure || s.login.DataTransferProtection != "" || number < 1024 || !s.dataNode.broken.Load() {
		return err
	}
	if defaults, failure := s.ServerDefaults(); failure != nil || defaults.EncryptDataTransfer {
		return err
	}
	return refusal{errors.New("the DataNodes hang up: set dfs.data.transfer.protection as the cluster has it")}
}

// moveTo goes by way of 0, which ends the transfer. Seek tries to skip within a running transfer, but mistakes an
// offset in the file for one in the block, and can then deliver the bytes of another block.
func (r *reader) moveTo(offset int64) error {
	if r.position == offset {
		return nil
	}
	r.position = offset
	if _, err := r.Seek(0, io.SeekStart); err != nil {
		return err
	}
	_, err := r.Seek(offset, io.SeekStart)
	return err
}

func isSame(file storage.Entry, info fs.FileInfo) bool {
	return growth.MayBeSame(file, newEntry(file.Path, info))
}

func changedIfGone(err error) error {
	remote, isRemote := errors.AsType[javaException](err) // as the library gives it when it asks for blocks
	if errors.Is(err, fs.ErrNotExist) || isRemote && remote.Exception() == "java.io.FileNotFoundException" {
		return storage.ErrChanged
	}
	return err
}
