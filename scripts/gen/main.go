// Gen writes seeded files of "integer<TAB>text" lines.
//
//	go run ./scripts/gen DIR          100 small files
//	go run ./scripts/gen --logs DIR   the benchmark's log set: 20,000 files, 2 million lines
package main

import (
	"cmp"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"seqfs/scripts/internal/dataset"
)

func main() {
	logs := pflag.Bool("logs", false, "write the benchmark's log set")
	count := pflag.Uint("files", 0, "how many files to write (default 100, or 20000 with --logs)")
	seed := pflag.Uint64("seed", 1, "the same seed gives the same files")
	pflag.Parse()
	if pflag.NArg() != 1 {
		fmt.Fprint(os.Stderr, "usage: gen [flags] DIR\n", pflag.CommandLine.FlagUsages())
		os.Exit(2)
	}

	files := dataset.Sample(*seed, cmp.Or(int(*count), 100))
	if *logs {
		files = dataset.Logs(*seed, cmp.Or(int(*count), dataset.LogFiles))
	}
	if err := dataset.Write(pflag.Arg(0), files); err != nil {
		fmt.Fprintln(os.Stderr, "gen:", err)
		os.Exit(1)
	}
}
