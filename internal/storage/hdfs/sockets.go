package hdfs

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A line is a client's connection to one kind of node. The library sets no deadline before a DataNode's first reply and
// leaks sockets that fail, so the line does the dialing. A client talks to one node of a kind at a time, and so each
// new socket closes the one before.
type line struct {
	stall     time.Duration
	hasDialed atomic.Bool
	broken    atomic.Bool // a socket has failed while being read

	mu      sync.Mutex
	address string // the last one dialed
	socket  *socket
}

// dial returns a socket that is closed when ctx ends.
func (l *line) dial(ctx context.Context, address string) (*socket, error) {
	l.hasDialed.Store(true)
	conn, err := (&net.Dialer{Timeout: l.stall}).DialContext(ctx, "tcp", address)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.address = address
	if err != nil {
		return nil, err
	}
	if l.socket != nil {
		_ = l.socket.Close()
	}
	l.socket = &socket{Conn: conn, line: l, stall: l.stall, forget: context.AfterFunc(ctx, func() { _ = conn.Close() })}
	return l.socket, nil
}

func (l *line) lastAddress() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.address
}

// A socket fails any read or write that stalls.
type socket struct {
	net.Conn
	line   *line
	stall  time.Duration // for reads
	forget func() bool
}

func (s *socket) Read(p []byte) (n int, err error) {
	if err = s.SetReadDeadline(time.Now().Add(s.stall)); err == nil {
		n, err = s.Conn.Read(p)
	}
	if err != nil {
		s.line.broken.Store(true)
	}
	return n, err
}

func (s *socket) Write(p []byte) (int, error) {
	if err := s.SetWriteDeadline(time.Now().Add(s.line.stall)); err != nil {
		return 0, err
	}
	return s.Conn.Write(p)
}

func (s *socket) Close() error {
	s.forget()
	return s.Conn.Close()
}
