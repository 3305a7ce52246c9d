package dataset

import (
	"bytes"
	"errors"
	"iter"
	"os"
	"path/filepath"

	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

// HadoopBlockSize is the block size of Hadoop's writer at its default settings.
const HadoopBlockSize = 1_000_000

// WriteLines writes the archive that Hadoop's pack-lines would, for inputs that are too large or too many for it.
func WriteLines(path string, files Files) error {
	return writeArchive(path, writable.TextClass, writable.TextClass, func(yield func(key, value []byte) bool) {
		var text, key, value []byte
		for name, data := range files {
			for line := range bytes.Lines(data) {
				tab := bytes.IndexByte(line, '\t')
				text = append(append(append(text[:0], name...), '\t'), line[:tab]...)
				key = writable.AppendText(key[:0], text)
				value = writable.AppendText(value[:0], line[tab+1:len(line)-1])
				if !yield(key, value) {
					return
				}
			}
		}
	})
}

// writeArchive stores serialized records in blocks of gzip.
func writeArchive(path, keyClass, valueClass string, records iter.Seq2[[]byte, []byte]) (err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	w, err := seqfile.NewWriter(f, seqfile.Header{
		KeyClass:    keyClass,
		ValueClass:  valueClass,
		Compression: seqfile.PerBlock,
		Codec:       "org.apache.hadoop.io.compress.GzipCodec",
	}, seqfile.WithBlockSize(HadoopBlockSize))
	if err != nil {
		return err
	}
	defer w.Close()
	for key, value := range records {
		if err := w.Append(key, value); err != nil {
			return err
		}
	}
	return w.Close()
}
