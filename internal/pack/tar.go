package pack

import (
	"archive/tar"
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"seqfs/internal/output"
	"seqfs/internal/storage"
	"seqfs/seqfile/attrs"
)

const tarBlockSize = 512

// Tar reads an uncompressed tar stream, in its order. A stream that is cut short is an error, even between two members.
func (j *Job) Tar(r io.Reader) (*Input, error) {
	in := &Input{Size: -1, isStream: true}
	in.files = func(yield func(File, error) bool) {
		err := in.readTar(bufio.NewReaderSize(r, 64<<10), j.Skip, func(file File) bool { return yield(file, nil) })
		if err != nil {
			yield(File{}, fmt.Errorf("reading the tar stream: %w", err))
		}
	}
	if file, ok := r.(*os.File); ok {
		return in, in.guard.AddOpen(file)
	}
	return in, nil
}

func (in *Input) readTar(r *bufio.Reader, skip SkipFunc, yield func(File) bool) error {
	stream := &output.Meter{Reader: r}
	members := tar.NewReader(stream)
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
			return checkOnlyZeros(r)
		case err != nil && start == 0:
			return errors.New("it does not start as a tar archive does; decompress it if it is compressed")
		case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
			return errors.New("it is cut short")
		case err != nil:
			return err
		}

		name, isFile := in.addMember(member, skip)
		if isFile && !yield(File{Path: name, Size: member.Size, Content: members}) {
			return nil
		}
		if _, err := io.Copy(io.Discard, members); err != nil {
			return err
		}
	}
}

// addMember notes a member's attributes. It returns its path, and whether it is a file to pack.
func (in *Input) addMember(member *tar.Header, skip SkipFunc) (name string, isFile bool) {
	names := slices.DeleteFunc(strings.Split(member.Name, "/"), func(n string) bool { return n == "" || n == "." })
	name = strings.Join(names, "/")
	mode := member.FileInfo().Mode()
	e := attrs.Entry{Path: name, Mode: mode &^ fs.ModeType, ModTime: member.ModTime}
	switch kind := member.Typeflag; {
	case kind == tar.TypeXGlobalHeader || slices.ContainsFunc(names, storage.IsDraft):
		return name, false
	case kind == tar.TypeLink:
		skip(name, "a hard link, which tar --hard-dereference would store as a file")
		return name, false
	case kind == tar.TypeSymlink && member.Linkname != "":
		e.Mode, e.Target = e.Mode|fs.ModeSymlink, member.Linkname
	case kind == tar.TypeDir:
		e.Mode |= fs.ModeDir
	case kind != tar.TypeReg && kind != tar.TypeCont && kind != tar.TypeGNUSparse:
		skip(name, describeType(mode))
		return name, false
	}
	in.entries = append(in.entries, e)
	if e.Target == "" {
		in.withheld |= output.WithheldByMode(storage.Withheld(mode, uint32(member.Gid)), e.Mode.IsDir())
	}
	return name, e.Mode.IsRegular()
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
