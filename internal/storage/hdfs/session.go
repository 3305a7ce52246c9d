package hdfs

import (
	"cmp"
	"context"
	"net"
	"slices"
	"sync"
	"time"

	gohdfs "github.com/colinmarc/hdfs/v2"

	"seqfs/internal/parallel"
	"seqfs/internal/storage/internal/retry"
)

const (
	maxSessions = 16
	// idleTime is how long an unused session stays open. The library has each one call the NameNode every second.
	idleTime = 30 * time.Second
)

// A session is one client of the library. Only one goroutine uses it at a time, because a client makes one NameNode
// call at a time and guards neither its readers nor its caches. A session that fails is closed, never repaired: the
// next one gets fresh tickets, block tokens and encryption keys.
type session struct {
	*gohdfs.Client
	login              login
	watch              *watch
	nameNode, dataNode line
	life               context.Context    // ends at abort
	abort              context.CancelFunc // closes every socket, which fails any call in progress
	closeOnce          sync.Once
	reader             *reader     // the file last read, if any
	expiry             *time.Timer // runs while the session is idle
}

func (s *session) close() {
	s.abort()
	s.closeOnce.Do(func() {
		if s.Client != nil {
			_ = s.Close()
		}
		if s.login.KerberosClient != nil {
			s.login.KerberosClient.Destroy()
		}
	})
}

func (s *session) dialNameNode(_ context.Context, _, address string) (net.Conn, error) {
	socket, err := s.nameNode.dial(s.life, cmp.Or(s.login.addresses[address], address))
	if err != nil {
		return nil, err
	}
	return &watchedSocket{socket: socket, watch: s.watch}, nil
}

func (s *session) dialDataNode(_ context.Context, _, address string) (net.Conn, error) {
	socket, err := s.dataNode.dial(s.life, address)
	if err != nil {
		return nil, err
	}
	return socket, nil
}

// withKeyServer runs a call that, in an encryption zone, asks the key server. The library gives that request no
// deadline and no way to cancel it, so the call is left behind if the session ends first.
func withKeyServer[T any](s *session, call func() (*T, error)) (*T, error) {
	var result *T
	done := make(chan error, 1)
	go func() { done <- parallel.Guard(func() (err error) { result, err = call(); return err }) }()
	select {
	case err := <-done:
		return result, err
	case <-s.life.Done():
		return nil, s.life.Err()
	}
}

// A cluster lends out sessions.
type cluster struct {
	site   site
	limits retry.Limits
	slots  chan struct{} // holds a token for each session on loan

	mu    sync.Mutex
	idle  []*session
	first int // index of the NameNode to try first
}

func newCluster(site site) *cluster {
	return &cluster{site: site, limits: retry.Default, slots: make(chan struct{}, maxSessions)}
}

// connect starts a session that belongs to the caller. Ctx bounds only the connecting.
func (c *cluster) connect(ctx context.Context, stall time.Duration) (*session, error) {
	c.mu.Lock()
	nameNodes := slices.Concat(c.site.nameNodes[c.first:], c.site.nameNodes[:c.first])
	c.mu.Unlock()
	login, err := c.site.logIn(nameNodes)
	if err != nil {
		return nil, refuse(err)
	}
	life, abort := context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, abort)()
	s := &session{login: login, life: life, abort: abort}
	s.watch = &watch{site: c.site, hasToken: login.Token != nil, refusal: login.excluded}
	// A NameNode that is busy or collecting garbage says nothing for longer, and no replica can stand in for it.
	s.nameNode.stall, s.dataNode.stall = max(stall, 2*c.limits.Stall), stall
	options := login.ClientOptions
	options.NamenodeDialFunc, options.DatanodeDialFunc = s.dialNameNode, s.dialDataNode
	if s.Client, err = gohdfs.NewClient(options); err != nil {
		if life.Err() == nil {
			c.fail(s)
		}
		s.close()
		return nil, s.interpret(err)
	}
	return s, nil
}

// use lends a session to work, for one attempt. Of the idle sessions it takes the one that fit rates highest.
func (c *cluster) use(ctx context.Context, fit func(*session) int, work func(*session) error) error {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return ctx.Err()
	}
	s := c.takeIdle(fit)
	if s == nil {
		var err error
		if s, err = c.connect(ctx, c.limits.Stall); err != nil {
			return err
		}
	}
	keepOpen := context.AfterFunc(ctx, s.abort)
	err := s.interpret(parallel.Guard(func() error { return work(s) }))
	switch {
	case !keepOpen():
		s.close()
	case err == nil || isPermanent(err) && s.watch.lastRefusal() == nil:
		c.putIdle(s)
	default:
		c.fail(s)
	}
	return err
}

func (c *cluster) takeIdle(fit func(*session) int) *session {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.idle) == 0 {
		return nil
	}
	best := 0
	for i, s := range c.idle {
		if fit(s) >= fit(c.idle[best]) { // the latest of equals, so that spare sessions expire
			best = i
		}
	}
	s := c.idle[best]
	c.idle = slices.Delete(c.idle, best, best+1)
	s.expiry.Stop()
	return s
}

func (c *cluster) putIdle(s *session) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.first = max(0, slices.Index(c.site.nameNodes, s.nameNode.lastAddress()))
	c.idle = append(c.idle, s)
	s.expiry = time.AfterFunc(idleTime, func() { c.closeIdle(func(other *session) bool { return other == s }) })
}

// fail closes a session that met an outage, and the idle ones, which would meet it too. The next session starts at
// another NameNode: left alone, the library would wait for the same silent one every time.
func (c *cluster) fail(s *session) {
	c.mu.Lock()
	c.first = (slices.Index(c.site.nameNodes, s.nameNode.lastAddress()) + 1) % len(c.site.nameNodes)
	c.mu.Unlock()
	s.close()
	c.closeIdle(func(*session) bool { return true })
}

func (c *cluster) closeIdle(match func(*session) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.idle = slices.DeleteFunc(c.idle, func(s *session) bool {
		if !match(s) {
			return false
		}
		s.expiry.Stop()
		go s.close()
		return true
	})
}
