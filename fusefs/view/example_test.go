package view_test

import (
	"context"
	"fmt"
	"io/fs"
	"log"
	"os"
	"testing"

	"seqfs/fusefs/view"
)

func ExampleOpen() {
	archive, err := view.Open(context.Background(), "../../testdata/logs/relative-keys.seq", view.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer archive.Close()

	values, err := fs.ReadFile(archive, "by-key/5948/file_001.txt")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s", values)
	// Output: log_548029_data
}

// TestMain keeps the indexes away from the user's cache.
func TestMain(m *testing.M) {
	cache, err := os.MkdirTemp("", "cache")
	if err == nil {
		err = os.Setenv("XDG_CACHE_HOME", cache)
	}
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(cache)
	m.Run()
}
