package index

import (
	"bytes"
	"io"
	"math"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/index/blob"
	"seqfs/index/layout"
	"seqfs/index/segment"
	"seqfs/index/source"
	"seqfs/index/timestamp"
	"seqfs/index/tree"
	"seqfs/internal/seqtest"
	"seqfs/internal/seqtest/archive"
	"seqfs/seqfile"
)

func snapshotOf(t testing.TB, path string) *Snapshot {
	src, err := source.Open(path, source.Options{})
	require.NoError(t, err)
	t.Cleanup(src.Close)
	x, err := Open(src, Options{File: filepath.Join(t.TempDir(), "index")})
	require.NoError(t, err)
	s, err := x.Root().Current(t.Context())
	require.NoError(t, err)
	return s
}

func bytesOf(s blob.Section) []byte { return s.Bytes(0, int(s.Size())) }

func TestTheTreesExampleByHand(t *testing.T) {
	s := snapshotOf(t, archive.Format{}.Temp(t, []archive.Pair{
		{Key: "logs/b.log\t7", Value: "one"}, {Key: "logs/d/a.log\t75", Value: "two"}, {Key: "logs/b.log\t7", Value: "three"},
	}))
	sections := s.sections[treeSection:]
	require.Equal(t, "b.logda.log", string(bytesOf(sections[1])))
	require.Equal(t, []byte{1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0}, bytesOf(sections[2]))
	require.Equal(t, []byte{1, 0, 0, 0, 3, 0, 0, 0}, bytesOf(sections[3]))
	require.Equal(t, []byte{2, 0, 0, 12, 0, 0, 13, 16, 4, 0, 6, 14}, sections[4].Bytes(0, 12))
	require.Equal(t, "logs/", s.Groups[0].Prefix)
}

func TestTrim(t *testing.T) {
	dir, now := t.TempDir(), time.Now()
	const content = "0123456789"
	for name, age := range map[string]time.Duration{
		"new.index": 0, "recent.index": time.Hour, "third.index": 2 * time.Hour, "used.index": 3 * time.Hour,
		"idle.index": 2 * maxIdleTime, "other": 2 * maxIdleTime,
	} {
		require.NoError(t, os.MkdirAll(filepath.Join(dir, name, "a"), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name, "a/f"), []byte(content), 0o600))
		require.NoError(t, os.Chtimes(filepath.Join(dir, name), now, now.Add(-age)))
	}
	trim(dir, "used.index", 1000, now)
	require.NoDirExists(t, filepath.Join(dir, "idle.index"))
	require.DirExists(t, filepath.Join(dir, "third.index"))
	trim(dir, "used.index", 25, now)
	require.Equal(t, map[string]string{
		"new.index/a/f": content, "recent.index/a/f": content, "used.index/a/f": content, "other/a/f": content,
	}, seqtest.ReadTree(t, dir))
}

// reseal changes the content of a blob, and gives it checksums that pass.
func reseal(id blob.ID, stored *io.SectionReader, at int, patch []byte) *bytes.Buffer {
	content := bytes.Clone(bytesOf(blob.Open(id, stored).Whole()))
	copy(content[at%len(content):], patch)
	sealed := new(bytes.Buffer)
	w := blob.NewWriter(id, sealed)
	w.Add(content)
	_, _ = w.Close()
	return sealed
}

func sectionOf(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

// FuzzIndex gets wrong content past the checksums. Queries and updates may fail, but must not panic or hang.
func FuzzIndex(f *testing.F) {
	good := snapshotOf(f, seqtest.Sample(f, "producers/flume-bytes.1700000000000"))
	d, use := good.Dir, good.segments[0]
	var manifest, file bytes.Buffer
	require.NoError(f, good.copyManifest(&manifest))
	require.NoError(f, good.opened[0].CopyTo(&file))
	for at := range uint16(max(manifest.Len(), file.Len())) {
		f.Add(at%2 == 0, at, []byte{0xff, byte(at)})
	}
	f.Fuzz(func(t *testing.T, inSegment bool, at uint16, patch []byte) {
		manifest, file := manifest.Bytes(), file.Bytes()
		if inSegment {
			file = append(reseal(use.ID, sectionOf(file[:use.BodySize]), int(at), patch).Bytes(), file[use.BodySize:]...)
		} else {
			sealed := reseal(good.id, sectionOf(manifest[prefixSize:]), int(at), patch)
			manifest = append(bytes.Clone(manifest[:prefixSize]), sealed.Bytes()...)
		}
		_, err := d.index.shelf.keep(segmentName(use.ID), func(w io.Writer) error { _, err := w.Write(file); return err })
		require.NoError(t, err)
		s, err := d.openSnapshot(sectionOf(manifest), nil)
		if err != nil {
			return
		}
		for _, query := range []func(*Snapshot){queryTree, queryValues, queryParts} {
			_ = func() (err error) { defer blob.Catch(&err); query(s); return nil }()
		}
		listed, err := d.index.Source.List(d.index.Source.Root())
		require.NoError(t, err)
		_, _ = d.build(d.lastListing(), listed.Parts, s)
	})
}

func queryTree(s *Snapshot) {
	for n := tree.Root + 1; n < s.Tree.Nodes(); n++ {
		s.Tree.Lookup(s.Tree.Parent(n), s.Tree.Name(n))
		s.Tree.End(n)
		for c := s.Tree.List().SeekByte(s.Tree.Info(n).Start); c.Valid(); c.Next() {
			if page, err := s.ReadPage(c.Block); err == nil {
				page.Release()
			}
		}
	}
}

func queryValues(s *Snapshot) {
	visit := func(tree.Node, uint32, *layout.Line) error { return nil }
	_ = eachValue([]*Snapshot{s}, 0, func(name layout.StoredName, _ int64) bool {
		return s.Select(segment.Query{Terms: []segment.Term{{Entry: string(name.Entry())}}}, visit) == nil
	})
	_ = s.Select(segment.Query{Timed: true, Range: timestamp.Range{From: math.MinInt64, To: math.MaxInt64}}, visit)
}

func queryParts(s *Snapshot) {
	s.eachProblem(func(*part) {})
	s.EachHeader(func(group int, _ *seqfile.Header) { _ = s.Groups[group] })
}
