package index

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"seqfs/index/layout"
	"seqfs/index/source"
)

// Options says how to index a source. The zero value is the default.
type Options struct {
	Layout layout.Options
	// Path is where the index is kept. If empty, that is a file in CacheDir.
	Path string
	// Progress, if set, is told of stored bytes as a scan passes them.
	Progress func(bytes int64)
}

// Open returns the index of a listed source: the stored one if it is current, else a new one, which it stores.
// If the cache directory cannot take that, the index works all the same, and its StoreErr says why.
func Open(src *source.Tree, options Options) (*Index, error) {
	if err := options.Layout.Check(); err != nil {
		return nil, err
	}
	fingerprint, err := fingerprintOf(src, options)
	if err != nil {
		return nil, err
	}
	path, storeErr := options.Path, error(nil)
	if path == "" {
		path, storeErr = cachePath(src, options)
	} else if err := checkReplaceable(path); err != nil {
		return nil, err
	}
	load := mapFile
	if options.Path != "" {
		load = copyFile
	}
	if x, err := openStored(load, path, src, fingerprint); err == nil {
		if len(x.Losses) == 0 { // the source may have been mended without a trace in the fingerprint
			markUsed(path, options)
			return x, nil
		}
		x.Close()
	}

	b := newBuilder(fingerprint)
	defer b.release()
	if err := b.build(src, options); err != nil {
		return nil, err
	}
	if storeErr == nil {
		if storeErr = store(path, b.writeTo, options); storeErr == nil {
			if x, err := openStored(load, path, src, fingerprint); err == nil { // else another process has replaced it
				return x, nil
			}
		} else if options.Path != "" {
			return nil, storeErr
		}
	}
	x, err := openUnstored(b, src)
	if err != nil {
		return nil, err
	}
	if x.StoreErr = storeErr; storeErr == nil {
		x.Path = path
	}
	return x, nil
}

// fingerprintOf digests all that an index depends on. It leaves out where the source is mounted or how it is
// reached, so that one index serves many hosts.
func fingerprintOf(src *source.Tree, options Options) (sum [32]byte, err error) {
	// A store that versions its files says enough in its listing. Elsewhere the sync markers tell files apart.
	needMarkers := slices.ContainsFunc(src.Parts, func(p *source.TreePart) bool { return p.Entry.Version == "" })
	if needMarkers {
		if err := src.ReadHeaders(); err != nil {
			return sum, err
		}
	}
	digest := sha256.New()
	fmt.Fprintf(digest, "%d %s %q %d\n", version, describe(src, options), src.Skipped, len(src.Losses))
	for _, p := range src.Parts {
		var marker [16]byte
		if needMarkers {
			file, err := p.File()
			if err != nil {
				return sum, err
			}
			marker = file.Header.Marker
		}
		fmt.Fprintf(digest, "%q %d %d %q %x\n", p.Path, p.Entry.Size, p.Entry.ModTime.UnixNano(), p.Entry.Version, marker)
	}
	return [32]byte(digest.Sum(nil)), nil
}

// describe spells out the options that shape an index.
func describe(src *source.Tree, options Options) string {
	return fmt.Sprintf("%#v %q %q %t", options.Layout, src.Options.Include, src.Options.Exclude, src.Options.Salvage)
}
