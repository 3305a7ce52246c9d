// Package pack turns directories, tar streams and tables into archives.
//
// An archive names its layout in the header's metadata, under [seqfile.MetaLayout]:
//
//	layout   input            key                             value
//	files    a file           Text path                       BytesWritable content
//	lines    line k<TAB>v     Text path<TAB>k                 Text v
//	         line with no TAB Text path                       Text line
//	         an empty file    Text path+seqfile.EmptyFileKey  Text, empty
//	records  a table's row    the key column's Writable       the value column's Writable, or a custom class
//
// Paths are relative and slash-separated. The fields of a custom class are under [seqfile.MetaValueSchema].
// Archives outlive programs, so none of this may change.
package pack

import (
	"cmp"
	"fmt"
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

func (f Format) header(layout, keyClass, valueClass string) (seqfile.Header, error) {
	for name := range f.Metadata {
		if strings.HasPrefix(name, reservedMetadata) {
			return seqfile.Header{}, fmt.Errorf("metadata %q: names that start with %q are reserved", name, reservedMetadata)
		}
	}
	metadata := map[string]string{seqfile.MetaLayout: layout}
	maps.Copy(metadata, f.Metadata)
	return seqfile.Header{
		KeyClass: keyClass, ValueClass: valueClass, Compression: f.Compression, Codec: f.Codec, Metadata: metadata,
	}, nil
}

func (f Format) blockSize() seqfile.WriterOption {
	return seqfile.WithBlockSize(cmp.Or(f.BlockSize, seqfile.DefaultBlockSize))
}
