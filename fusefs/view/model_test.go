package view_test

import (
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/fusefs/view"
	"seqfs/index"
	"seqfs/index/layout"
	"seqfs/index/source"
	"seqfs/internal/seqtest/archive"
	"seqfs/internal/storage"
)

func openView(t *testing.T, path string, options layout.Options, viewOptions view.Options) *view.View {
	t.Helper()
	return openViewIn(t, storage.Local, path, options, viewOptions)
}

func openViewIn(t *testing.T, store storage.Store, path string, options layout.Options,
	viewOptions view.Options) *view.View {
	t.Helper()
	src, err := source.ListTree(store, path, source.TreeOptions{})
	require.NoError(t, err)
	t.Cleanup(src.Close)
	x, err := index.Open(src, index.Options{Layout: options, Path: filepath.Join(t.TempDir(), "index")})
	require.NoError(t, err)
	t.Cleanup(x.Close)
	v := view.New(x, viewOptions)
	t.Cleanup(v.Close)
	return v
}

// readTree returns the files below dir, by way of listings, look-ups and reads. It insists that no directory is empty.
func readTree(t *testing.T, v *view.View, dir view.ID) map[string]string {
	files := map[string]string{}
	for entry := range v.List(dir, 0) {
		id, found := v.Lookup(dir, entry.Name)
		require.True(t, found, entry.Name)
		require.Equal(t, entry.ID, id)
		require.Equal(t, dir, v.Parent(id))
		if id == view.ByKey {
			continue
		}
		if !entry.IsDir {
			var content strings.Builder
			require.NoError(t, v.Copy(&content, id))
			require.EqualValues(t, content.Len(), v.Stat(id).Size)
			require.NotContains(t, files, entry.Name)
			files[entry.Name] = content.String()
			continue
		}
		below := readTree(t, v, id)
		require.NotEmpty(t, below)
		for path, content := range below {
			files[entry.Name+"/"+path] = content
		}
	}
	return files
}

// A model is a tree and its by-key, kept as plain maps.
type model struct {
	files map[string]string
	byKey map[string]map[string]string
}

func (m *model) addKey(key, path, content string) {
	if m.byKey[key] == nil {
		m.byKey[key] = map[string]string{}
	}
	m.byKey[key][path] += content
}

// grep replaces the keys with those that find takes from each line.
func (m *model) grep(find func(line string) []string) {
	clear(m.byKey)
	for path, content := range m.files {
		for line := range strings.Lines(content) {
			line = strings.TrimSuffix(line, "\n")
			for _, key := range slices.Compact(slices.Sorted(slices.Values(find(strings.TrimSuffix(line, "\r"))))) {
				if key != "" {
					m.addKey(key, path, line+"\n")
				}
			}
		}
	}
}

func randomText(random *rand.Rand, words int) string {
	vocabulary := []string{"id=", "id=1", "id=22 ", "3", " ", ",", ",", "\r\n", "\n", "\x00\xff", "text ",
		strings.Repeat("long", 40)}
	var text strings.Builder
	for range random.IntN(words) {
		text.WriteString(vocabulary[random.IntN(len(vocabulary))])
	}
	return text.String()
}

// generate writes a random source, and returns what it should look like.
func generate(t *testing.T, random *rand.Rand, dir string, options layout.Options) *model {
	m := &model{map[string]string{}, map[string]map[string]string{}}
	keyCount, binary, serial := []int{1, 5, 300}[random.IntN(3)], random.IntN(2) == 0, 0
	for part := range 1 + random.IntN(4) {
		partDir := []string{"", "day1/", "day2/"}[part%3*random.IntN(2)]
		partPath := fmt.Sprintf("%spart-%d", partDir, part)
		if options.Kind == layout.Records {
			m.files[partPath] = ""
		}
		var pairs []archive.Pair
		var name string
		for i := range random.IntN(3) * random.IntN(400) {
			if serial++; i == 0 || options.Kind == layout.Files || random.IntN(5) == 0 {
				name = fmt.Sprintf("%sf%d.txt", []string{"", "a/", "a/b/", "c/"}[random.IntN(4)], random.IntN(12))
			}
			key, value := fmt.Sprint("k/", random.IntN(keyCount)), randomText(random, 12)
			stored, path, line := key, partPath, key+"\t"+value+"\n"
			if options.ValuesOnly {
				line = value + "\n"
			}
			switch options.Kind {
			case layout.Lines:
				stored, path = "/top/"+name+"\t"+key, partDir+name
			case layout.Files:
				stored, path = fmt.Sprint("/top/", name, serial), fmt.Sprint(partDir, name, serial)
				key, line = stored, value
			}
			pairs = append(pairs, archive.Pair{Key: stored, Value: value})
			m.files[path] += line
			if options.Kind != layout.Files {
				value += "\n"
			}
			m.addKey(key, path, value)
		}
		archive.Format{
			Compression: archive.Compressions[random.IntN(3)],
			Codec:       []string{"default", "gzip", "snappy", "lz4", "zstd"}[random.IntN(5)],
			BlockSize:   100 << random.IntN(8),
			Binary:      binary,
		}.Write(t, filepath.Join(dir, partPath), pairs)
	}
	return m
}

func TestTheViewAgreesWithAPlainModel(t *testing.T) {
	for seed := range uint64(90) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, dir := rand.New(rand.NewPCG(seed, 0)), t.TempDir()
			options := layout.Options{
				Kind:        []layout.Kind{layout.Lines, layout.Files, layout.Records}[seed%3],
				ValuesOnly:  random.IntN(4) == 0,
				ExactPrefix: true,
				StripPrefix: "/top",
			}
			m := generate(t, random, dir, options)
			switch seed / 3 % 3 {
			case 1:
				pattern := regexp.MustCompile([]string{`id=(\d*)`, `\d+`, `^(text)`, `(\S+) $`, `id=(\w+)`,
					`=([^ ,]+)`}[random.IntN(6)])
				options.LineKeys.Regex = pattern.String()
				m.grep(func(line string) (keys []string) {
					for _, match := range pattern.FindAllStringSubmatch(line, -1) {
						keys = append(keys, match[len(match)-1])
					}
					return keys
				})
			case 2:
				options.LineKeys = layout.LineKeys{Field: 2, Delimiter: ","}
				m.grep(func(line string) []string { return append(strings.Split(line, ","), "")[1:2] })
			}
			v := openView(t, dir, options, view.Options{CacheSize: 1 << (10 + random.IntN(14))})
			checkAgainst(t, v, m, random)
		})
	}
}

func checkAgainst(t *testing.T, v *view.View, m *model, random *rand.Rand) {
	require.Equal(t, m.files, readTree(t, v, view.Root))
	checkRanges(t, v, view.Root, m.files, random)

	require.EqualValues(t, len(m.byKey), v.Index.Keys)
	for entry := range v.Index.KeysFrom(1) {
		want := m.byKey[entry.Text()]
		dir, found := v.KeyDir(entry.Text())
		require.True(t, found)
		require.Equal(t, want, readTree(t, v, dir), "key %q", entry.Text())
		checkRanges(t, v, dir, want, random)
		if entry.Key < 10 {
			for path := range m.files {
				_, has := want[path]
				_, found := v.Resolve(dir, path)
				require.Equal(t, has, found)
			}
		}
	}
	for _, absent := range []string{"", "!", "k/", "k/0x", "\xff\xff"} {
		_, found := v.KeyDir(absent)
		require.False(t, found)
	}
}

func checkRanges(t *testing.T, v *view.View, dir view.ID, files map[string]string, random *rand.Rand) {
	for path, content := range files {
		id, _ := v.Resolve(dir, path)
		offset := random.IntN(len(content) + 2)
		got, want := make([]byte, 1+random.IntN(len(content)+2)), content[min(offset, len(content)):]
		n, err := v.ReadAt(id, got, int64(offset))
		require.Equal(t, want[:min(len(want), len(got))], string(got[:n]))
		if n < len(got) {
			require.Equal(t, io.EOF, err)
		} else {
			require.NoError(t, err)
		}
	}
	require.ErrorIs(t, func() error { _, err := v.ReadAt(dir, nil, -1); return err }(), fs.ErrInvalid)
}
