package view_test

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/fusefs/view"
	"seqfs/index"
	"seqfs/index/layout"
	"seqfs/internal/storage"
)

// always is an interval that has passed by the next call, so these tests wait for nothing.
const always = time.Nanosecond

var unfinishedNames = []string{"%s.tmp", "_%s.tmp", ".%s.tmp", "%s"}

// change does one thing that a writer, or retention, might.
func (l *logs) change() string {
	if len(l.parts) == 0 || l.random.IntN(8) == 0 { // one in six replaces a part
		p := l.create(fmt.Sprint(pick(l.random, sourceDirs), "part-", l.random.IntN(6)), pick(l.random, unfinishedNames))
		l.grow(p, false)
		return "create " + p.stored
	}
	p := pick(l.random, l.parts)
	switch dice := l.random.IntN(20); {
	case dice == 0:
		l.remove(func(other *part) bool { return other == p })
		return "remove " + p.stored
	case dice == 1:
		l.remove(func(other *part) bool { return strings.HasPrefix(other.path, "d1/") })
		require.NoError(l.t, os.RemoveAll(filepath.Join(l.dir, "d1")))
		return "remove d1"
	case dice == 2 && len(p.torn) == 0:
		// Not even the sound piece after the damage counts.
		appendTo(l.t, p.stored, slices.Concat([]byte("\xff\xff\xff\xffnot the sync marker"),
			p.archive.Piece(l.t, l.serialize(l.newRecord()))))
		p.dead = true
		return "damage " + p.stored
	case dice == 3:
		draft, err := storage.Local.Create(filepath.Join(l.dir, path.Dir(p.path), "output"), storage.CreateOptions{})
		require.NoError(l.t, err)
		l.t.Cleanup(draft.Discard)
		_, err = draft.Write(slices.Concat(p.archive.Start, p.archive.Piece(l.t, l.serialize(l.newRecord()))))
		require.NoError(l.t, err)
		return "draft beside " + p.stored
	case dice < 7 || p.dead:
		final := filepath.Join(l.dir, p.path)
		require.NoError(l.t, os.Rename(p.stored, final))
		p.stored = final
		return "close " + p.stored
	}
	l.grow(p, l.random.IntN(3) == 0)
	return "grow " + p.stored
}

// A sighting is a file as a reader last saw it. Each line of the logs is unlike all others.
type sighting struct {
	id      view.ID
	content string
}

// A watcher holds files open through a history.
type watcher struct {
	t       *testing.T
	v       *view.View
	byPath  map[string]sighting
	retired []sighting
}

// look checks that each file has kept its ID just if it has only grown, and that no ID has got other bytes.
func (w *watcher) look(files map[string]string) {
	t, ctx, seen := w.t, w.t.Context(), map[string]sighting{}
	for name, content := range files {
		now := sighting{resolve(t, w.v, name).ID, content}
		require.Equal(t, content, readFile(t, w.v, now.id), name)
		_, err := w.v.MayGrow(ctx, now.id)
		require.NoError(t, err)
		if then, found := w.byPath[name]; found && then.content != "" {
			require.Equal(t, strings.HasPrefix(content, then.content), now.id == then.id, "whether %s is the same", name)
		}
		seen[name] = now
	}
	for name, then := range w.byPath {
		if seen[name].id != then.id && then.content != "" {
			w.retired = append(w.retired, then)
		}
	}
	w.byPath, w.retired = seen, w.retired[max(len(w.retired)-8, 0):]
	for _, then := range w.retired {
		var got strings.Builder
		if err := w.v.Copy(ctx, &got, then.id); err == nil {
			require.Equal(t, then.content, got.String())
		} else {
			require.True(t, strings.HasPrefix(then.content, got.String()), "an old reader got new bytes, and then %v", err)
		}
	}
}

func TestAFollowedSourceAgreesWithAModelThroughRandomHistories(t *testing.T) {
	for seed := range uint64(3 * len(styles)) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			l := newLogs(t, seed)
			l.ordered = l.random.IntN(2) == 0
			v := openView(t, l.dir, view.Options{
				Index: index.Options{Layout: l.options, StripPrefix: new(""), Follow: always},
				Lazy:  l.random.IntN(2) == 0, CacheSize: 1 << (12 + l.random.IntN(12)),
			})
			w := watcher{t: t, v: v}
			for step := range 40 {
				t.Log(l.change())
				root := l.model()
				files := root.files()
				if l.options.Kind == layout.Files { // which never grow, and are many
					files = root.byValue("by-user/u1").byValue("by-tag/t1").files()
					for name := range files {
						files[name] = root.files()[name]
					}
				}
				if timelines := root.timelines(); timelines[view.Timeline] != "" {
					files[view.Timeline], files[view.TimelinePaths] = timelines[view.Timeline], timelines[view.TimelinePaths]
				}
				w.look(files)
				if step%8 == 7 {
					l.check(v, root)
				} else if step%2 == 1 {
					l.check(v, l.wander(l.wander(root)))
				}
			}
		})
	}
}
