// Package output holds what all commands that write have in common: the format of an archive, the drafts of one run,
// and the rules that an output follows towards its inputs.
//
// No output replaces an input or adds a visible file to a source, by any path or link. And none gives group or others
// a permission that an input denies them.
package output

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"strings"

	"seqfs/seqfile"
)

// reservedMetadata starts the names of the metadata that tells seqfs how to read an archive.
const reservedMetadata = "seqfs."

// A Format says how records are stored, whatever they hold.
type Format struct {
	Compression seqfile.Compression
	Codec       string // a class; empty for the default codec
	BlockSize   int    // 0 for seqfile.DefaultBlockSize
	Metadata    map[string]string
}

// A Summary describes a finished archive.
type Summary struct {
	Records int64
	Read    int64 // bytes of input
	Written int64 // bytes of archive
}

// CheckMetadata refuses the names that only seqfs may set.
func (f Format) CheckMetadata() error {
	for name := range f.Metadata {
		if strings.HasPrefix(name, reservedMetadata) {
			return fmt.Errorf("metadata %q: names that start with %q are reserved", name, reservedMetadata)
		}
	}
	return nil
}

// Header returns the header of an archive that names its layout.
func (f Format) Header(layout, keyClass, valueClass string) (seqfile.Header, error) {
	if err := f.CheckMetadata(); err != nil {
		return seqfile.Header{}, err
	}
	metadata := map[string]string{seqfile.MetaLayout: layout}
	maps.Copy(metadata, f.Metadata)
	return seqfile.Header{
		KeyClass: keyClass, ValueClass: valueClass, Compression: f.Compression, Codec: f.Codec, Metadata: metadata,
	}, nil
}

// Blocks returns the option that gives a writer the format's block size.
func (f Format) Blocks() seqfile.WriterOption {
	return seqfile.WithBlockSize(cmp.Or(f.BlockSize, seqfile.DefaultBlockSize))
}

// A Meter counts the bytes read through it.
type Meter struct {
	Reader   io.Reader
	Total    int64
	Progress func(bytes int64) // may be nil
}

func (m *Meter) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.Total += int64(n)
	if m.Progress != nil {
		m.Progress(int64(n))
	}
	return n, err
}
