package main

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/dsnet/compress/bzip2"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"golang.org/x/sync/errgroup"

	"seqfs/scripts/internal/dataset"
	"seqfs/seqfile"
)

// A bareCodec is a compression library at its default level, with none of seqfs around it.
type bareCodec struct {
	name string
	// start returns functions for one goroutine. The result of encode lasts until its next call; decode fills plain.
	start func() (encode encoder, decode decoder)
}

type (
	encoder func(plain []byte) ([]byte, error)
	decoder func(plain, packed []byte) error
)

var noCodec = bareCodec{"default", func() (encoder, decoder) {
	return func(plain []byte) ([]byte, error) { return plain, nil },
		func(plain, packed []byte) error { copy(plain, packed); return nil }
}}

var bareCodecs = []bareCodec{
	{"default", func() (encoder, decoder) {
		var r io.Reader
		w := zlib.NewWriter(nil)
		return encodeStream(w, w.Reset), decodeStream(func(packed io.Reader) (_ io.Reader, err error) {
			if r == nil {
				r, err = zlib.NewReader(packed)
				return r, err
			}
			return r, r.(zlib.Resetter).Reset(packed, nil)
		})
	}},
	{"gzip", func() (encoder, decoder) {
		w, r := gzip.NewWriter(nil), new(gzip.Reader)
		return encodeStream(w, w.Reset),
			decodeStream(func(packed io.Reader) (io.Reader, error) { return r, r.Reset(packed) })
	}},
	{"bzip2", func() (encoder, decoder) {
		// These fail only on a bad configuration.
		w, _ := bzip2.NewWriter(nil, nil)
		r, _ := bzip2.NewReader(nil, nil)
		return encodeStream(w, func(to io.Writer) { _ = w.Reset(to) }),
			decodeStream(func(packed io.Reader) (io.Reader, error) { return r, r.Reset(packed) })
	}},
	{"snappy", func() (encoder, decoder) {
		var buffer []byte
		return func(plain []byte) ([]byte, error) { buffer = snappy.Encode(buffer, plain); return buffer, nil },
			func(plain, packed []byte) error { _, err := snappy.Decode(plain, packed); return err }
	}},
	{"lz4", func() (encoder, decoder) {
		var buffer []byte
		var compressor lz4.Compressor
		return func(plain []byte) ([]byte, error) {
				buffer = slices.Grow(buffer[:0], lz4.CompressBlockBound(len(plain)))
				n, err := compressor.CompressBlock(plain, buffer[:cap(buffer)])
				return buffer[:n], err
			},
			func(plain, packed []byte) error { _, err := lz4.UncompressBlock(packed, plain); return err }
	}},
	{"zstd", func() (encoder, decoder) {
		// These fail only on bad options.
		w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
		r, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
		var buffer []byte
		return func(plain []byte) ([]byte, error) { buffer = w.EncodeAll(plain, buffer[:0]); return buffer, nil },
			func(plain, packed []byte) error { _, err := r.DecodeAll(packed, plain[:0]); return err }
	}},
}

func encodeStream(w io.WriteCloser, reset func(io.Writer)) encoder {
	var buffer bytes.Buffer
	return func(plain []byte) ([]byte, error) {
		buffer.Reset()
		reset(&buffer)
		if _, err := w.Write(plain); err != nil {
			return nil, err
		}
		err := w.Close()
		return buffer.Bytes(), err
	}
}

func decodeStream(open func(packed io.Reader) (io.Reader, error)) decoder {
	return func(plain, packed []byte) error {
		r, err := open(bytes.NewReader(packed))
		if err == nil {
			_, err = io.ReadFull(r, plain)
		}
		return err
	}
}

// timeEncoding reads and compresses the files of tree on all cores.
func (c compression) timeEncoding(tree string) (time.Duration, error) {
	start := time.Now()
	_, err := c.encode(tree, seqfile.DefaultBlockSize)
	return time.Since(start), err
}

// timeDecoding expands them, from memory and on all cores.
func (c compression) timeDecoding(tree string) (time.Duration, error) {
	chunks, err := c.encode(tree, dataset.HadoopBlockSize)
	if err != nil {
		return 0, err
	}
	start := time.Now()
	err = c.onAllCores(chunks, func(w *worker, chunk *chunk) error {
		w.plain = slices.Grow(w.plain[:0], chunk.size)
		return w.decode(w.plain[:chunk.size], chunk.packed)
	})
	return time.Since(start), err
}

// A chunk is the files that are compressed together.
type chunk struct {
	paths  []string
	size   int
	packed []byte
}

func (c compression) encode(tree string, blockSize int) ([]*chunk, error) {
	chunks := []*chunk{{}}
	err := filepath.Walk(tree, func(path string, info fs.FileInfo, err error) error {
		if err != nil || info.IsDir() || info.Size() == 0 {
			return err
		}
		if last := chunks[len(chunks)-1]; last.size >= blockSize || last.size > 0 && c.unit == "record" {
			chunks = append(chunks, &chunk{})
		}
		last := chunks[len(chunks)-1]
		last.paths, last.size = append(last.paths, path), last.size+int(info.Size())
		return nil
	})
	if err != nil {
		return nil, err
	}
	return chunks, c.onAllCores(chunks, func(w *worker, chunk *chunk) error {
		w.plain = w.plain[:0]
		for _, path := range chunk.paths {
			data, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			w.plain = append(w.plain, data...)
		}
		packed, err := w.encode(w.plain)
		chunk.packed = bytes.Clone(packed)
		return err
	})
}

type worker struct {
	encode encoder
	decode decoder
	plain  []byte
}

func (c compression) onAllCores(chunks []*chunk, do func(*worker, *chunk) error) error {
	var group errgroup.Group
	var taken atomic.Int64
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() error {
			var w worker
			w.encode, w.decode = c.codec.start()
			for i := taken.Add(1); i <= int64(len(chunks)); i = taken.Add(1) {
				if err := do(&w, chunks[i-1]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
