package webhdfs

import (
	"errors"
	"net"
	"net/http"
	"net/url"
	"sync"

	"seqfs/internal/storage/hadoopconf"
	"seqfs/internal/storage/internal/retry"
	"seqfs/internal/storage/kerberos"
)

// credentials are what one request shows.
type credentials struct {
	query  url.Values
	header string // Authorization
}

// A request sends itself with the given credentials.
type request func(credentials) (*http.Response, error)

// An authenticator starts with a token that the process was given, or else with the user's name. When a server asks
// for Kerberos, it trades a ticket for a token and shows that from then on: a NameNode that is shown a ticket makes and
// logs a new token for every range that is read.
type authenticator struct {
	services  []string // the names under which a token for these servers may be filed
	negotiate func(host string) (string, error)

	mu      sync.Mutex
	current *proof
}

// A proof is a way to tell who the user is. If it has no query, each request needs a ticket.
type proof struct {
	query url.Values
}

func newAuthenticator(services []string) *authenticator {
	return &authenticator{services: services, negotiate: new(kerberos.Login).Negotiate}
}

// tokenServices includes the NameNodes' RPC addresses, since a task is given tokens for hdfs://, which WebHDFS honours.
func tokenServices(conf hadoopconf.Conf, authority string, nameNodes []string) []string {
	services := append([]string(nil), nameNodes...)
	if nameservice := conf.Nameservice(authority); nameservice != "" {
		services = append(services, "ha-webhdfs:"+nameservice, "ha-swebhdfs:"+nameservice, "ha-hdfs:"+nameservice)
		return append(services, conf.NameNodes(nameservice, hadoopconf.RPC)...)
	}
	if home, err := conf.DefaultAuthority("hdfs"); err == nil {
		for _, address := range conf.NameNodes(home, hadoopconf.RPC) {
			if hostOf(address) == hostOf(nameNodes[0]) {
				services = append(services, address)
			}
		}
	}
	return services
}

func hostOf(address string) string {
	host, _, _ := net.SplitHostPort(address)
	return host
}

// send makes a request of the server at address. If that rejects the proof, it tries once more with a new one.
func (a *authenticator) send(address string, send, askForToken request) (*http.Response, error) {
	used, err := a.replace(nil, a.firstProof)
	if err != nil {
		return nil, err
	}
	reply, rejection := a.sendWith(used, address, send)
	if !errors.Is(rejection, errWantsKerberos) && !mentions(rejection, "InvalidToken") {
		return reply, rejection
	}
	used, err = a.replace(used, func() (*proof, error) {
		given, err := a.givenToken()
		if err != nil || given != nil && given.query.Encode() != used.query.Encode() {
			return given, err
		}
		traded, err := a.tradeTicket(address, askForToken)
		if given != nil && retry.IsPermanent(err) {
			err = rejection // a task has no ticket, and should hear about its token
		}
		return traded, err
	})
	if err != nil {
		return nil, err
	}
	return a.sendWith(used, address, send)
}

// replace returns the current proof, after making a new one if that is still the stale one.
func (a *authenticator) replace(stale *proof, renew func() (*proof, error)) (*proof, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.current == stale {
		fresh, err := renew()
		if err != nil {
			return nil, err
		}
		a.current = fresh
	}
	return a.current, nil
}

func (a *authenticator) sendWith(p *proof, address string, send request) (*http.Response, error) {
	if p.query != nil {
		return send(credentials{query: p.query})
	}
	header, err := a.negotiate(hostOf(address))
	if errors.Is(err, kerberos.ErrNoKDC) {
		return nil, err
	} else if err != nil {
		return nil, retry.Permanent(err)
	}
	return send(credentials{header: header})
}

func (a *authenticator) firstProof() (*proof, error) {
	if given, err := a.givenToken(); given != nil || err != nil {
		return given, err
	}
	user, err := kerberos.UserName()
	return &proof{url.Values{"user.name": {user}}}, retry.Permanent(err)
}

func (a *authenticator) givenToken() (*proof, error) {
	kinds := []string{"SWEBHDFS delegation", "WEBHDFS delegation", "HDFS_DELEGATION_TOKEN"}
	token, err := kerberos.FindToken(kinds, a.services)
	if token == nil {
		return nil, retry.Permanent(err)
	}
	return &proof{url.Values{"delegation": {token.Encode()}}}, nil
}

func (a *authenticator) tradeTicket(address string, askForToken request) (*proof, error) {
	byTicket := new(proof)
	reply, err := a.sendWith(byTicket, address, askForToken)
	if err != nil {
		return nil, err
	}
	var answer struct{ Token struct{ URLString string } }
	if err := decode(reply, &answer); err != nil {
		return nil, err
	}
	if answer.Token.URLString == "" { // Kerberos guards only the web server, and the cluster has no tokens
		return byTicket, nil
	}
	return &proof{url.Values{"delegation": {answer.Token.URLString}}}, nil
}
