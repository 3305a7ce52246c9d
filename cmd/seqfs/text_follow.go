package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"seqfs/internal/follow"
	"seqfs/internal/text"
)

// followSources prints new records until it fails, or until nobody reads them any more.
func (j *textJob) followSources(args []string, out stdout) error {
	if slices.Contains(args, "-") {
		return errors.New("standard input is printed as it comes, with no --follow")
	}
	j.source.Unfinished, j.printer.Resumes = true, true
	options := follow.Options{NewOnly: j.newOnly, Notice: func(err error) { notef("%v", err) }}
	var followers []*follow.Follower
	allLocal := true
	for _, arg := range args {
		src, err := j.source.open(arg)
		if _, notInterval := time.ParseDuration(arg); err != nil && notInterval == nil {
			return fmt.Errorf("%w; an interval is written --follow=%s", err, arg)
		} else if err != nil {
			return err
		}
		defer src.Close()
		followers, allLocal = append(followers, follow.New(src, options)), allLocal && src.IsLocal()
	}
	for {
		next := time.Now().Add(j.follow.interval(allLocal))
		for _, f := range followers {
			err := j.printer.Print(follow.Poll(f, j.printer.Render, (*text.Printout).Release))
			if err := cmp.Or(err, out.Flush()); err != nil {
				return err
			}
		}
		if !sleepWhileRead(next) {
			return nil
		}
	}
}

// sleepWhileRead returns false as soon as standard output has lost its reader, so that "| head" ends on a quiet source.
func sleepWhileRead(until time.Time) bool {
	stdout := []unix.PollFd{{Fd: int32(unix.Stdout)}} // errors and hang-ups need not be asked for
	for wait := time.Until(until); wait > 0; wait = time.Until(until) {
		// The clock is read once: to poll, a negative wait is for ever.
		if ready, _ := unix.Poll(stdout, int(min(wait, time.Hour).Milliseconds())+1); ready > 0 {
			return false
		}
	}
	return true
}
