package webhdfs

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"slices"
	"strings"

	"seqfs/internal/storage/internal/retry"
)

var (
	errNotWebHDFS    = retry.Permanent(errors.New("the reply is not WebHDFS: is this the HTTP port of a NameNode?"))
	errWantsKerberos = errors.New("the server accepts only a valid Kerberos ticket or token")
)

// A remoteError is a Java exception.
type remoteError struct{ Exception, Message string }

func (e *remoteError) Error() string { return e.Exception + ": " + e.Message }

// mentions reports whether err is an exception with one of the words. Servers wrap exceptions in others, so the true
// cause may be named only in the message.
func mentions(err error, words ...string) bool {
	remote, ok := errors.AsType[*remoteError](err)
	return ok && slices.ContainsFunc(words, func(word string) bool { return strings.Contains(remote.Error(), word) })
}

// failureOf consumes a reply that is no success, and marks its cause if it is permanent. The status says little: a
// NameNode reports any IOException as 403, and a gateway as 500.
func failureOf(reply *http.Response) error {
	defer reply.Body.Close()
	remote := exceptionIn(reply)
	asksForTicket := slices.ContainsFunc(reply.Header.Values("WWW-Authenticate"), func(challenge string) bool {
		return strings.HasPrefix(challenge, "Negotiate")
	})
	var cause error = remote
	if remote == nil {
		cause = fmt.Errorf("%s answered %d %s", reply.Request.URL.Host, reply.StatusCode, http.StatusText(reply.StatusCode))
	}
	switch status := reply.StatusCode; {
	case status == http.StatusUnauthorized && asksForTicket:
		return denied(errWantsKerberos)
	case remote != nil && remote.Exception == "FileNotFoundException":
		return retry.Permanent(fs.ErrNotExist)
	case mentions(cause, "StandbyException", "RetriableException", "SafeModeException"):
		return cause
	case mentions(cause, "AccessControlException", "AuthorizationException", "AuthenticationException",
		"SecurityException", "InvalidToken"):
		return denied(cause)
	case mentions(cause, "out of the range"):
		return retry.Permanent(cause)
	case status == http.StatusForbidden && remote != nil, status >= http.StatusInternalServerError,
		status == http.StatusTooManyRequests, status == http.StatusRequestTimeout:
		return cause
	case status == http.StatusForbidden, status == http.StatusUnauthorized:
		return denied(cause)
	case remote == nil:
		return retry.Permanent(fmt.Errorf("%w: is WebHDFS served there, and with this scheme?", cause))
	}
	return retry.Permanent(cause)
}

func denied(cause error) error {
	return retry.Permanent(fmt.Errorf("%w (%w)", fs.ErrPermission, cause))
}

// exceptionIn returns the exception in a reply, without its stack trace or the request's token, or else nil.
func exceptionIn(reply *http.Response) *remoteError {
	var body struct{ RemoteException *remoteError }
	if json.NewDecoder(io.LimitReader(reply.Body, 1<<20)).Decode(&body) != nil || body.RemoteException == nil {
		return nil
	}
	remote := body.RemoteException
	remote.Message, _, _ = strings.Cut(remote.Message, "\n")
	if token := reply.Request.URL.Query().Get("delegation"); token != "" {
		remote.Message = strings.ReplaceAll(remote.Message, token, "TOKEN")
	}
	return remote
}
