package main

import (
	"fmt"
	"regexp"

	"seqfs/seqfile/storage"
)

// urlScheme matches the start of an argument that is a URL rather than a local path.
var urlScheme = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*)://`)

// locate returns the store that a command-line argument names, and the path within it.
func locate(arg string) (storage.Store, string, error) {
	if match := urlScheme.FindStringSubmatch(arg); match != nil {
		return nil, "", fmt.Errorf("%s:// is not supported: give a local path", match[1])
	}
	return storage.Local, arg, nil
}
