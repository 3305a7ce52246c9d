package pack_test

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/internal/output"
	"seqfs/internal/pack"
	"seqfs/internal/seqtest"
	"seqfs/internal/storage"
	"seqfs/seqfile"
	"seqfs/seqfile/attrs"
)

// A job remembers what it skips.
type job struct {
	pack.Job
	skipped []pair
}

func newJob(archive string) *job {
	j := &job{Job: pack.Job{Archive: output.Local(archive), Replace: true}}
	j.Skip = func(path, what string) { j.skipped = append(j.skipped, pair{path, what}) }
	return j
}

func (j *job) run(input *pack.Input, err error) (pack.Packed, error) {
	if err != nil {
		return pack.Packed{}, err
	}
	return j.Run(input)
}

// result returns the archive's records and attributes.
func (j *job) result(t *testing.T, packed pack.Packed) ([]pair, []attrs.Entry) {
	t.Helper()
	data, err := os.ReadFile(j.Archive.Path)
	require.NoError(t, err)
	require.EqualValues(t, len(data), packed.Written)
	file, err := seqfile.NewFile("archive", bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	entries, err := attrs.Decode(file.Header.Metadata[attrs.Key])
	require.NoError(t, err)
	return seqtest.Records(t, data), entries
}

func TestDirKeepsOrderAndNamesWhatItSkips(t *testing.T) {
	want := []pair{{".hidden", "1"}, {"z", "22"}, {"a/z", ""}, {"a/b/c", "\x00\xff"}, {"m/_x", "3"}}
	root := writeTree(t, append(want, pair{"out.seq", ""})...)
	require.NoError(t, os.Mkdir(root+"/a/empty", 0o755))
	require.NoError(t, os.Symlink("z", root+"/link"))
	require.NoError(t, syscall.Mkfifo(root+"/pipe", 0o644))
	draft, err := storage.Local.Create(root+"/out.seq", storage.CreateOptions{Replace: true})
	require.NoError(t, err)
	defer draft.Discard()

	j := newJob(root + "/out.seq")
	j.NoAttributes = true
	packed, err := j.run(j.Dir(root))
	require.NoError(t, err)
	got, entries := j.result(t, packed)
	require.Equal(t, want, got)
	require.Empty(t, entries)
	require.Equal(t, []pair{
		{"out.seq", "the output itself"}, {"pipe", "a named pipe"}, {"link", "a symbolic link"},
		{"a/empty", "an empty directory"},
	}, j.skipped)

	input, err := j.Dir(root)
	require.NoError(t, err)
	require.EqualValues(t, 6, input.Size)
	require.NoError(t, os.Remove(root+"/z"))
	_, err = j.Run(input)
	require.ErrorIs(t, err, os.ErrNotExist)
}

func TestAnInputNeedsSomethingToKeep(t *testing.T) {
	root, j := t.TempDir(), newJob(t.TempDir()+"/out.seq")
	_, err := j.run(j.Dir(root))
	require.ErrorContains(t, err, "no file to pack")
	require.NoFileExists(t, j.Archive.Path)

	require.NoError(t, os.Symlink("nowhere", root+"/link"))
	packed, err := j.run(j.Dir(root))
	require.NoError(t, err)
	require.EqualValues(t, 1, packed.Recordless)
}

var tarTime = time.Unix(1e9, 5)

func tarOf(t *testing.T, members ...tar.Header) []byte {
	t.Helper()
	var stream bytes.Buffer
	w := tar.NewWriter(&stream)
	for _, member := range members {
		member.ModTime, member.Format = tarTime, tar.FormatPAX
		require.NoError(t, w.WriteHeader(&member))
		_, err := io.WriteString(w, "abc"[:member.Size])
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return stream.Bytes()
}

func sampleTar(t *testing.T) []byte {
	return tarOf(t,
		tar.Header{Typeflag: tar.TypeDir, Name: "./", Mode: 0o755},
		tar.Header{Typeflag: tar.TypeDir, Name: "./d/", Mode: 0o2750},
		tar.Header{Typeflag: tar.TypeReg, Name: "./d//f", Size: 3, Mode: 0o644},
		tar.Header{Typeflag: tar.TypeLink, Name: "./hard", Linkname: "./d/f"},
		tar.Header{Typeflag: tar.TypeSymlink, Name: "./soft", Linkname: "d", Mode: 0o777},
		tar.Header{Typeflag: tar.TypeChar, Name: "./null"},
		tar.Header{Typeflag: tar.TypeDir, Name: "./empty/", Mode: 0o700},
		tar.Header{Typeflag: tar.TypeReg, Name: "/d/f", Size: 1, Mode: 0o4400},
	)
}

func TestTarKeepsAttributesOrNamesWhatItSkips(t *testing.T) {
	for _, compression := range []seqfile.Compression{seqfile.None, seqfile.PerRecord, seqfile.PerBlock} {
		j := newJob(t.TempDir() + "/out.seq")
		j.Compression, j.BlockSize = compression, 1
		packed, err := j.run(j.Tar(bytes.NewReader(sampleTar(t))))
		require.NoError(t, err)
		got, entries := j.result(t, packed)
		require.Equal(t, []pair{{"d/f", "abc"}, {"d/f", "a"}}, got)
		require.Equal(t, []attrs.Entry{
			{Path: "", Mode: fs.ModeDir | 0o755, ModTime: tarTime},
			{Path: "d", Mode: fs.ModeDir | fs.ModeSetgid | 0o750, ModTime: tarTime},
			{Path: "d/f", Mode: 0o644, ModTime: tarTime},
			{Path: "soft", Mode: fs.ModeSymlink | 0o777, ModTime: tarTime, Target: "d"},
			{Path: "empty", Mode: fs.ModeDir | 0o700, ModTime: tarTime},
			{Path: "d/f", Mode: fs.ModeSetuid | 0o400, ModTime: tarTime},
		}, entries)
		require.Len(t, j.skipped, 2)
		require.False(t, packed.OpenedUp)

		j.NoAttributes, j.skipped = true, nil
		packed, err = j.run(j.Tar(bytes.NewReader(sampleTar(t))))
		require.NoError(t, err)
		require.Equal(t, []pair{{"null", "a device"}, {"soft", "a symbolic link"}, {"empty", "an empty directory"}},
			j.skipped[1:])
		require.True(t, packed.OpenedUp)
	}
}

func TestAttributesPastTheHeaderLimitAreLeftOutAloud(t *testing.T) {
	members := []tar.Header{{Typeflag: tar.TypeReg, Name: "f", Size: 3}}
	noise := make([]byte, 3000)
	for i := range 4400 {
		_, _ = rand.Read(noise)
		target := base64.StdEncoding.EncodeToString(noise)
		members = append(members, tar.Header{Typeflag: tar.TypeSymlink, Name: fmt.Sprint(i), Linkname: target})
	}
	j := newJob(t.TempDir() + "/out.seq")
	packed, err := j.run(j.Tar(bytes.NewReader(tarOf(t, members...))))
	require.NoError(t, err)
	require.ErrorIs(t, packed.LeftOut, attrs.ErrTooLarge)
	require.Len(t, j.skipped, 4400)
	got, entries := j.result(t, packed)
	require.Equal(t, []pair{{"f", "abc"}}, got)
	require.Empty(t, entries)
}

func TestTarMustBeWhole(t *testing.T) {
	stream, dir := sampleTar(t), t.TempDir()
	packTar := func(stream io.Reader) error {
		j := newJob(dir + "/out.seq")
		_, err := j.run(j.Tar(stream))
		return err
	}
	for size := 1536; size <= len(stream)-1024; size += 64 {
		require.ErrorContains(t, packTar(bytes.NewReader(stream[:size])), "cut short", size)
	}
	require.ErrorContains(t, packTar(bytes.NewReader(append(stream, stream...))), "more data follows")
	require.ErrorContains(t, packTar(bytes.NewReader([]byte("\x1f\x8b\x08"))), "decompress")
	require.ErrorIs(t, packTar(iotest.ErrReader(syscall.EISDIR)), syscall.EISDIR)
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, left)
}
