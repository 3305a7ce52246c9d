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

func openView(t testing.TB, path string, options view.Options) *view.View {
	t.Helper()
	return openViewIn(t, storage.Local, path, options)
}

func openViewIn(t testing.TB, store storage.Store, path string, options view.Options) *view.View {
	t.Helper()
	options.Source.Unfinished = options.Index.Follow > 0
	src, err := source.New(store, path, options.Source)
	require.NoError(t, err)
	v, err := view.New(t.Context(), src, options)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, v.Close()) })
	return v
}

func resolve(t testing.TB, v *view.View, path string) view.Attr {
	t.Helper()
	attr, err := v.Resolve(t.Context(), view.Root, path)
	require.NoError(t, err, path)
	return attr
}

// readTree returns the files below dir, by way of listings, look-ups and reads.
func readTree(t testing.TB, v *view.View, dir view.ID) map[string]string {
	ctx, files := t.Context(), map[string]string{}
	require.NoError(t, v.List(ctx, dir, func(entry view.Entry) bool {
		attr, err := v.Lookup(ctx, dir, entry.Name)
		require.NoError(t, err, entry.Name)
		require.Equal(t, entry.ID, attr.ID)
		parent, err := v.Parent(ctx, attr.ID)
		require.NoError(t, err)
		require.Equal(t, dir, parent)
		if !entry.Mode.IsDir() {
			var content strings.Builder
			require.NoError(t, v.Copy(ctx, &content, attr.ID))
			require.EqualValues(t, content.Len(), attr.Size)
			require.NotContains(t, files, entry.Name)
			files[entry.Name] = content.String()
		} else if dir != view.Root || attr.ID.InMainTree() {
			below := readTree(t, v, attr.ID)
			require.True(t, len(below) > 0 || dir.InMainTree(), "a filter shows the empty directory %s", entry.Name)
			for path, content := range below {
				files[entry.Name+"/"+path] = content
			}
		}
		return true
	}))
	return files
}

// A model is a tree and its by-key, kept as plain maps.
type model struct {
	files  map[string]string
	events map[string][]string // by file: its records, or under the files layout its lines
	byKey  map[string]map[string]string
}

func (m *model) addKey(key, path, content string) {
	if m.byKey[key] == nil {
		m.byKey[key] = map[string]string{}
	}
	m.byKey[key][path] += content
}

// grep replaces the keys with those that find takes from each event.
func (m *model) grep(find func(event string) []string) {
	clear(m.byKey)
	for path, events := range m.events {
		for _, event := range events {
			event = strings.TrimSuffix(event, "\n")
			for _, key := range slices.Compact(slices.Sorted(slices.Values(find(strings.TrimSuffix(event, "\r"))))) {
				if key != "" {
					m.addKey(key, path, event+"\n")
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
	m := &model{map[string]string{}, map[string][]string{}, map[string]map[string]string{}}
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
				m.events[path] = append(m.events[path], line)
			} else {
				m.events[path] = slices.Collect(strings.Lines(line))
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
				Kind:       []layout.Kind{layout.Lines, layout.Files, layout.Records}[seed%3],
				ValuesOnly: random.IntN(4) == 0,
			}
			m := generate(t, random, dir, options)
			switch seed / 3 % 3 {
			case 1:
				pattern := regexp.MustCompile([]string{`id=(\d*)`, `\d+`, `^(text)`, `(\S+) $`, `id=(\w+)`,
					`=([^ ,]+)`}[random.IntN(6)])
				options.Lookups = []layout.Lookup{{Name: "key", Selectors: []string{"regex:" + pattern.String()}}}
				m.grep(func(event string) (keys []string) {
					for line := range strings.SplitSeq(event, "\n") {
						for _, match := range pattern.FindAllStringSubmatch(strings.TrimSuffix(line, "\r"), -1) {
							keys = append(keys, match[len(match)-1])
						}
					}
					return keys
				})
			case 2:
				options.Lookups, options.Delimiter = []layout.Lookup{{Name: "key", Selectors: []string{"field:2"}}}, ","
				m.grep(func(line string) []string { return append(strings.Split(line, ","), "")[1:2] })
			}
			v := openView(t, dir, view.Options{
				Index: index.Options{Layout: options, StripPrefix: new("/top")}, CacheSize: 1 << (10 + random.IntN(14)),
			})
			checkAgainst(t, v, m, random)
		})
	}
}

func checkAgainst(t *testing.T, v *view.View, m *model, random *rand.Rand) {
	require.Equal(t, m.files, readTree(t, v, view.Root))
	checkRanges(t, v, view.Root, m.files, random)

	var keys []string
	require.NoError(t, v.Index.Root().EachValue(t.Context(), 0, func(name layout.StoredName, _ int64) {
		keys = append(keys, name.Value())
	}))
	require.Len(t, keys, len(m.byKey))
	for i, key := range keys {
		want, dir := m.byKey[key], resolve(t, v, "by-key/"+view.EntryOf(key)).ID
		require.Equal(t, want, readTree(t, v, dir), "key %q", key)
		checkRanges(t, v, dir, want, random)
		if i < 10 {
			for path := range m.files {
				_, has := want[path]
				_, err := v.Resolve(t.Context(), dir, path)
				require.Equal(t, has, err == nil)
			}
		}
	}
	for _, absent := range []string{"!", "k/", "k/0x", "\xff\xff"} {
		_, err := v.Resolve(t.Context(), view.Root, "by-key/"+view.EntryOf(absent))
		require.ErrorIs(t, err, view.ErrNotFound)
	}
}

func checkRanges(t testing.TB, v *view.View, dir view.ID, files map[string]string, random *rand.Rand) {
	for path, content := range files {
		file, err := v.Resolve(t.Context(), dir, path)
		require.NoError(t, err)
		offset := random.IntN(len(content) + 2)
		got, want := make([]byte, 1+random.IntN(len(content)+2)), content[min(offset, len(content)):]
		n, err := v.ReadAt(t.Context(), file.ID, got, int64(offset))
		require.Equal(t, want[:min(len(want), len(got))], string(got[:n]))
		if n < len(got) {
			require.Equal(t, io.EOF, err)
		} else {
			require.NoError(t, err)
		}
	}
	require.ErrorIs(t, func() error { _, err := v.ReadAt(t.Context(), dir, nil, -1); return err }(), fs.ErrInvalid)
}
