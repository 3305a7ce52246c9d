package index

import (
	"os"

	"golang.org/x/sys/unix"

	"seqfs/index/source"
	"seqfs/internal/scratch"
)

// A loader returns the bytes of a stored index, which stay as they are until release is called.
type loader func(f *os.File, size int) (data []byte, release func(), err error)

// mapFile is for the cache, where indexes are replaced only by renaming.
func mapFile(f *os.File, size int) ([]byte, func(), error) {
	data, err := unix.Mmap(int(f.Fd()), 0, size, unix.PROT_READ, unix.MAP_SHARED)
	return data, func() { _ = unix.Munmap(data) }, err
}

// copyFile is for a file of the user's, which cp or scp may overwrite in place while a mount uses it.
func copyFile(f *os.File, size int) ([]byte, func(), error) {
	var data scratch.Buffer
	err := data.Grow(size + 1)
	if err == nil {
		_, err = data.ReadFrom(f)
	}
	if err != nil {
		data.Release()
	}
	return data.Items, data.Release, err
}

func openStored(load loader, path string, src *source.Tree, fingerprint [32]byte) (*Index, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	data, release, err := load(f, int(info.Size()))
	if err != nil {
		return nil, err
	}
	x, err := newIndex(src, data, fingerprint)
	if err != nil {
		release()
		return nil, err
	}
	x.Path, x.release = path, release
	return x, nil
}

// openUnstored keeps an index in temporary space.
func openUnstored(b *builder, src *source.Tree) (x *Index, err error) {
	data := new(scratch.Buffer)
	if err = b.writeTo(data); err == nil {
		x, err = newIndex(src, data.Items, b.Fingerprint)
	}
	if err != nil {
		data.Release()
		return nil, err
	}
	x.release = data.Release
	return x, nil
}
