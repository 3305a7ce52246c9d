package s3

import (
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"seqfs/internal/storage"
	"seqfs/internal/storage/internal/drafts"
)

var (
	fresh   = storage.CreateOptions{}
	replace = storage.CreateOptions{Replace: true}
)

// sizes holds what goes in one PUT, and what takes three parts.
func sizes() map[string]string {
	return map[string]string{"small": "new", "large": strings.Repeat("0123456", 2*partSize(0)/7+1)}
}

func draft(t *testing.T, s *store, options storage.CreateOptions, data string) storage.Output {
	t.Helper()
	out, err := s.Create("/out", options)
	require.NoError(t, err)
	_, err = io.WriteString(out, data)
	require.NoError(t, err)
	return out
}

func draftMapFile(t *testing.T, s *store, options storage.CreateOptions) storage.OutputDir {
	t.Helper()
	dir, err := s.CreateDir("/map/", options)
	require.NoError(t, err)
	for _, name := range []string{"data", "index"} {
		out, err := dir.Create(name)
		require.NoError(t, err)
		_, err = io.WriteString(out, "new "+name)
		require.NoError(t, err)
		require.NoError(t, out.Commit())
		out.Discard()
	}
	return dir
}

func TestOutputAppearsOnlyAtCommit(t *testing.T) {
	for name, data := range sizes() {
		s, b := serveBucket(t, map[string]string{"out": "old", ".out.crc": "sums"})
		_, err := s.Create("/out", fresh)
		require.ErrorIs(t, err, fs.ErrExist)

		draft(t, s, replace, data).Discard()
		require.Empty(t, b.writes)
		require.Empty(t, b.uploads)

		out := draft(t, s, replace, data)
		require.NoError(t, out.Commit())
		out.Discard()
		require.True(t, b.objects["out"] == data, name)
		method := map[string]string{"small": "PUT", "large": "POST"}[name]
		require.Equal(t, []string{"DELETE .out.crc", method + " out"}, b.writes)
	}
}

func TestSmallCacheFileTakesOneRequest(t *testing.T) {
	s, b := serveBucket(t, nil)
	require.NoError(t, draft(t, s, storage.CreateOptions{Replace: true, Cache: true}, "new").Commit())
	require.Equal(t, map[string]string{"out": "new"}, b.objects)
	require.Equal(t, 1, b.requests)
}

func TestOutputYieldsToAnEarlierCommit(t *testing.T) {
	for name, mask := range map[string]func(*http.Request) (isAllowed bool){
		"the user may not look":        func(r *http.Request) bool { return r.Method != "HEAD" && r.Method != "GET" },
		"the server ignores condition": func(r *http.Request) bool { r.Header.Del("If-None-Match"); return true },
	} {
		for size, data := range sizes() {
			b := newBucket(nil)
			s := serve(t, func(w http.ResponseWriter, r *http.Request) {
				if mask(r) {
					b.ServeHTTP(w, r)
				} else {
					refuse(w, http.StatusForbidden, "AccessDenied")
				}
			})
			late := draft(t, s, fresh, data)
			require.NoError(t, draft(t, s, fresh, "first").Commit())
			require.ErrorIs(t, late.Commit(), fs.ErrExist, "%s, %s", name, size)
			late.Discard()
			require.Equal(t, map[string]string{"out": "first"}, b.objects)
			require.Empty(t, b.uploads)
		}
	}
}

func TestOutputOutlastsTheLossOfEachFirstReply(t *testing.T) {
	for name, data := range sizes() {
		b := newBucket(nil)
		var lostPart, lostCommit atomic.Bool
		s := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Query().Has("partNumber") && !lostPart.Swap(true) ||
				r.Header.Get("If-None-Match") == "*" && !lostCommit.Swap(true) {
				b.ServeHTTP(httptest.NewRecorder(), r)
				panic(http.ErrAbortHandler)
			}
			b.ServeHTTP(w, r)
		})
		require.NoError(t, draft(t, s, fresh, data).Commit(), name)
		require.True(t, lostCommit.Load())
		require.True(t, b.objects["out"] == data, name)
	}
}

func TestOutputHoldsFewPartsAndDiscardEndsItsWriter(t *testing.T) {
	b := newBucket(nil)
	var waiting atomic.Int32
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if !r.URL.Query().Has("partNumber") {
			b.ServeHTTP(w, r)
			return
		}
		_, _ = io.Copy(io.Discard, r.Body)
		waiting.Add(1)
		<-r.Context().Done()
	})
	out, taken := draft(t, s, fresh, ""), make(chan int)
	go func() {
		n, _ := out.Write(make([]byte, 3*sendBudget))
		taken <- n
	}()
	require.Eventually(t, func() bool { return waiting.Load() == 4 }, time.Minute, 10*time.Millisecond)
	out.Discard()
	require.Equal(t, sendBudget+partSize(0), <-taken)
	require.Empty(t, b.uploads)
	require.Error(t, out.Commit())
}

func TestOutputReportsARefusedPart(t *testing.T) {
	b := newBucket(nil)
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("partNumber") == "3" {
			refuse(w, http.StatusForbidden, "QuotaExceeded")
		} else {
			b.ServeHTTP(w, r)
		}
	})
	out := draft(t, s, fresh, sizes()["large"])
	require.ErrorContains(t, out.Commit(), "write s3://bucket/out: permission denied (QuotaExceeded")
	out.Discard()
	require.Empty(t, b.objects)
	require.Empty(t, b.uploads)
}

func TestCreateReportsAtOnceWhatNoWriteCanOvercome(t *testing.T) {
	for code, status := range map[string]int{"SignatureDoesNotMatch": 403, "NoSuchBucket": 404} {
		s := serve(t, func(w http.ResponseWriter, _ *http.Request) { refuse(w, status, code) })
		_, err := s.Create("/out", fresh)
		require.ErrorContains(t, err, code)
	}
}

func TestPartsHoldWhatTheLimitSays(t *testing.T) {
	var total int64
	for i := range maxParts {
		total += int64(partSize(i))
	}
	require.InDelta(t, 1.45, float64(total)/(1<<40), 0.05)
}

func TestOutputReplacesNoDirectory(t *testing.T) {
	others := map[string]string{"dir/data": "SEQ", "dir/index": "SEQ", "dir/notes": "", "alike/data": "mine", "file": "x"}
	s, b := serveBucket(t, others)
	for _, name := range []string{"/dir", "/new/", "/"} {
		_, err := s.Create(name, replace)
		require.Error(t, err, name)
	}
	for _, name := range []string{"/dir", "/alike", "/file", "/"} {
		_, err := s.CreateDir(name, fresh)
		require.ErrorIs(t, err, fs.ErrExist, name)
		_, err = s.CreateDir(name, replace)
		require.ErrorIs(t, err, drafts.ErrNotMapFile, name)
	}
	require.Empty(t, b.writes)
}

func TestMapFileNeverPairsAnOldIndexWithNewData(t *testing.T) {
	s, b := serveBucket(t, map[string]string{"map/data": "SEQ", "map/index": "SEQ", "map/bloom": "bits"})
	draftMapFile(t, s, replace).Discard()
	require.Empty(t, b.uploads)

	dir := draftMapFile(t, s, replace)
	require.Empty(t, b.writes)
	require.NoError(t, dir.Commit())
	dir.Discard()
	require.Equal(t, []string{"DELETE map/bloom", "DELETE map/index", "POST map/data", "POST map/index"}, b.writes)
	require.Equal(t, map[string]string{"map/data": "new data", "map/index": "new index"}, b.objects)
}

func TestDirectoryThatCannotBeFinishedIsWithdrawn(t *testing.T) {
	b := newBucket(nil)
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/bucket/map/index" && r.Header.Get("If-None-Match") == "*" {
			refuse(w, http.StatusForbidden, "AccessDenied")
		} else {
			b.ServeHTTP(w, r)
		}
	})
	dir := draftMapFile(t, s, fresh)
	require.ErrorIs(t, dir.Commit(), fs.ErrPermission)
	dir.Discard()
	require.Equal(t, []string{"POST map/data", "DELETE map/data"}, b.writes)
	require.Empty(t, b.uploads)
}

func TestDirectoryKeepsNoCommittedMemberInMemory(t *testing.T) {
	b := newBucket(nil)
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("partNumber") { // the bucket would keep it in this process
			_, _ = io.Copy(io.Discard, r.Body)
		} else {
			b.ServeHTTP(w, r)
		}
	})
	heap := func() int64 {
		var memory runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&memory)
		return int64(memory.HeapAlloc)
	}
	dir, err := storage.CreateDir(s, "/parts", fresh)
	require.NoError(t, err)
	defer dir.Discard()

	const members, size = 40, 1 << 20
	before := heap()
	for i := range members {
		out, err := dir.Create(strconv.Itoa(i))
		require.NoError(t, err)
		_, err = out.Write(make([]byte, size))
		require.NoError(t, err)
		require.NoError(t, out.Commit())
	}
	require.Less(t, heap()-before, int64(members*size/4))
	require.Empty(t, b.objects)
}
