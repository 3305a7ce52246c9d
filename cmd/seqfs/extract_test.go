package main

import (
	"archive/tar"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
)

// untar returns the files of a tar stream, and the error that it ends with.
func untar(stream string) (map[string]string, error) {
	files := map[string]string{}
	for members := tar.NewReader(strings.NewReader(stream)); ; {
		member, err := members.Next()
		if err != nil {
			return files, err
		}
		content, err := io.ReadAll(members)
		if err != nil {
			return files, err
		}
		if member.Typeflag == tar.TypeReg {
			files[member.Name] = string(content)
		}
	}
}

func TestExtractWritesATarStream(t *testing.T) {
	long := "d/" + strings.Repeat("n", 200) + "\xff\n"
	files := map[string]string{"a": "1", "empty": "", long: "\x00\xff", "e/f": "2"}
	dir := t.TempDir()
	runWriter(t, "pack", inputTree(t, files), dir+"/a.seq")

	got, err := untar(runScript(t, dir, "seqfs extract a.seq -").Stdout)
	require.Equal(t, io.EOF, err)
	require.Equal(t, files, got)
	require.NoDirExists(t, dir+"/-")
	require.Equal(t, "2", runScript(t, dir, "seqfs extract a.seq - e | tar -xOf -").Stdout)
}

func TestDamageCutsTheTarStreamShort(t *testing.T) {
	source, intact := withBadValues(t)
	result := seqtest.Run(t, "extract", source, "-")
	require.Equal(t, statusDamaged, result.Status)
	require.Contains(t, result.Stderr, "9.txt")
	got, err := untar(result.Stdout)
	require.Equal(t, io.ErrUnexpectedEOF, err)
	require.Equal(t, intact, got)
}

func TestArchivesOfTheFirstReleaseOpenWhole(t *testing.T) {
	tree := map[string]string{"b.log": "2\tagain\n", "logs/a.log": "1\tone\n2\ttwo\n\nno tab\n", "empty-file/e": ""}
	for name, want := range map[string]map[string]string{
		"files.seq":  tree,
		"lines.seq":  tree,
		"schema.seq": {"schema.seq": "7\tZoë\t2.5\n-3\ta,b\t1000.0\n"},
		"map":        {"map": "-3\ta,b\n7\tZoë\n"},
	} {
		source := seqtest.Sample(t, "released/"+name)
		require.Equal(t, want, extractedTree(t, source), name)
		require.Zero(t, seqtest.Run(t, "verify", source).Status, name)
	}
	require.Equal(t, "b.log\tagain\nlogs/a.log\ttwo\n",
		seqtest.Run(t, "get", seqtest.Sample(t, "released/lines.seq"), "2").Stdout)
}
