package view_test

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/fusefs/view"
	"seqfs/index"
	"seqfs/index/layout"
	"seqfs/internal/seqtest/archive"
	"seqfs/seqfile"
)

// A history is a source that changes at random, and a plain record of what each part holds.
type history struct {
	t      *testing.T
	random *rand.Rand
	root   string
	dirs   []string
	kind   layout.Kind
	parts  map[string]*historyPart // by path
	serial int
}

type historyPart struct {
	format archive.Format
	pairs  []archive.Pair
}

func (h *history) newPairs() (pairs []archive.Pair) {
	top := []string{"/var/log/", "/var/log/", "/var/log/web/", "file:/var/tmp/"}[h.random.IntN(4)]
	for range h.random.IntN(3) * h.random.IntN(12) {
		h.serial++
		key, name := fmt.Sprint("k", h.random.IntN(4)), fmt.Sprint(top, "f", h.random.IntN(4), ".log")
		value := fmt.Sprintf("record %d user=u%d", h.serial, h.random.IntN(5))
		switch h.kind {
		case layout.Lines:
			key = name + "\t" + key
		case layout.Files:
			key, value = name, value+"\n"
		}
		pairs = append(pairs, archive.Pair{Key: key, Value: value})
	}
	return pairs
}

func (h *history) newPath() string {
	return path.Join(h.dirs[h.random.IntN(len(h.dirs))], fmt.Sprintf("part-%02d", h.random.IntN(40)))
}

func (h *history) write(name string) {
	format := archive.Format{Compression: archive.Compressions[h.random.IntN(3)], BlockSize: 100}
	h.parts[name] = &historyPart{format, h.newPairs()}
	format.Write(h.t, filepath.Join(h.root, name), h.parts[name].pairs)
}

// appendPairs adds records to an archive as Hadoop's append does, under the marker that it has.
func appendPairs(t testing.TB, file string, format archive.Format, pairs []archive.Pair) {
	existing, err := seqfile.Open(file)
	require.NoError(t, err)
	require.NoError(t, existing.Close())
	data := format.Bytes(t, pairs)
	added, err := seqfile.NewFile("added", bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	f, err := os.OpenFile(file, os.O_WRONLY|os.O_APPEND, 0)
	require.NoError(t, err)
	_, err = f.Write(bytes.ReplaceAll(data[added.Header.Size:], added.Header.Marker[:], existing.Header.Marker[:]))
	require.NoError(t, err)
	require.NoError(t, f.Close())
}

func (h *history) step() (did string) {
	names := slices.Sorted(maps.Keys(h.parts))
	name := names[h.random.IntN(len(names))]
	file, part := filepath.Join(h.root, name), h.parts[name]
	switch dice := h.random.IntN(8); {
	case dice == 0 && len(names) > 1:
		require.NoError(h.t, os.Remove(file))
		delete(h.parts, name)
		return "delete " + name
	case dice == 1:
		to := h.newPath()
		require.NoError(h.t, os.MkdirAll(filepath.Join(h.root, path.Dir(to)), 0o777))
		require.NoError(h.t, os.Rename(file, filepath.Join(h.root, to)))
		delete(h.parts, name)
		h.parts[to] = part
		return "rename " + name + " to " + to
	case dice == 2:
		h.write(name)
		return "replace " + name
	case dice <= 4:
		added := h.newPairs()
		appendPairs(h.t, file, part.format, added)
		part.pairs = append(part.pairs, added...)
		return "append to " + name
	}
	name = h.newPath()
	h.write(name)
	return "add " + name
}

// expected returns the files of the tree, and of each look-up, by their paths from the root.
func (h *history) expected() map[string]string {
	files, copies := map[string]string{}, map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(h.parts)) {
		if h.kind == layout.Records {
			files[name] = ""
		}
		for _, pair := range h.parts[name].pairs {
			file, key, line, value := name, pair.Key, pair.Key+"\t"+pair.Value+"\n", pair.Value+"\n"
			switch h.kind {
			case layout.Lines:
				file, key, _ = strings.Cut(pair.Key, "\t")
				file, line = h.shownPath(name, file), key+"\t"+value
			case layout.Files:
				file, line, value = h.shownPath(name, pair.Key), pair.Value, pair.Value
				if copies[file]++; copies[file] > 1 {
					file = strings.TrimSuffix(file, ".log") + fmt.Sprintf("~%d.log", copies[file])
				}
			}
			_, user, _ := strings.Cut(strings.TrimSpace(value), "user=")
			files[file] += line
			files["by-key/"+strings.ReplaceAll(key, "/", "%2F")+"/"+file] += value
			files["by-user/"+user+"/"+file] += line
		}
	}
	return files
}

func (h *history) shownPath(part, stored string) string {
	if dir := path.Dir(part); dir != "." {
		return path.Join(dir, strings.TrimPrefix(stored, "file:"))
	}
	stored = strings.TrimPrefix(stored, "/")
	shared := path.Dir(stored)
	for name, other := range h.parts {
		for i := 0; i < len(other.pairs) && path.Dir(name) == "."; i++ {
			for shared != "." && !strings.HasPrefix(strings.TrimPrefix(other.pairs[i].Key, "/"), shared+"/") {
				shared = path.Dir(shared)
			}
		}
	}
	return strings.TrimPrefix(stored, shared+"/")
}

// everything returns what a view shows, as expected does, and the order of its paths.
func everything(t *testing.T, root string, options view.Options) (files map[string]string, order []string) {
	v, err := view.Open(t.Context(), root, options)
	require.NoError(t, err)
	defer func() { require.NoError(t, v.Close()) }()
	tops := []string{""}
	for number, lookup := range v.Index.Rules.Lookups {
		require.NoError(t, v.Index.Root().EachValue(t.Context(), number, func(name layout.StoredName, events int64) {
			tops, order = append(tops, "by-"+lookup+"/"+string(name)), append(order, fmt.Sprint(events))
		}))
	}
	files = map[string]string{}
	for _, top := range tops {
		require.NoError(t, v.Walk(t.Context(), resolve(t, v, top).ID, func(path string, attr view.Attr) error {
			order = append(order, fmt.Sprint(path, attr.Size, attr.ModTime))
			if attr.Mode.IsDir() {
				return nil
			}
			var content strings.Builder
			err := v.Copy(t.Context(), &content, attr.ID)
			files[path] = content.String()
			return err
		}))
	}
	return files, order
}

func TestAnIndexDoesNotDependOnItsHistory(t *testing.T) {
	kinds := []layout.Kind{layout.Lines, layout.Files, layout.Records}
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := &history{t: t, random: rand.New(rand.NewPCG(seed, 1)), root: t.TempDir(), kind: kinds[seed%3],
				dirs: [][]string{{"."}, {".", "a", "a/b", "c/d"}}[seed/3%2], parts: map[string]*historyPart{}}
			h.write("part-20")
			// In half of the histories each part has a shape of its own, so the guess goes back and forth.
			guessed := seed >= 6
			options := view.Options{Index: index.Options{Layout: layout.Options{
				Lookups: []layout.Lookup{{Name: "user", Selectors: []string{`regex:user=(\w+)`}}},
			}}}
			if !guessed {
				options.Index.Layout.Kind = h.kind
			}
			if seed%4 == 3 {
				options.Index.File = filepath.Join(t.TempDir(), "index")
			}
			fresh := options
			for step := range 40 {
				if guessed {
					h.kind = kinds[h.random.IntN(3)]
				}
				did := fmt.Sprint(step, ": ", h.step())
				fresh.Index.File = filepath.Join(t.TempDir(), "index")
				got, gotOrder := everything(t, h.root, options)
				want, wantOrder := everything(t, h.root, fresh)
				require.Equal(t, want, got, did)
				require.Equal(t, wantOrder, gotOrder, did)
				if !guessed {
					require.Equal(t, h.expected(), got, did)
				}
			}
		})
	}
}
