// Bench times seqfs beside its peers on the same content, and prints a Markdown table.
//
//	go run ./scripts/bench            the log set
//	go run ./scripts/bench --large    100 million records
//	go run ./scripts/bench --wide     other shapes of data, every codec and every command
//	go run ./scripts/bench --remote   S3, with 20 ms added to each request
//
// A figure is the median of runs that alternate with the peers'. Every run has a mount of its own and finds its input
// in the page cache, and its answer is compared with the original files after the clock has stopped.
//
// The peers are Debian's squashfuse, squashfs-tools, fuse-zip, zip and pigz, PyPI's ratarmount, and Hadoop through
// scripts/hadoop. The kernel's squashfs needs root. A peer that cannot run is named and left out.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

var (
	large  = pflag.Bool("large", false, "measure 100 million records")
	wide   = pflag.Bool("wide", false, "measure other shapes of data, every codec and every command")
	remote = pflag.Bool("remote", false, "measure a mount of S3")
	only   = pflag.String("only", "", "measure only the rows whose work matches `REGEXP`")
	runs   = pflag.Uint("runs", 3, "take the median of `N` runs")
	work   = pflag.String("work", "", "keep prepared data in `DIR`, and reuse what is there")
	chart  = pflag.String("chart", "", "draw the ratios in `FILE.svg`")
)

func main() {
	pflag.Parse()
	// An interrupt ends the current command and not this one, which still has to unmount.
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := run(ctx); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	if pflag.NArg() > 0 || *runs == 0 {
		return errors.New("usage: go run ./scripts/bench [flags]\n" + pflag.CommandLine.FlagUsages())
	}
	rows, err := chooseRows()
	if err != nil {
		return err
	}
	if *chart != "" {
		if *chart, err = filepath.Abs(*chart); err != nil {
			return err
		}
	}
	if *work == "" {
		if *work, err = os.MkdirTemp("", "seqfs-bench-"); err != nil {
			return err
		}
		defer os.RemoveAll(*work)
	}
	if err := enter(*work); err != nil {
		return err
	}

	var results report
	for _, row := range rows {
		fmt.Fprintln(os.Stderr, "measuring", row.work)
		results.add(ctx, row, int(*runs))
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
	}
	fmt.Print(results.table())
	if *chart != "" {
		if err := os.WriteFile(*chart, drawChart(results.comparisons), 0o644); err != nil {
			return err
		}
	}
	return errors.Join(results.failures...)
}

func chooseRows() ([]row, error) {
	wanted, err := regexp.Compile(*only)
	if err != nil {
		return nil, err
	}
	var rows []row
	if *large {
		rows = append(rows, largeRows()...)
	}
	if *wide {
		rows = slices.Concat(rows, shapeRows(), commandRows(), codecRows())
	}
	if *remote {
		rows = append(rows, remoteRows()...)
	}
	if rows == nil {
		rows = logRows()
	}
	rows = slices.DeleteFunc(rows, func(r row) bool { return !wanted.MatchString(r.work) })
	if len(rows) == 0 {
		return nil, fmt.Errorf("no row matches %q", *only)
	}
	return rows, nil
}

// enter builds seqfs and makes dir the current directory, laid out as every job expects:
//
//	data/  inputs that are kept, each with a mark in ready/ once it is whole
//	own/   what depends on this build of seqfs: bin/, its own packings, and its indexes
//	out/   what one run writes
//	mnt/   the mount point
func enter(dir string) error {
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	if err != nil {
		return fmt.Errorf("run this in the repository: %w", err)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(dir, "ready")); err != nil {
		if entries, _ := os.ReadDir(dir); len(entries) > 0 {
			return fmt.Errorf("%s holds other files; give --work a directory of its own", dir)
		}
	}
	err = errors.Join(
		os.Chdir(dir),
		os.Setenv("REPO", strings.TrimSpace(string(module))),
		os.Setenv("PATH", filepath.Join(dir, "own", "bin")+":"+os.Getenv("PATH")),
		os.Setenv("LC_ALL", "C"),
	)
	if err != nil {
		return err
	}
	_, err = shell(`rm -rf own ready/own && mkdir -p data ready/data ready/own own/bin mnt &&
		ln -s "$REPO/scripts/hadoop/run" own/bin/hadoop &&
		CGO_ENABLED=0 go -C "$REPO" build -o "$PWD/own/bin/seqfs" ./cmd/seqfs`)
	if err != nil {
		return err
	}
	return os.Setenv("XDG_CACHE_HOME", filepath.Join(dir, "own", "cache"))
}
