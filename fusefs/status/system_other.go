//go:build !linux

package status

import (
	"errors"
	"net"
)

func peerOf(*net.UnixConn) (user int, _ error) { return 0, errors.ErrUnsupported }

func realPath(string) (string, error) { return "", errors.ErrUnsupported }
