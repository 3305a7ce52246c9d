//go:build !linux

package storage

import "errors"

func renameExclusive(int, string, string) error { return errors.ErrUnsupported }
