package webhdfs

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"seqfs/internal/storage/hadoopconf"
	"seqfs/internal/storage/internal/retry"
)

// maxReply bounds a reply in JSON. It is room for the listing of a million files from a server that cannot page.
const maxReply = 512 << 20

// A client speaks to whichever of a cluster's NameNodes is active.
type client struct {
	root      string // the URL of the store
	protocol  string // http or https
	nameNodes []string
	active    atomic.Int32
	transport *http.Transport
	limits    retry.Limits
	auth      *authenticator
}

// newClient uses no proxy, as Hadoop does not: its URLs carry tokens.
func newClient(conf hadoopconf.Conf, scheme, authority string) *client {
	c := &client{root: scheme + "://" + authority, transport: new(http.Transport), limits: retry.Default}
	c.protocol, c.nameNodes = "http", conf.NameNodes(authority, hadoopconf.HTTP)
	if scheme == "swebhdfs" {
		c.protocol, c.nameNodes = "https", conf.NameNodes(authority, hadoopconf.HTTPS)
	}
	c.limits.Tune(c.transport)
	c.auth = newAuthenticator(tokenServices(conf, authority, c.nameNodes))
	return c
}

func (c *client) URL(name string) string { return c.root + path.Join("/", name) }

// A call is one operation on a path, and what its attempts have learnt.
type call struct {
	*client
	ctx     context.Context
	path    string
	stall   time.Duration
	suspect string // the DataNode that the last attempt went to
}

// do attempts work within the limits. A server that was silent gets longer the next time, since it may only be slow.
func (c *client) do(ctx context.Context, op, name string, work func(*call) error) error {
	state := &call{client: c, path: path.Join("/", name), stall: c.limits.Stall}
	return c.limits.Do(ctx, op, c.URL(name), func(ctx context.Context) error {
		state.ctx = ctx
		err := work(state)
		if errors.As(err, new(*retry.StallError)) {
			state.stall = 3 * c.limits.Stall
		}
		return err
	})
}

// ask decodes the NameNode's answer to an operation.
func (c *call) ask(op string, query url.Values, answer any) error {
	reply, err := c.send(op, query)
	if err != nil {
		return err
	}
	return decode(reply, answer)
}

func decode(reply *http.Response, answer any) error {
	defer reply.Body.Close()
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxReply))
	if err == nil && (isRedirect(reply) || json.Unmarshal(body, answer) != nil) {
		return errNotWebHDFS
	}
	return err
}

// send makes a request of the NameNode that seems active. If that cannot serve, the next request goes to another.
func (c *call) send(op string, query url.Values) (*http.Response, error) {
	active := c.active.Load()
	reply, err := c.auth.send(c.nameNodes[active], func(with credentials) (*http.Response, error) {
		return c.get(c.address(c.nameNodes[active], op, query, with), with.header)
	}, func(with credentials) (*http.Response, error) {
		return c.get(c.address(c.nameNodes[active], "GETDELEGATIONTOKEN", nil, with), with.header)
	})
	if err != nil && !retry.IsPermanent(err) && c.ctx.Err() == nil {
		c.active.CompareAndSwap(active, (active+1)%int32(len(c.nameNodes)))
	}
	return reply, err
}

func (c *call) address(nameNode, op string, query url.Values, with credentials) string {
	all := url.Values{"op": {op}}
	maps.Copy(all, query)
	maps.Copy(all, with.query)
	// The server would take a bare ";" for the start of parameters, and an old one "+" for a space.
	escaped := strings.NewReplacer("+", "%20", "%2F", "/").Replace(url.QueryEscape(c.path))
	return c.protocol + "://" + nameNode + "/webhdfs/v1" + escaped + "?" + all.Encode()
}

// get makes one request, and returns a success or a redirect. Its errors quote no URL.
func (c *call) get(address, authorization string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(c.ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, retry.Permanent(errors.New("the server's address is malformed"))
	}
	if authorization != "" {
		request.Header.Set("Authorization", authorization)
	}
	reply, err := retry.Watched{Sender: oneHop{c.transport}, Stall: c.stall}.Do(request)
	if err != nil {
		return nil, retry.Unsent(err)
	}
	if reply.StatusCode != http.StatusOK && !isRedirect(reply) {
		return nil, failureOf(reply)
	}
	return reply, nil
}

// oneHop is a sender that follows no redirect. An http.Client would still parse one, and quote it if that fails.
type oneHop struct{ *http.Transport }

func (h oneHop) Do(request *http.Request) (*http.Response, error) { return h.RoundTrip(request) }

func isRedirect(reply *http.Response) bool { return reply.StatusCode/100 == 3 }
