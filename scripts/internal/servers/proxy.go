package servers

import (
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A Proxy relays TCP connections to one server. It counts the traffic, and can delay it or go silent.
//
// It knows no protocol: a request is what a client sends first, or sends after it has been answered.
type Proxy struct {
	listener        net.Listener
	address, target string

	delay, connections, requests, bytes atomic.Int64

	mu       sync.Mutex
	resumed  *sync.Cond
	isSilent bool
	watcher  func(piece []byte)
}

// Traffic is what has passed through a Proxy.
type Traffic struct {
	Connections int64
	Requests    int64
	Bytes       int64 // from the server, protocol headers included
}

// StartProxy starts a proxy for the server at target, a host:port on loopback.
func StartProxy(target string) (*Proxy, error) { return startProxy(anyPort, target) }

func startProxy(address, target string) (*Proxy, error) {
	if err := errors.Join(requireLoopback(address), requireLoopback(target)); err != nil {
		return nil, err
	}
	p := &Proxy{address: address, target: target}
	p.resumed = sync.NewCond(&p.mu)
	return p, p.Reopen()
}

// Reopen undoes Close.
func (p *Proxy) Reopen() error {
	listener, err := net.Listen("tcp", p.address)
	if err != nil {
		return err
	}
	p.listener, p.address = listener, listener.Addr().String()
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.connections.Add(1)
			go p.relay(client)
		}
	}()
	return nil
}

// Addr returns the host:port that clients dial.
func (p *Proxy) Addr() string { return p.address }

// SetDelay adds d to every request from now on.
func (p *Proxy) SetDelay(d time.Duration) { p.delay.Store(int64(d)) }

// SetSilent holds back all traffic, or lets it flow again. A silent proxy still accepts connections.
func (p *Proxy) SetSilent(silent bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.isSilent = silent
	p.resumed.Broadcast()
}

// TakeTraffic returns the traffic since the last call.
func (p *Proxy) TakeTraffic() Traffic {
	return Traffic{Connections: p.connections.Swap(0), Requests: p.requests.Swap(0), Bytes: p.bytes.Swap(0)}
}

// Watch shows watcher each piece that passes in either direction, one at a time and before it is passed on. Nil stops.
func (p *Proxy) Watch(watcher func(piece []byte)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.watcher = watcher
}

// Trace starts to record what passes. The function that it returns stops, and gives the bytes.
func (p *Proxy) Trace() (stop func() []byte) {
	var trace []byte
	p.Watch(func(piece []byte) { trace = append(trace, piece...) })
	return func() []byte {
		p.Watch(nil)
		return trace
	}
}

func (p *Proxy) show(piece []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.watcher != nil {
		p.watcher(piece)
	}
}

// Close stops accepting connections. Open ones last until either side ends them.
func (p *Proxy) Close() {
	_ = p.listener.Close()
	p.SetSilent(false)
}

func (p *Proxy) relay(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	defer server.Close()

	var awaitsAnswer atomic.Bool
	go func() {
		defer server.Close()
		p.forward(server, client, func(int) {
			if !awaitsAnswer.Swap(true) {
				p.requests.Add(1)
				time.Sleep(time.Duration(p.delay.Load()))
			}
		})
	}()
	p.forward(client, server, func(n int) {
		awaitsAnswer.Store(false)
		p.bytes.Add(int64(n))
	})
}

// forward copies until either side fails, and calls observe before it passes on each piece.
func (p *Proxy) forward(to io.Writer, from io.Reader, observe func(n int)) {
	buffer := make([]byte, 256<<10)
	for {
		n, err := from.Read(buffer)
		p.waitWhileSilent()
		if err != nil {
			return
		}
		observe(n)
		p.show(buffer[:n])
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

func (p *Proxy) waitWhileSilent() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.isSilent {
		p.resumed.Wait()
	}
}
