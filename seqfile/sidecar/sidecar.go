// Package sidecar checks a file against the checksums that Hadoop's local file system keeps beside it.
package sidecar

import "path"

// Path returns the path of the sidecar of the file at a slash-separated path.
func Path(file string) string {
	dir, name := path.Split(file)
	return dir + "." + name + ".crc"
}
