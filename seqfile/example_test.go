package seqfile_test

import (
	"fmt"
	"log"

	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

func ExampleFile_Records() {
	f, err := seqfile.Open("../testdata/logs/relative-keys.seq")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	text := writable.ForClass(f.Header.KeyClass)
	for record, err := range f.Records() {
		if err != nil {
			log.Fatal(err)
		}
		key, _ := text.Content(record.Key) // Records has checked it
		fmt.Printf("%q\n", key)
		break
	}
	// Output: "ex6/files/file_001.txt\t5948"
}

// Workers that each take a range of bytes see every record once, as the tasks of a MapReduce job do.
func ExampleFile_Split() {
	f, err := seqfile.Open("../testdata/logs/relative-keys.seq")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	const splitSize = 2000
	records := 0
	for start := int64(0); start < f.Size; start += splitSize {
		for _, err := range f.Split(start, start+splitSize) {
			if err != nil {
				log.Fatal(err)
			}
			records++
		}
	}
	fmt.Println(records, "records")
	// Output: 772 records
}
