// Package retry bounds the calls that remote stores make, and words their failures.
package retry

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"

	"github.com/cenkalti/backoff/v5"

	"seqfs/internal/parallel"
)

// Limits say how long a call may take.
type Limits struct {
	Stall    time.Duration // a connection that carries nothing for this long has failed; the store enforces it
	Patience time.Duration // no attempt starts later than this
	Deadline time.Duration // the call ends here even if bytes are still trickling in
}

// Default holds the limits that docs/remote.md promises.
var Default = Limits{Stall: 5 * time.Second, Patience: 15 * time.Second, Deadline: 2 * time.Minute}

// Upload holds the limits of a request that sends megabytes, perhaps up a slow line, and whose failure loses all work.
var Upload = Limits{Stall: time.Minute, Patience: 2 * time.Minute, Deadline: time.Hour}

// Permanent marks an error that another attempt would only repeat.
func Permanent(err error) error { return backoff.Permanent(err) }

// IsPermanent reports whether Permanent has marked err.
func IsPermanent(err error) bool { return errors.As(err, new(*backoff.PermanentError)) }

// Do calls attempt until it succeeds, fails for good or meets a limit. Its error is that of Failure.
func (l Limits) Do(ctx context.Context, op, url string, attempt func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, l.Deadline)
	defer cancel()
	pauses := &backoff.ExponentialBackOff{
		InitialInterval:     50 * time.Millisecond,
		MaxInterval:         time.Second,
		Multiplier:          2,
		RandomizationFactor: 0.5,
	}
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		return struct{}{}, parallel.Guard(func() error { return attempt(ctx) })
	}, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(l.Patience))
	return Failure(op, url, err)
}

// Failure returns err as an *fs.PathError that names url, or nil if err is nil.
// It never matches io.EOF or io.ErrUnexpectedEOF, or a dropped connection would pass for a file that is cut short.
func Failure(op, url string, err error) error {
	if err == nil {
		return nil
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Error() == err.Error() { // the URL says more
		err = pathErr.Err
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the server closed the connection: " + err.Error())
	}
	return &fs.PathError{Op: op, Path: url, Err: err}
}
