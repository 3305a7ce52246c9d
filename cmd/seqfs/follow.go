package main

import (
	"errors"
	"time"

	"github.com/spf13/pflag"
)

// How often a source is listed if --follow names no interval.
const (
	localInterval  = 2 * time.Second
	remoteInterval = 30 * time.Second
	// usualInterval is the value that a bare --follow has, and so what its help shows in brackets.
	usualInterval = "INTERVAL"
)

// A followFlag is --follow[=INTERVAL].
type followFlag struct {
	on    bool
	given time.Duration
}

func addFollowFlag(flags *pflag.FlagSet, f *followFlag, usage string) {
	flags.VarPF(f, "follow", "", usage).NoOptDefVal = usualInterval
}

// interval returns 0 without the flag.
func (f *followFlag) interval(isLocal bool) time.Duration {
	switch {
	case !f.on || f.given > 0:
		return f.given
	case isLocal:
		return localInterval
	}
	return remoteInterval
}

func (f *followFlag) Set(text string) error {
	if text == usualInterval {
		*f = followFlag{on: true}
		return nil
	}
	given, err := time.ParseDuration(text)
	if err != nil || given < time.Millisecond {
		return errors.New("want a time such as 500ms, 2s or 1m")
	}
	*f = followFlag{true, given}
	return nil
}

func (f *followFlag) String() string {
	switch {
	case f.given > 0:
		return f.given.String()
	case f.on:
		return usualInterval
	}
	return ""
}

// Type is empty, or the help would show the value after a space, where it cannot stand.
func (*followFlag) Type() string { return "" }
