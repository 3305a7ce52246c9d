package hdfs

import (
	"context"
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
	nameNode, dataNode line
	life               context.Context    // ends at abort
	abort              context.CancelFunc // closes every socket, which fails any call in progress
	closeOnce          sync.Once
	reader             *reader     // the file last read, if any
	expiry             *time.Timer // runs while the session is idle
}

func (s *session) close() {
	s.abort()
	if s.Client != nil {
		s.closeOnce.Do(func() { _ = s.Close() })
	}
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
	options gohdfs.ClientOptions
	limits  retry.Limits
	slots   chan struct{} // holds a token for each session on loan

	mu    sync.Mutex
	idle  []*session
	first int // index of the NameNode to try first
}

func newCluster(options gohdfs.ClientOptions) *cluster {
	return &cluster{options: options, limits: retry.Default, slots: make(chan struct{}, maxSessions)}
}

// connect starts a session that belongs to the caller. Ctx bounds only the connecting.
func (c *cluster) connect(ctx context.Context, stall time.Duration) (*session, error) {
	options := c.options
	if err := logIn(&options); err != nil {
		return nil, retry.Permanent(err)
	}
	c.mu.Lock()
	options.Addresses = slices.Concat(options.Addresses[c.first:], options.Addresses[:c.first])
	c.mu.Unlock()

	life, abort := context.WithCancel(context.Background())
	defer context.AfterFunc(ctx, abort)()
	s := &session{nameNode: line{stall: stall}, dataNode: line{stall: stall}, life: life, abort: abort}
	options.NamenodeDialFunc, options.DatanodeDialFunc = s.nameNode.dialer(life), s.dataNode.dialer(life)
	var err error
	if s.Client, err = gohdfs.NewClient(options); err != nil {
		if life.Err() == nil {
			c.fail(s)
		}
		return nil, err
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
	err := parallel.Guard(func() error { return work(s) })
	switch {
	case !keepOpen():
		s.close()
	case err == nil || isPermanent(err):
		c.putIdle(s)
	default:
		c.fail(s)
	}
	return interpret(err)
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
	c.first = max(0, slices.Index(c.options.Addresses, s.nameNode.lastAddress()))
	c.idle = append(c.idle, s)
	s.expiry = time.AfterFunc(idleTime, func() { c.closeIdle(func(other *session) bool { return other == s }) })
}

// fail closes a session that met an outage, and the idle ones, which would meet it too. The next session starts at
// another NameNode: left alone, the library would wait for the same silent one every time.
func (c *cluster) fail(s *session) {
	c.mu.Lock()
	c.first = (slices.Index(c.options.Addresses, s.nameNode.lastAddress()) + 1) % len(c.options.Addresses)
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
