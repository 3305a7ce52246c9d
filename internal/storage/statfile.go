package storage

import "io/fs"

// StatFile is Stat for a caller that wants only a file: a directory counts as missing. That spares S3 a request.
func StatFile(store Store, path string) (Entry, error) {
	if direct, ok := store.(interface{ StatFile(string) (Entry, error) }); ok {
		return direct.StatFile(path)
	}
	entry, err := store.Stat(path)
	if err == nil && entry.IsDir {
		return Entry{}, &fs.PathError{Op: "stat", Path: store.URL(path), Err: fs.ErrNotExist}
	}
	return entry, err
}
