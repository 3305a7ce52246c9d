package main

import (
	"fmt"
	"os"
	"slices"
	"time"

	"seqfs/seqfile"
)

// Under probeName this program does the work that only Go code can, so that it too is a job's command:
//
//	probe encode|decode COMPRESSION TREE
//	probe records COMPRESSION ARCHIVE
const probeName = "probe"

func (c compression) probe(work, path string) string {
	return fmt.Sprint(probeName, " ", work, " ", c, " ", path)
}

func probe(args []string) error {
	c := compressions()[slices.IndexFunc(compressions(), func(c compression) bool { return c.String() == args[1] })]
	work := map[string]func(path string) (time.Duration, error){
		"encode": c.timeEncoding, "decode": c.timeDecoding, "records": timeRecords,
	}[args[0]]
	elapsed, err := work(args[2])
	fmt.Fprintf(os.Stderr, "%s %f\n", seconds, elapsed.Seconds())
	return err
}

// timeRecords runs the loop with which a Go program reads an archive of whole files, and prints their total size.
func timeRecords(archive string) (time.Duration, error) {
	start := time.Now()
	f, err := seqfile.Open(archive)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	total := 0
	for record, err := range f.Records() {
		if err != nil {
			return 0, err
		}
		total += len(record.Value) - 4 // a BytesWritable starts with four bytes of length
	}
	fmt.Println(total)
	return time.Since(start), nil
}
