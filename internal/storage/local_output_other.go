//go:build !linux

package storage

import "errors"

func renameExclusive(int, string, string) error { return errors.ErrUnsupported }

func openNameless(int, string, uint32) (int, error) { return -1, errors.ErrUnsupported }

func linkNameless(int, int, string) error { return errors.ErrUnsupported }
