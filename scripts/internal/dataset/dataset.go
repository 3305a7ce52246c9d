// Package dataset invents the files that the demo, the benchmark and the checks against Hadoop work on.
// The same seed always gives the same content; only the sync markers of archives differ.
package dataset

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
)

// Files yields each file's slash-separated path and its content, which is valid until the next file.
// It holds one file at a time, so a set may be larger than the disk.
type Files = iter.Seq2[string, []byte]

var words = []string{
	"amber", "birch", "cedar", "delta", "ember", "fjord", "grove", "heron", "inlet", "juniper", "kelp", "larch",
	"meadow", "north", "otter", "pebble", "quartz", "river", "slate", "thistle", "upland", "valley", "willow", "yarrow",
}

// Sample yields file_001.txt and onwards, each of 5 to 10 lines of the form "integer<TAB>text".
// Its keys are below 1,000, so most of them occur in several files.
func Sample(seed uint64, count int) Files {
	return func(yield func(string, []byte) bool) {
		random := rand.New(rand.NewPCG(seed, 0))
		for i := range count {
			var data []byte
			for range 5 + random.IntN(6) {
				data = fmt.Appendf(data, "%d\t%s %s %s\n",
					random.IntN(1000), pick(random, words), pick(random, words), pick(random, words))
			}
			if !yield(fmt.Sprintf("file_%03d.txt", i+1), data) {
				return
			}
		}
	}
}

// Images yields files of the given size that do not compress.
func Images(seed uint64, count, size int) Files {
	return func(yield func(string, []byte) bool) {
		var key [32]byte
		copy(key[:], strconv.FormatUint(seed, 10))
		random := rand.NewChaCha8(key)
		data := make([]byte, size)
		for i := range count {
			_, _ = random.Read(data) // never fails
			if !yield(fmt.Sprintf("img_%06d.jpg", i), data) {
				return
			}
		}
	}
}

// One yields a single file.
func One(path string, content []byte) Files {
	return func(yield func(string, []byte) bool) { yield(path, content) }
}

// Write stores files below dir.
func Write(dir string, files Files) error {
	for name, data := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, data, 0o644); err != nil {
			return err
		}
	}
	return nil
}

func pick(random *rand.Rand, choices []string) string {
	return choices[random.IntN(len(choices))]
}
