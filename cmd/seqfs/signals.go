package main

import (
	"os"
	"os/signal"
	"syscall"

	"seqfs/internal/storage"
)

var fatalSignals = make(chan os.Signal, 1)

// discardDraftsOnSignal makes SIGINT, SIGTERM and SIGHUP remove every unfinished output before they end the process.
func discardDraftsOnSignal() {
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(fatalSignals, s)
		}
	}
	go func() {
		s := <-fatalSignals
		storage.DiscardDrafts()
		// Dying of the signal itself tells a shell to stop its loop or script too.
		signal.Reset(s)
		_ = syscall.Kill(os.Getpid(), s.(syscall.Signal))
	}()
}

// takeOverSignals is for a command that has begun to handle signals itself. It calls storage.DiscardDrafts as it ends.
func takeOverSignals() { signal.Stop(fatalSignals) }
