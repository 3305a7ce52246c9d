package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest/archive"
	"seqfs/seqfile"
)

var signalRounds = flag.Int("signal-rounds", 25, "how many servers get two SIGTERMs under load")

func TestTwoSignalsUnderLoadLeaveNothingBehind(t *testing.T) {
	var pairs []archive.Pair
	for i := range 8000 {
		value := strings.Repeat(fmt.Sprintln("line", rand.Int()), 300)
		pairs = append(pairs, archive.Pair{Key: fmt.Sprintf("d%02d/%04d.txt", i/500, i), Value: value})
	}
	source := archive.Format{Compression: seqfile.PerBlock, Codec: "gzip", Binary: true}.Temp(t, pairs)

	for round := range *signalRounds {
		server, dir := serveInFront(t, source, "--cache-size", "1MiB")
		// The readers work in the mount, so they go on after it is detached.
		readers := inShell(t, `cd "$1"; find . -type f | xargs -P8 -n20 cat`, dir)
		require.NoError(t, readers.Start())
		time.Sleep(50*time.Millisecond + rand.N(100*time.Millisecond))

		ended := make(chan error)
		go func() { ended <- server.Wait() }()
		require.NoError(t, server.Process.Signal(syscall.SIGTERM))
		// Signals that are pending together count as one.
		require.Eventually(t, func() bool { return !isMounted(t, dir) }, time.Minute, time.Millisecond)
		_ = server.Process.Signal(syscall.SIGTERM) // the readers may have been done
		select {
		case <-ended:
		case <-time.After(time.Minute):
			require.FailNow(t, "the server hangs", "round %d, process %d", round, server.Process.Pid)
		}
		_ = readers.Wait() // they fail, but must end
	}
}
