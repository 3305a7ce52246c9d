package fusefs

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/fusefs/view"
)

// The batch never ends if it is queued behind a push that waits for this very READ.
func TestAReadIsNotHeldForABatchThatNeverEnds(t *testing.T) {
	const file = view.Root + 100
	p := &pusher{pending: map[view.ID]chan struct{}{file: make(chan struct{})}}
	require.True(t, file.InMainTree())
	answered := make(chan struct{})
	go func() {
		p.follow(file, 0)
		close(answered)
	}()
	select {
	case <-answered:
	case <-time.After(time.Minute):
		t.Fatal("the READ is still held")
	}
}
