package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"seqfs/internal/output"
	"seqfs/internal/storage"
	"seqfs/internal/storage/locate"
	"seqfs/seqfile"
	"seqfs/seqfile/codec"
)

// outputFlags are the flags of every command that writes an archive.
type outputFlags struct {
	set                           *pflag.FlagSet
	compression, codec, blockSize string
	metadata                      []string
	force                         bool
}

func addOutputFlags(set *pflag.FlagSet) *outputFlags {
	f := &outputFlags{set: set}
	set.StringVar(&f.compression, "compression", "block", "`TYPE` of compression: none, record or block")
	set.StringVar(&f.codec, "codec", codec.Default.Name, "`CODEC`: default, gzip, bzip2, snappy, lz4 or zstd")
	set.StringVar(&f.blockSize, "block-size", humanize.IBytes(seqfile.DefaultBlockSize), "plain `SIZE` of a block")
	set.StringArrayVar(&f.metadata, "metadata", nil, "put `NAME=VALUE` in the header (repeatable)")
	set.BoolVar(&f.force, "force", false, "replace an existing output")
	return f
}

func (f *outputFlags) format() (output.Format, error) {
	format := output.Format{Metadata: map[string]string{}}
	for !strings.EqualFold(format.Compression.String(), f.compression) {
		if format.Compression++; format.Compression > seqfile.PerBlock {
			return format, fmt.Errorf("--compression %s: choose none, record or block", quote(f.compression))
		}
	}
	if format.Compression == seqfile.None && f.set.Changed("codec") {
		return format, errors.New("--codec has no use with --compression none")
	}
	c, err := codec.ForName(f.codec)
	if err != nil {
		return format, err
	}
	format.Codec = c.Class

	if format.BlockSize, err = parseSize(f.blockSize); err != nil {
		return format, fmt.Errorf("--block-size %s: %w", quote(f.blockSize), err)
	}

	for _, pair := range f.metadata {
		name, value, found := strings.Cut(pair, "=")
		if !found || name == "" {
			return format, fmt.Errorf("--metadata %s: write it as NAME=VALUE", quote(pair))
		}
		format.Metadata[name] = value
	}
	return format, nil
}

// locateOutput finds the place that an argument names.
func locateOutput(arg string) (output.Place, error) {
	if arg == "-" || arg == "" {
		return output.Place{}, errors.New("an output needs a name: it cannot go to standard output")
	}
	store, path, err := locate.Store(arg, remote)
	return output.Place{Store: store, Path: path}, err
}

// adviseForce adds the way out to an error that says that an output exists.
func adviseForce(err error) error {
	if exists, ok := errors.AsType[*output.ExistsError](err); ok {
		return fmt.Errorf("%s already exists: use --force to replace it", quote(exists.Path))
	}
	return err
}

// locateInput is locate for the inputs of writers, which only the local disk can hold.
func locateInput(arg string) (path string, err error) {
	store, path, err := locate.Store(arg, remote)
	if err == nil && store != storage.Local {
		err = errors.New("the input must be on the local disk, or come on standard input as -")
	}
	return path, err
}

// describeSaving compares the sizes of an input and its archive.
func describeSaving(s output.Summary) string {
	sizes := humanize.Bytes(uint64(s.Read)) + " -> " + humanize.Bytes(uint64(s.Written))
	if s.Written >= s.Read {
		return sizes + ", nothing saved"
	}
	return fmt.Sprintf("%s, %d%% saved", sizes, 100*(s.Read-s.Written)/s.Read)
}
