//go:build !unix

package scratch

import (
	"errors"
	"os"
)

const canMap = false

func mapShared(*os.File, int) ([]byte, error) { return nil, errors.ErrUnsupported }

func unmap([]byte) {}
