// Gen writes seeded data to try seqfs on.
//
//	go run ./scripts/gen DIR                   100 small files of "integer<TAB>text" lines
//	go run ./scripts/gen --logs DIR            the benchmark's log set: 20,000 such files, 2 million lines
//	go run ./scripts/gen --weeks 1 DIR         the week of logs: 10,080 Flume parts, 3 million JSON events
//	go run ./scripts/gen --weeks 1 --text DIR  the same events as plain files
//	go run ./scripts/gen --weeks 1 --timeline  the same events in order of time, on standard output
package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"seqfs/scripts/internal/dataset"
)

var (
	seed     = pflag.Uint64("seed", 1, "the same seed gives the same content")
	logs     = pflag.Bool("logs", false, "write the benchmark's log set")
	count    = pflag.Uint("files", 0, "how many files to write (default 100, or 20000 with --logs)")
	weeks    = pflag.Uint("weeks", 0, "write `N` weeks of Flume's logs, from 2027-01-01 UTC")
	hours    = pflag.Uint("hours", 0, "write `N` hours of them")
	flat     = pflag.Bool("flat", false, "put Flume's parts in one directory")
	text     = pflag.Bool("text", false, "write the text of each part in its place")
	timeline = pflag.Bool("timeline", false, "print the events in order of time, and write no file")
)

func main() {
	pflag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "gen:", err)
		os.Exit(1)
	}
}

func run() error {
	flume := dataset.Flume{Seed: *seed, Hours: int(*weeks*dataset.HoursPerWeek + *hours), Flat: *flat}
	switch dir := pflag.Arg(0); {
	case flume.Hours == 0 && (*flat || *text || *timeline):
		return errors.New("--flat, --text and --timeline need --weeks or --hours")
	case *timeline && pflag.NArg() == 0:
		return printTimeline(flume)
	case *timeline || pflag.NArg() != 1:
		return errors.New("usage: gen [flags] DIR\n" + pflag.CommandLine.FlagUsages())
	case *text:
		return flume.WriteText(dir)
	case flume.Hours > 0:
		return flume.WriteParts(dir)
	case *logs:
		return dataset.Write(dir, dataset.Logs(*seed, cmp.Or(int(*count), dataset.LogFiles)))
	default:
		return dataset.Write(dir, dataset.Sample(*seed, cmp.Or(int(*count), 100)))
	}
}

func printTimeline(flume dataset.Flume) error {
	out := bufio.NewWriter(os.Stdout)
	for event := range flume.Timeline() {
		if _, err := out.Write(append(event.Body, '\n')); err != nil {
			return err
		}
	}
	return out.Flush()
}
