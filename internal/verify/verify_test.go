package verify_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"seqfs/internal/seqtest"
	"seqfs/internal/verify"
	"seqfs/seqfile"
	"seqfs/seqfile/writable"
)

func check(t *testing.T, path string, options verify.Options) (totals verify.Totals, problems []string) {
	t.Helper()
	options.Report = func(problem error) { problems = append(problems, problem.Error()) }
	totals, err := verify.Source(path, options)
	require.NoError(t, err)
	return totals, problems
}

func copySample(t *testing.T, name string) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(seqtest.Sample(t, name))))
	return dir
}

func edit(t *testing.T, path string, change func([]byte) []byte) {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, change(content), 0o644))
}

func flip(offsets ...int) func([]byte) []byte {
	return func(b []byte) []byte {
		for _, offset := range offsets {
			b[(offset+len(b))%len(b)] ^= 1
		}
		return b
	}
}

func TestIntactSources(t *testing.T) {
	for name, want := range map[string]verify.Totals{
		"logs/uri-keys.seq":            {Parts: 1, Records: 772, Sidecars: 1},
		"codecs/block-lz4.seq":         {Parts: 1, Records: 60, Unprotected: 1},
		"codecs/none.seq":              {Parts: 1, Records: 60, Unprotected: 1},
		"codecs/record-gzip.seq":       {Parts: 1, Records: 60},
		"codecs/block-zstd.seq":        {Parts: 1, Records: 60},
		"codecs/block-zstdstream.seq":  {Parts: 1, Records: 60, Unprotected: 1},
		"codecs/record-zstd.seq":       {Parts: 1, Records: 60},
		"codecs/record-zstdstream.seq": {Parts: 1, Records: 60, Unprotected: 1},
		"mapfiles/parts":               {Parts: 3, Records: 60, MapFiles: 3, Sidecars: 6},
		"mapfiles/bloommapfile":        {Parts: 1, Records: 200, MapFiles: 1},
		"producers/spark-sequencefile": {Parts: 3, Records: 150, Sidecars: 3},
	} {
		totals, problems := check(t, seqtest.Sample(t, name), verify.Options{})
		assert.Empty(t, problems, name)
		assert.Equal(t, want, totals, name)
	}
}

func TestEveryDamagedRangeOfEveryPart(t *testing.T) {
	stored, err := os.ReadFile(seqtest.Sample(t, "codecs/block-gzip.seq"))
	require.NoError(t, err)
	f, err := seqfile.NewFile("sample", bytes.NewReader(stored), int64(len(stored)))
	require.NoError(t, err)
	var blocks []int // where each starts, then where the last ends
	sync := append([]byte("\xff\xff\xff\xff"), f.Header.Marker[:]...)
	for at := range stored {
		if bytes.HasPrefix(stored[at:], sync) {
			blocks = append(blocks, at)
		}
	}
	blocks = append(blocks, len(stored))
	last := len(blocks) - 2
	require.GreaterOrEqual(t, last, 2)

	dir := t.TempDir()
	for name, content := range map[string][]byte{
		"a": flip(blocks[1]-20, blocks[last+1]-20)(bytes.Clone(stored)),
		"b": stored,
		"c": stored[:len(stored)-1],
		"d": stored[:20],
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), content, 0o644))
	}
	totals, problems := check(t, dir, verify.Options{})
	assert.Equal(t, 4, totals.Parts)
	require.Len(t, problems, 4)
	assert.Contains(t, problems[0], fmt.Sprintf("/a: bytes %d to %d are damaged: corrupt", blocks[0], blocks[1]))
	assert.Contains(t, problems[1], fmt.Sprintf("/a: bytes %d to %d are damaged: corrupt", blocks[last], len(stored)))
	assert.Contains(t, problems[2], fmt.Sprintf("/c: bytes %d to %d are damaged: never closed", blocks[last],
		len(stored)-1))
	assert.Contains(t, problems[3], "/d: bytes 0 to 20 are damaged: never closed or cut short")
}

func TestSidecars(t *testing.T) {
	info, err := os.Stat(seqtest.Sample(t, "custom/donations.seq"))
	require.NoError(t, err)
	size, chunks := info.Size(), (info.Size()+511)/512
	for name, c := range map[string]struct {
		file   string
		change func([]byte) []byte
		want   []string
	}{
		"a changed value": {"donations.seq", flip(-1), []string{
			fmt.Sprintf("(bytes %d to %d fail their checksums)", (chunks-1)*512, size)}},
		"two runs": {".donations.seq.crc", flip(12, 16, 28), []string{
			"(bytes 512 to 1536 fail their checksums)", "(bytes 2560 to 3072 fail their checksums)"}},
		"too short": {".donations.seq.crc", func(b []byte) []byte { return b[:16] }, []string{
			fmt.Sprintf("it has %d bytes, but its .crc sidecar has checksums for 2 chunks of 512", size)}},
		"too long": {".donations.seq.crc", func(b []byte) []byte { return append(b, 0, 0, 0, 0) }, []string{
			fmt.Sprintf("it has %d bytes, but its .crc sidecar has checksums for %d chunks of 512", size, chunks+1)}},
		"stale": {".donations.seq.crc", func(b []byte) []byte { return append(b[:8], 1, 2, 3, 4) }, []string{
			"stale .crc sidecar"}},
		"a wild chunk size": {".donations.seq.crc", flip(4), []string{"the sidecar claims chunks of 16777728 bytes"}},
		"empty":             {".donations.seq.crc", func([]byte) []byte { return nil }, nil},
		"another format":    {".donations.seq.crc", flip(0, 8), nil},
	} {
		t.Run(name, func(t *testing.T) {
			dir := copySample(t, "custom")
			edit(t, filepath.Join(dir, c.file), c.change)
			part := filepath.Join(dir, "donations.seq")
			_, problems := check(t, part, verify.Options{})
			require.Len(t, problems, len(c.want))
			for i, want := range c.want {
				assert.Contains(t, problems[i], part+": ")
				assert.Contains(t, problems[i], want)
			}
		})
	}
}

func TestSidecarsOfSkippedFiles(t *testing.T) {
	dir := copySample(t, "producers/spark-sequencefile")
	edit(t, filepath.Join(dir, "part-00001"), flip(0))
	edit(t, filepath.Join(dir, "part-00002"), func([]byte) []byte { return nil })
	require.NoError(t, os.WriteFile(filepath.Join(dir, "notes"), []byte("no archive"), 0o644))
	_, problems := check(t, dir, verify.Options{})
	require.Len(t, problems, 2)
	assert.Contains(t, problems[0], dir+"/part-00002: it has 0 bytes")
	assert.Regexp(t, "/part-00001: .*bytes 0 to 512 fail their checksums", problems[1])

	dir = copySample(t, "mapfiles/parts")
	edit(t, filepath.Join(dir, "part-r-00001/data"), flip(0))
	_, problems = check(t, dir, verify.Options{})
	require.Len(t, problems, 1)
	assert.Regexp(t, "/part-r-00001/data: .*bytes 0 to 512 fail their checksums", problems[0])
}

func TestMapFileFaults(t *testing.T) {
	dir := copySample(t, "mapfiles/parts")
	require.NoError(t, os.Remove(filepath.Join(dir, "part-r-00000/index")))
	edit(t, filepath.Join(dir, "part-r-00001/index"), flip(-1))
	other, err := os.ReadFile(filepath.Join(dir, "part-r-00000/data"))
	require.NoError(t, err)
	edit(t, filepath.Join(dir, "part-r-00002/data"), func([]byte) []byte { return other })
	require.NoError(t, os.Remove(filepath.Join(dir, "part-r-00002/.data.crc")))

	_, problems := check(t, dir, verify.Options{})
	require.Len(t, problems, 4)
	assert.Regexp(t, `part-r-00000/data: .* the index is missing`, problems[0])
	assert.Regexp(t, `part-r-00001/index: its header is taken on trust`, problems[1])
	assert.Regexp(t, `part-r-00001/index: damaged at offset .* fail their checksums`, problems[2])
	assert.Regexp(t, `part-r-00002/index: .* does not find its key`, problems[3])
}

func TestSchemas(t *testing.T) {
	withSchema := func(spec string) []string {
		_, problems := check(t, seqtest.Sample(t, "custom/donations.seq"), verify.Options{
			Types: func(f *seqfile.File) (key, value *writable.Type, err error) {
				value, err = writable.ParseSchema(spec)
				return writable.ForClass(f.Header.KeyClass), value, err
			},
		})
		return problems
	}
	const strings = "a:utf,b:utf,c:utf,d:utf,e:utf,f:utf,"
	assert.Empty(t, withSchema(strings+"x:float,y:float,z:float"))
	problems := withSchema(strings + "x:float,y:float,z:double")
	require.Len(t, problems, 1)
	assert.Regexp(t, `30 of 30 records do not fit the schema; the first is at offset \d+: value field "z"`, problems[0])
}
