package kerberos

import (
	"encoding/base64"
	"sync"

	"github.com/jcmturner/gokrb5/v8/spnego"
)

// A Login proves to HTTP servers who the user is. Whenever its ticket for a server has expired it logs in anew, so it
// outlives any one ticket. The zero value is ready, and safe for concurrent use.
type Login struct {
	mu      sync.Mutex
	servers map[string]webServer // by host
}

// A webServer is a principal, and a client that has got a ticket for it.
type webServer struct {
	principal string
	client    *Client
}

// Negotiate returns the value of an Authorization header for one request to the server at host, which has no port.
func (l *Login) Negotiate(host string) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	server, err := l.server(host)
	if err != nil {
		return "", err
	}
	token, err := spnego.SPNEGOClient(server.client.Client, server.principal).InitSecContext()
	if err != nil {
		return "", explain(err)
	}
	encoded, err := token.Marshal()
	return "Negotiate " + base64.StdEncoding.EncodeToString(encoded), err
}

func (l *Login) server(host string) (webServer, error) {
	if server, ok := l.servers[host]; ok {
		if _, _, isValid := server.client.GetCachedTicket(server.principal); isValid {
			return server, nil
		}
		server.client.Destroy()
		delete(l.servers, host)
	}
	client, err := NewClient()
	if err != nil {
		return webServer{}, err
	}
	name, err := client.Reach("HTTP/_HOST", host)
	if err != nil {
		client.Destroy()
		return webServer{}, err
	}
	if l.servers == nil {
		l.servers = map[string]webServer{}
	}
	l.servers[host] = webServer{"HTTP/" + name, client}
	return l.servers[host], nil
}
