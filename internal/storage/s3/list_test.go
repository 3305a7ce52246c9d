package s3

import (
	"io/fs"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"seqfs/internal/storage"
)

func TestReadDirListsOneLevel(t *testing.T) {
	s, b := serveBucket(t, map[string]string{
		"d/": "", "d/both": "1", "d/both/x": "1", "d/both/y/z": "1", "d/marked/": "", "d2": "1",
	})
	entries, err := s.ReadDir("/d")
	require.NoError(t, err)
	require.ElementsMatch(t, []storage.Entry{
		{Path: "/d/both", Size: 1, Version: "v1"}, {Path: "/d/both", IsDir: true}, {Path: "/d/marked", IsDir: true},
	}, entries)
	require.Equal(t, 2, b.requests)
}

func TestReadDirLeadsToEveryObject(t *testing.T) {
	keys := []string{"/top", "a", "a/b", "a//b", "a///c/d", "a/c/d", "a/full/", "a/../up", "a b+\x01/%41"}
	objects := map[string]string{}
	for _, key := range keys {
		objects[key] = key
	}
	s, _ := serveBucket(t, objects)
	var found []string
	for dirs := []string{"/"}; len(dirs) > 0; dirs = dirs[1:] {
		entries, err := s.ReadDir(dirs[0])
		require.NoError(t, err)
		for _, entry := range entries {
			if entry.IsDir {
				dirs = append(dirs, entry.Path)
				continue
			}
			file, err := s.Open(entry)
			require.NoError(t, err)
			data := make([]byte, entry.Size)
			_, err = file.ReadAt(data, 0)
			require.NoError(t, err, entry.Path)
			found = append(found, string(data))
		}
	}
	require.ElementsMatch(t, keys, found)
}

func TestStatFileTakesOneRequest(t *testing.T) {
	s, b := serveBucket(t, map[string]string{"dir/key": content})
	got, err := storage.StatFile(s, "/dir/key")
	require.NoError(t, err)
	require.Equal(t, object, got)
	for _, path := range []string{"/dir", "/dir/data"} {
		_, err = storage.StatFile(s, path)
		require.ErrorIs(t, err, fs.ErrNotExist)
	}
	require.Equal(t, 3, b.requests)
}

func TestStatFileTellsAMissingKeyFromAForbiddenOne(t *testing.T) {
	b := newBucket(map[string]string{"dir/key": content})
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodHead {
			w.WriteHeader(http.StatusForbidden)
		} else {
			b.ServeHTTP(w, r)
		}
	})
	_, err := s.StatFile("/dir/key")
	require.ErrorIs(t, err, fs.ErrPermission)
	_, err = s.StatFile("/dir/k")
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func TestRemoveTakesOneObject(t *testing.T) {
	s, b := serveBucket(t, map[string]string{"a": "1", "a/b": "2"})
	require.NoError(t, s.Remove("/a"))
	require.Equal(t, map[string]string{"a/b": "2"}, b.objects)
}
