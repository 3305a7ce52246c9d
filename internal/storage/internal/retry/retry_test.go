package retry_test

import (
	"context"
	"io"
	"io/fs"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/internal/storage/internal/retry"
)

// The clock in these tests is synctest's, so they take no time.
func TestDoEndsWithinItsLimits(t *testing.T) {
	limits := retry.Default
	for name, test := range map[string]struct {
		attempt     func(context.Context) error
		least, most time.Duration
		cause       string
	}{
		"a refusal": {
			attempt: func(context.Context) error { return retry.Permanent(fs.ErrPermission) },
			cause:   "permission denied",
		},
		"dropped connections": {
			attempt: func(context.Context) error { return io.ErrUnexpectedEOF },
			least:   limits.Patience - 2*time.Second, most: limits.Patience,
			cause: "the server closed the connection",
		},
		"silence": {
			attempt: func(context.Context) error { time.Sleep(limits.Stall); return io.EOF },
			least:   limits.Patience, most: limits.Patience + limits.Stall,
			cause: "the server closed the connection",
		},
		"a trickle": {
			attempt: func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
			least:   limits.Deadline, most: limits.Deadline,
			cause: "deadline exceeded",
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				err := limits.Do(t.Context(), "read", "s3://b/k", test.attempt)
				require.WithinRange(t, time.Now(), start.Add(test.least), start.Add(test.most))
				require.ErrorContains(t, err, "read s3://b/k: ")
				require.ErrorContains(t, err, test.cause)
				require.NotErrorIs(t, err, io.EOF)
				require.NotErrorIs(t, err, io.ErrUnexpectedEOF)
			})
		})
	}
}

func TestDoOutlastsAShortOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		over := time.Now().Add(10 * time.Second)
		require.NoError(t, retry.Default.Do(t.Context(), "read", "s3://b/k", func(context.Context) error {
			if time.Now().Before(over) {
				return io.EOF
			}
			return nil
		}))
	})
}
