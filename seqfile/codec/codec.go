// Package codec reads and writes the compressed streams of a SequenceFile. Each RECORD value, and each of a block's
// four buffers, is a stream by itself:
//
//	DefaultCodec, DeflateCodec       zlib (RFC 1950)
//	GzipCodec                        gzip (RFC 1952)
//	BZip2Codec                       bzip2, sometimes without its leading "BZ"
//	ZStandardCodec                   a zstd frame
//	SnappyCodec, Lz4Codec, LzoCodec  Hadoop's own frames around raw blocks
//
// Such a frame is an int32 plain size, then (int32 stored size, raw block) until that many plain bytes have come out.
// Frames repeat to the end of the stream, and have no checksum. Under every codec, streams that follow one another in
// a buffer read as one.
package codec

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
)

// A Codec is one of Hadoop's compression codecs. It is safe for concurrent use.
type Codec struct {
	Name  string // short, as flags spell it
	Class string // the Java class, as headers spell it

	noChecksum bool
	newDecoder func() decoder
	newEncoder func() encoder // nil if the codec is read-only
	readers    sync.Pool
	writers    sync.Pool
}

// Source is the stored form of one stream. A *bytes.Reader or a *bufio.Reader is fastest.
type Source interface {
	io.Reader
	io.ByteScanner
}

// A decoder reads one stream after another. It may be reset in the middle of one.
type decoder interface {
	io.Reader
	reset(src Source) error
}

// An encoder writes one stream after another.
type encoder interface {
	io.WriteCloser
	Reset(dst io.Writer)
}

const (
	hadoopCodecs = "org.apache.hadoop.io.compress."
	lzoClass     = "com.hadoop.compression.lzo.LzoCodec"
)

// Default is Hadoop's DefaultCodec, which headers before version 5 imply.
var Default = &Codec{Name: "default", Class: hadoopCodecs + "DefaultCodec", newDecoder: unzlib, newEncoder: enzlib}

var codecs = []*Codec{
	Default,
	{Name: "deflate", Class: hadoopCodecs + "DeflateCodec", newDecoder: unzlib, newEncoder: enzlib},
	{Name: "gzip", Class: hadoopCodecs + "GzipCodec", newDecoder: ungzip, newEncoder: engzip},
	{Name: "bzip2", Class: hadoopCodecs + "BZip2Codec", newDecoder: unbzip2, newEncoder: enbzip2},
	{Name: "snappy", Class: hadoopCodecs + "SnappyCodec", noChecksum: true, newDecoder: unsnappy, newEncoder: ensnappy},
	{Name: "lz4", Class: hadoopCodecs + "Lz4Codec", noChecksum: true, newDecoder: unlz4, newEncoder: enlz4},
	{Name: "zstd", Class: hadoopCodecs + "ZStandardCodec", newDecoder: unzstd, newEncoder: enzstd},
	{Name: "lzo", Class: lzoClass, noChecksum: true, newDecoder: unlzo},
	{Name: "lzo", Class: hadoopCodecs + "LzoCodec", noChecksum: true, newDecoder: unlzo},
}

// ForClass returns the codec that a header names.
func ForClass(class string) (*Codec, error) {
	for _, c := range codecs {
		if c.Class == class || c.Name == aircompressorCodec(class) {
			return c, nil
		}
	}
	return nil, &UnsupportedError{class}
}

// aircompressorCodec returns the Name for a class of aircompressor's, whose streams are those of Hadoop's codecs.
func aircompressorCodec(class string) string {
	short, ok := strings.CutPrefix(class, "io.airlift.compress.")
	if !ok {
		return ""
	}
	switch strings.TrimPrefix(short, "v3.") {
	case "snappy.SnappyCodec":
		return "snappy"
	case "lz4.Lz4Codec":
		return "lz4"
	case "zstd.ZstdCodec":
		return "zstd"
	case "lzo.LzoCodec":
		return "lzo"
	case "gzip.JdkGzipCodec":
		return "gzip"
	case "deflate.JdkDeflateCodec":
		return "deflate"
	case "bzip2.BZip2Codec":
		return "bzip2"
	}
	return ""
}

// ErrUnsupported matches every UnsupportedError.
var ErrUnsupported = errors.New("unsupported codec")

// An UnsupportedError names a codec that this package cannot read.
type UnsupportedError struct{ Class string }

func (e *UnsupportedError) Error() string {
	if strings.HasSuffix(e.Class, ".LzopCodec") {
		return fmt.Sprintf("%v %.200q: seqfs does not read lzop's container inside a SequenceFile", ErrUnsupported, e.Class)
	}
	return fmt.Sprintf("%v %.200q: seqfs reads zlib, gzip, bzip2, Snappy, LZ4, zstd and LZO", ErrUnsupported, e.Class)
}

// Is matches ErrUnsupported.
func (e *UnsupportedError) Is(target error) bool { return target == ErrUnsupported }

// ForName returns a codec that can write.
func ForName(name string) (*Codec, error) {
	var names []string
	for _, c := range codecs {
		if c.newEncoder == nil {
			continue
		}
		if strings.EqualFold(c.Name, name) {
			return c, nil
		}
		names = append(names, c.Name)
	}
	return nil, fmt.Errorf("cannot write with codec %q: choose from %s", name, strings.Join(names, ", "))
}

// HasChecksum reports whether the streams in the body of a file carry checksums. Only zstd leaves that to the writer,
// so only then is the start of body read.
func (c *Codec) HasChecksum(body io.Reader) (bool, error) {
	if c.Name == "zstd" {
		return firstZstdFrameHasChecksum(body)
	}
	return !c.noChecksum, nil
}
