package status

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"
)

// patience is how long either side waits for the other.
var patience = 5 * time.Second

// The reasons for which Ask gets no Report.
var (
	ErrNotOwner = errors.New("only the user who mounted it and root can ask")
	ErrNoServer = errors.New("its server has died, is older than this program, or runs in another network namespace")
	ErrNoAnswer = errors.New("its server does not answer")
)

// Serve answers questions about a mount of this process until the result is closed. Report must not block.
func (m Mount) Serve(report func() Report) (io.Closer, error) {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: m.socketPrefix() + rand.Text()})
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			conn, err := listener.AcceptUnix()
			switch {
			case errors.Is(err, net.ErrClosed):
				return
			case err != nil: // as when descriptors run out
				time.Sleep(100 * time.Millisecond)
			default:
				m.answer(conn, report)
			}
		}
	}()
	return listener, nil
}

func (m Mount) answer(conn *net.UnixConn, report func() Report) {
	defer conn.Close()
	if user, err := peerOf(conn); err != nil || !m.admits(user) {
		return
	}
	// A caller that gets no answer says so itself.
	_ = conn.SetWriteDeadline(time.Now().Add(patience))
	_ = json.NewEncoder(conn).Encode(report())
}

// Ask returns the Report of a mount's server.
func (m Mount) Ask() (Report, error) {
	report, err := m.ask()
	if err != nil {
		return Report{}, fmt.Errorf("%s: %w", m.Dir, err)
	}
	report.Dir = m.Dir // the server may know it under another path
	return report, nil
}

func (m Mount) ask() (report Report, _ error) {
	if !m.admits(os.Geteuid()) {
		return report, ErrNotOwner
	}
	conn, err := m.dial()
	if err != nil {
		return report, err
	}
	defer conn.Close()
	if err := conn.SetReadDeadline(time.Now().Add(patience)); err != nil {
		return report, err
	}
	err = json.NewDecoder(conn).Decode(&report)
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, io.EOF) {
		err = ErrNoAnswer
	}
	return report, err
}

// dial connects to the socket for this mount on which its owner listens.
func (m Mount) dial() (*net.UnixConn, error) {
	sockets, err := os.ReadFile("/proc/self/net/unix")
	if err != nil {
		return nil, err
	}
	for name := range strings.FieldsSeq(string(sockets)) {
		if !strings.HasPrefix(name, m.socketPrefix()) {
			continue
		}
		conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: name})
		if err != nil {
			continue
		}
		if user, err := peerOf(conn); err == nil && user == m.Owner {
			return conn, nil
		}
		_ = conn.Close()
	}
	return nil, ErrNoServer
}
