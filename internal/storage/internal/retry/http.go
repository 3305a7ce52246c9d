package retry

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"time"

	"seqfs/internal/parallel"
)

// A Sender makes HTTP requests, as an *http.Client does.
type Sender interface {
	Do(*http.Request) (*http.Response, error)
}

// Tune suits a transport to many ranges at once.
func (l Limits) Tune(t *http.Transport) {
	t.MaxIdleConnsPerHost = parallel.Requests
	t.IdleConnTimeout = l.Stall // or connections that died while idle could use up the patience, one after another
	t.Protocols = new(http.Protocols)
	t.Protocols.SetHTTP1(true) // HTTP/2 would send a retry down the connection that stalled
	t.DisableCompression = true
}

// Watched is a Sender that ends an exchange once no byte of it has moved, either way, for Stall.
type Watched struct {
	Sender Sender
	Stall  time.Duration
}

// Do implements Sender.
func (w Watched) Do(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	timer := time.AfterFunc(w.Stall, func() { cancel(&StallError{Host: request.URL.Host, After: w.Stall}) })
	moved := func() { timer.Reset(w.Stall) }
	end := func() {
		timer.Stop()
		cancel(nil)
	}
	watched := request.WithContext(ctx)
	if request.Body != nil && request.Body != http.NoBody {
		watched.Body = watchedBody{request.Body, moved, moved}
	}
	response, err := w.Sender.Do(watched)
	if err != nil {
		end()
		return nil, err
	}
	moved()
	response.Body = watchedBody{response.Body, moved, end}
	return response, nil
}

// Unsent words the failure of a Sender. It drops the URL, which may hold a password or a token, and marks as permanent
// a certificate that is not trusted, and a port that speaks no TLS.
func Unsent(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if errors.As(err, new(*tls.CertificateVerificationError)) || errors.As(err, new(tls.RecordHeaderError)) ||
		errors.Is(err, http.ErrSchemeMismatch) {
		return Permanent(err)
	}
	return err
}

// A StallError means that a server fell silent.
type StallError struct {
	Host  string
	After time.Duration
}

func (e *StallError) Error() string { return fmt.Sprintf("%s was silent for %v", e.Host, e.After) }

type watchedBody struct {
	body          io.ReadCloser
	moved, closed func()
}

func (b watchedBody) Read(p []byte) (int, error) {
	defer b.moved()
	return b.body.Read(p)
}

func (b watchedBody) Close() error {
	defer b.closed()
	return b.body.Close()
}
