package main

import (
	"errors"
	"os"
	"path/filepath"

	"seqfs/index"
)

const (
	logName    = "seqfs.log"
	maxLogSize = 8 << 20
)

// sharedLog is the log of all of a user's servers. Each message opens it anew, so that it stays within its bound
// however long a server runs.
type sharedLog struct{}

func (sharedLog) Write(message []byte) (int, error) {
	f, err := openLog()
	if err != nil {
		return 0, err
	}
	n, err := f.Write(message)
	return n, errors.Join(err, f.Close())
}

// openLog opens the shared log. One that has grown large makes way for a new one.
func openLog() (*os.File, error) {
	dir, err := index.CacheDir()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, logName)
	if info, err := os.Stat(path); err == nil && info.Size() > maxLogSize {
		_ = os.Rename(path, path+".old") // another server may have been quicker
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}
