package verify

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"path"
	"strings"
	"syscall"

	"seqfs/index/source"
	"seqfs/internal/storage"
	"seqfs/seqfile"
	"seqfs/seqfile/codec"
)

// Hadoop's local file system keeps a sidecar .NAME.crc beside each file NAME. It holds sidecarMagic, an int32 chunk
// size, and the big-endian CRC-32 (IEEE) of each chunk of the file.
const (
	sidecarMagic      = "crc\x00"
	sidecarHeaderSize = 8
	maxSidecarChunk   = 1 << 20 // Hadoop's default is 512

	readSize = 1 << 20
)

// A sidecarCheck compares the files of one part with their sidecars.
type sidecarCheck struct {
	src  *source.Tree
	name string // of the file in hand, for messages

	compared    int
	unprotected bool
	problems    []error
}

func (c *checker) checkSidecarsOf(p *source.TreePart) (*sidecarCheck, error) {
	check := &sidecarCheck{src: c.src, name: p.Name()}
	f, err := p.File()
	if err != nil {
		return nil, err
	}
	if err := check.file(p.Entry); err != nil {
		return nil, err
	}
	if check.compared == 0 {
		protected, err := hasChecksum(f, c.src.Reader(p.Entry))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Name, err)
		}
		check.unprotected = !protected
	}
	if !p.IsMap {
		return check, nil
	}
	for _, member := range []string{"index", "bloom"} {
		check.name = sibling(p.Name(), member)
		file, err := c.src.Store().Stat(sibling(p.Entry.Path, member))
		if err == nil {
			err = check.file(file)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return check, nil
}

// checkSidecarOfSkipped finds the parts that damage has emptied, or robbed of their first bytes.
func (c *checker) checkSidecarOfSkipped(skip source.TreeSkip) (*sidecarCheck, error) {
	check := &sidecarCheck{src: c.src}
	if skip.Reason == "still being written" { // its sidecar lags behind it
		return check, nil
	}
	store := c.src.Store()
	file, err := store.Stat(strings.TrimSuffix(c.src.RootPath(), "/") + "/" + skip.Path)
	if err == nil && file.IsDir { // a MapFile
		file, err = store.Stat(file.Path + "/data")
	}
	if errors.Is(err, fs.ErrNotExist) {
		return check, nil
	} else if err != nil {
		return nil, err
	}
	if check.name = file.Path; store != storage.Local {
		check.name = store.URL(file.Path)
	}
	return check, check.file(file)
}

func hasChecksum(f *seqfile.File, stored io.ReaderAt) (bool, error) {
	c, _ := codec.ForClass(f.Header.Codec) // nil if there is no compression
	if c == nil {
		return false, nil
	}
	return c.HasChecksum(io.NewSectionReader(stored, f.Header.Size, f.Size-f.Header.Size))
}

// sibling replaces the last name in a path or URL.
func sibling(file, name string) string {
	dir, _ := path.Split(file)
	return dir + name
}

func sidecarName(file string) string { return "." + path.Base(file) + ".crc" }

func (c *sidecarCheck) fail(format string, args ...any) {
	c.problems = append(c.problems, fmt.Errorf("%s: %s; either the file is damaged, or %s is just stale",
		c.name, fmt.Sprintf(format, args...), sidecarName(c.name)))
}

// file compares nothing where Hadoop would not: if the sidecar is missing, empty or of another format.
func (c *sidecarCheck) file(file storage.Entry) error {
	sidecar, err := c.src.Store().Stat(sibling(file.Path, sidecarName(file.Path)))
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENAMETOOLONG):
		return nil
	case err != nil || sidecar.IsDir || sidecar.Size < sidecarHeaderSize:
		return err
	}
	if err := c.read(file, sidecar); err != nil {
		return fmt.Errorf("%s: comparing with %s: %w", c.name, sidecarName(c.name), err)
	}
	return nil
}

func (c *sidecarCheck) read(file, sidecar storage.Entry) error {
	sums := sequential(c.src, sidecar)
	var header [sidecarHeaderSize]byte
	if _, err := io.ReadFull(sums, header[:]); err != nil || string(header[:4]) != sidecarMagic {
		return err
	}
	c.compared++
	chunkSize := int64(binary.BigEndian.Uint32(header[4:]))
	if chunkSize == 0 || chunkSize > maxSidecarChunk {
		c.problems = append(c.problems,
			fmt.Errorf("%s: %s is damaged: it claims chunks of %d bytes", c.name, sidecarName(c.name), chunkSize))
		return nil
	}
	chunks, listed := (file.Size+chunkSize-1)/chunkSize, (sidecar.Size-sidecarHeaderSize)/4
	if listed != chunks {
		c.fail("it has %d bytes, but checksums for %d chunks of %d", file.Size, listed, chunkSize)
	}
	return c.compare(sequential(c.src, file), sums, min(file.Size, min(chunks, listed)*chunkSize), chunkSize)
}

// compare checks the first size bytes of content, and reports each run of bad chunks.
func (c *sidecarCheck) compare(content, sums io.Reader, size, chunkSize int64) error {
	chunk, sum := make([]byte, chunkSize), make([]byte, 4)
	goodUpTo := int64(0)
	endRun := func(at int64) {
		if goodUpTo < at {
			c.fail("bytes %d to %d fail their checksums", goodUpTo, at)
		}
	}
	for at := int64(0); at < size; at += chunkSize {
		chunk = chunk[:min(chunkSize, size-at)]
		if _, err := io.ReadFull(content, chunk); err != nil {
			return err
		}
		if _, err := io.ReadFull(sums, sum); err != nil {
			return err
		}
		if crc32.ChecksumIEEE(chunk) == binary.BigEndian.Uint32(sum) {
			endRun(at)
			goodUpTo = at + chunkSize
		}
	}
	endRun(size)
	return nil
}

func sequential(src *source.Tree, file storage.Entry) io.Reader {
	return bufio.NewReaderSize(io.NewSectionReader(src.Reader(file), 0, file.Size), int(min(file.Size, readSize)))
}
