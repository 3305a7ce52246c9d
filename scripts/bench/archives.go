package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"

	"seqfs/scripts/internal/dataset"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

const (
	hadoopBlockSize = 1_000_000
	tinyParts       = 20_000
)

// writeLines writes the archive that Hadoop's pack-lines would, for inputs that are too large or too many for it.
func writeLines(path string, files dataset.Files) (err error) {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	w, err := seqfile.NewWriter(f, seqfile.Header{
		KeyClass:    "org.apache.hadoop.io.Text",
		ValueClass:  "org.apache.hadoop.io.Text",
		Compression: seqfile.PerBlock,
		Codec:       "org.apache.hadoop.io.compress.GzipCodec",
	}, seqfile.WithBlockSize(hadoopBlockSize))
	if err != nil {
		return err
	}
	defer w.Close()

	var text, key, value []byte
	for name, data := range files {
		for line := range bytes.Lines(data) {
			tab := bytes.IndexByte(line, '\t')
			text = append(append(append(text[:0], name...), '\t'), line[:tab]...)
			key = writable.AppendText(key[:0], text)
			value = writable.AppendText(value[:0], line[tab+1:len(line)-1])
			if err := w.Append(key, value); err != nil {
				return err
			}
		}
	}
	return w.Close()
}

// writeTinyParts gives each file of data/notes an archive of its own.
func writeTinyParts(dir string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	for name, data := range dataset.Sample(1, tinyParts) {
		one := func(yield func(string, []byte) bool) { yield(name, data) }
		if err := writeLines(filepath.Join(dir, name+".seq"), one); err != nil {
			return err
		}
	}
	return nil
}
