// Bench times seqfs beside its peers on the same content, and prints a Markdown table.
//
//	go run ./scripts/bench                          the log set
//	go run ./scripts/bench week lookups             other sets, which --help lists
//	go run ./scripts/bench --against 81f6d52 logs   with an earlier commit as one more peer
//
// A time is the median of runs that alternate with the peers'. Every run has a mount of its own and finds its input
// in the page cache, and its answer is compared with the original files after the clock has stopped.
//
// The peers are Debian's squashfuse, squashfs-tools, fuse-zip, zip, pigz and ripgrep, PyPI's ratarmount, and Hadoop
// through scripts/hadoop. The kernel's squashfs needs root. A peer that cannot run is named and left out.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/pflag"
)

var (
	only    = pflag.String("only", "", "measure only the rows whose work matches `REGEXP`")
	peers   = pflag.String("peers", "", "run only the peers whose name matches `REGEXP`")
	figures = pflag.String("figures", "all", "`KIND` of rows: all, times, or counts, which need no quiet machine")
	runs    = pflag.Uint("runs", 3, "take the median of `N` runs of each time")
	subject = pflag.String("of", "", "measure `COMMIT` or a binary, and not this checkout")
	against = pflag.StringArray("against", nil, "add `COMMIT` or a binary as a peer; may be repeated")
	work    = pflag.String("work", "", "keep prepared data in `DIR`, and reuse what is there")
	prepare = pflag.Bool("prepare", false, "only make the inputs, indexes and right answers")
	shrink  = pflag.Int("shrink", 1, "make the large inputs `N` times smaller, to try the rows out")
	timeout = pflag.Duration("timeout", 10*time.Minute, "give up on a timed command after this long")
	chart   = pflag.String("chart", "", "draw the ratios in `FILE.svg`")
)

// A set is rows that belong in one table.
type set struct {
	name, about string
	rows        func() []row
}

var sets = []set{
	{"logs", "the log set", logRows},
	{"shapes", "other shapes of data", shapeRows},
	{"commands", "the commands that need no mount", commandRows},
	{"codecs", "every codec", codecRows},
	{"large", "100 million records, 10,000 directories, a million parts", largeRows},
	{"week", "remounts and lazy mounts of the week of logs", weekRows},
	{"lookups", "look-ups and timelines in it", lookupRows},
	{"follow", "mounts that follow their source", followRows},
	{"merge", "merging the week of logs", mergeRows},
	{"tables", "a million rows of HBase and of Sqoop as JSON", tableRows},
	{"s3", "S3, with 20 ms added to each request", s3Rows},
	{"store", "ten weeks on S3 with an index store", storeRows},
}

func main() {
	if filepath.Base(os.Args[0]) == probeName {
		exitOn(probe(os.Args[1:]))
		return
	}
	pflag.Usage = func() {
		fmt.Fprint(os.Stderr, "usage: bench [flags] [SET...]\n\n")
		for _, s := range sets {
			fmt.Fprintf(os.Stderr, "  %-10s%s\n", s.name, s.about)
		}
		fmt.Fprint(os.Stderr, "\n", pflag.CommandLine.FlagUsages())
	}
	pflag.Parse()
	// A signal ends the current command and not this one, which still has to unmount.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	exitOn(run(ctx))
}

func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	if *runs == 0 || *shrink < 1 || !slices.Contains([]string{"all", "times", "counts"}, *figures) {
		return errors.New("a flag is out of range: see --help")
	}
	rows, err := chooseRows(pflag.Args())
	if err != nil {
		return err
	}
	wantedPeers, err := regexp.Compile(*peers)
	if err != nil {
		return err
	}
	if *work == "" {
		if *work, err = os.MkdirTemp("", "seqfs-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(*work)
	}
	b, err := newBench(ctx, *work)
	if err != nil {
		return err
	}
	defer b.close()

	var results report
	for _, row := range rows {
		sides := b.sides(row, wantedPeers)
		if *prepare {
			results.prepare(b, row, sides)
		} else {
			results.measure(b, row, sides)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	return results.finish(b)
}

func chooseRows(names []string) ([]row, error) {
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return nil, err
	}
	if len(names) == 0 {
		names = []string{"logs"}
	}
	var rows []row
	for _, name := range names {
		i := slices.IndexFunc(sets, func(s set) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no set %q: see --help", name)
		}
		rows = append(rows, sets[i].rows()...)
	}
	rows = slices.DeleteFunc(rows, func(r row) bool {
		return !wanted.MatchString(r.work) || *figures != "all" && (*figures == "times") != (r.figure == seconds)
	})
	if len(rows) == 0 {
		return nil, errors.New("no row is chosen")
	}
	return rows, nil
}
