package pack

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"seqfs/internal/output"
	"seqfs/internal/storage"
)

const tarBlockSize = 512

// Tar returns the regular files of an uncompressed tar stream, in its order. A stream that is cut short is an error,
// even between two members.
func Tar(r io.Reader, skip SkipFunc) Input {
	return func(yield func(File, error) bool) {
		err := readTar(bufio.NewReaderSize(r, 64<<10), skip, func(file File) bool { return yield(file, nil) })
		if err != nil {
			yield(File{}, fmt.Errorf("reading the tar stream: %w", err))
		}
	}
}

func readTar(r *bufio.Reader, skip SkipFunc, yield func(File) bool) error {
	stream := &output.Meter{Reader: r}
	members := tar.NewReader(stream)
	isEmpty := map[string]bool{} // by directory
	for {
		start := stream.Total
		// Next gives io.EOF for the closing zeros, but also for a stream that stops before a header.
		padding := int(-start & (tarBlockSize - 1))
		ahead, err := r.Peek(padding + tarBlockSize)
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		isClosed := err == nil && [tarBlockSize]byte(ahead[padding:]) == [tarBlockSize]byte{}
		member, err := members.Next()
		switch {
		case errors.Is(err, io.EOF) && isClosed:
			for _, dir := range slices.Sorted(maps.Keys(isEmpty)) {
				if isEmpty[dir] && dir != "" {
					skip(dir, emptyDirectory)
				}
			}
			return checkOnlyZeros(r)
		case err != nil && start == 0:
			return errors.New("it does not start as a tar archive does; decompress it if it is compressed")
		case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
			return errors.New("it is cut short")
		case err != nil:
			return err
		}

		names := slices.DeleteFunc(strings.Split(member.Name, "/"),
			func(name string) bool { return name == "" || name == "." })
		name := strings.Join(names, "/")
		isEmpty[path.Dir(name)] = false
		switch kind := member.Typeflag; {
		case kind == tar.TypeXGlobalHeader || slices.ContainsFunc(names, storage.IsDraft):
		case kind == tar.TypeDir:
			if _, seen := isEmpty[name]; !seen {
				isEmpty[name] = true
			}
		case kind == tar.TypeLink:
			skip(name, "a hard link, which tar --hard-dereference would store as a file")
		case kind != tar.TypeReg && kind != tar.TypeCont && kind != tar.TypeGNUSparse:
			skip(name, describeType(member.FileInfo().Mode()))
		case !yield(File{Path: name, Size: member.Size, Content: members}):
			return nil
		}
		if _, err := io.Copy(io.Discard, members); err != nil {
			return err
		}
	}
}

// checkOnlyZeros reads what follows the archive. A second archive there would otherwise be lost without a word.
func checkOnlyZeros(r io.ByteReader) error {
	for {
		switch b, err := r.ReadByte(); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case b != 0:
			return errors.New("more data follows the end of the archive")
		}
	}
}
