package pack

import (
	"bufio"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"seqfs/internal/output"
	"seqfs/internal/storage"
	"seqfs/seqfile"
)

// A formerOutput is a file that the job is about to replace. Inside the input, that is allowed only if an earlier run
// could have written it: any other file there is an input.
type formerOutput struct {
	place    output.Place
	info     fs.FileInfo
	isOutput func(path string) bool
}

func (j *Job) formerOutputs() (found []formerOutput) {
	for i, place := range j.places() {
		if place.Store != storage.Local {
			continue
		}
		if info, err := os.Lstat(place.Path); err == nil {
			found = append(found, formerOutput{place, info, [...]func(string) bool{isPacked, isManifest}[i]})
		}
	}
	return found
}

// is also compares names, because a hard link to the old output outlives it and is a file like any other.
func (f formerOutput) is(info fs.FileInfo) bool {
	return os.SameFile(f.info, info) && strings.EqualFold(f.info.Name(), info.Name())
}

func (f formerOutput) check() error {
	if f.info.Size() > 0 && !f.isOutput(f.place.Path) {
		return output.Refuse(f.place, output.ErrInput)
	}
	return nil
}

func isPacked(path string) bool {
	archive, err := seqfile.Open(path)
	if err != nil {
		return false
	}
	defer archive.Close()
	layout := archive.Header.Metadata[seqfile.MetaLayout]
	return layout == filesLayout || layout == linesLayout
}

func isManifest(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	listing, lines := regexp.MustCompile(`^\\?[0-9a-f]{32}  .`), bufio.NewScanner(file)
	for lines.Scan() {
		if !listing.Match(lines.Bytes()) {
			return false
		}
	}
	return lines.Err() == nil
}
