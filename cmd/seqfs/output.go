package main

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"seqfs/internal/pack"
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

func (f *outputFlags) format() (pack.Format, error) {
	format := pack.Format{Metadata: map[string]string{}}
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

// outputs holds a command's drafts. Defer discard.
type outputs struct {
	force  bool
	urls   []string // of the drafts' targets
	drafts []storage.Draft
}

func (o *outputs) create(arg string) (storage.Output, error) {
	return startDraft(o, arg, storage.Create)
}

func (o *outputs) createDir(arg string) (storage.OutputDir, error) {
	return startDraft(o, arg, storage.CreateDir)
}

func startDraft[D storage.Draft](
	o *outputs, arg string, create func(storage.Store, string, storage.CreateOptions) (D, error),
) (draft D, err error) {
	if arg == "-" || arg == "" {
		return draft, errors.New("an output needs a name: it cannot go to standard output")
	}
	store, path, err := locate.Store(arg, remote)
	if err != nil {
		return draft, err
	}
	if slices.Contains(o.urls, store.URL(path)) {
		return draft, errors.New("two outputs need different names")
	}
	switch draft, err = create(store, path, storage.CreateOptions{Replace: o.force}); {
	case err == nil:
		o.drafts, o.urls = append(o.drafts, draft), append(o.urls, store.URL(path))
	case errors.Is(err, fs.ErrExist) && !o.force:
		err = fmt.Errorf("%s already exists: use --force to replace it", quote(arg))
	}
	return draft, err
}

// commit gives the outputs their names, in the order of their creation.
func (o *outputs) commit() error { return storage.CommitAll(o.drafts...) }

func (o *outputs) discard() {
	for _, draft := range o.drafts {
		draft.Discard()
	}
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
func describeSaving(s pack.Summary) string {
	sizes := humanize.Bytes(uint64(s.Read)) + " -> " + humanize.Bytes(uint64(s.Written))
	if s.Written >= s.Read {
		return sizes + ", nothing saved"
	}
	return fmt.Sprintf("%s, %d%% saved", sizes, 100*(s.Read-s.Written)/s.Read)
}
