package s3

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// A bucket is a model of S3 that lists two names a page.
type bucket struct {
	mu       sync.Mutex
	objects  map[string]string
	requests int
}

func serveBucket(t *testing.T, objects map[string]string) (*store, *bucket) {
	t.Helper()
	b := &bucket{objects: objects}
	return serve(t, b.ServeHTTP), b
}

func (b *bucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.requests++
	key := strings.TrimPrefix(r.URL.Path, "/bucket/")
	data, exists := b.objects[key]
	switch query := r.URL.Query(); {
	case query.Has("list-type"):
		b.list(w, query)
	case r.Method == http.MethodDelete:
		delete(b.objects, key)
	case !exists:
		refuse(w, http.StatusNotFound, "NoSuchKey")
	default:
		w.Header().Set("ETag", `"v1"`)
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(data))
	}
}

func (b *bucket) list(w http.ResponseWriter, query url.Values) {
	prefix, last, count := query.Get("prefix"), query.Get("continuation-token"), 0
	page := "<ListBucketResult><EncodingType>url</EncodingType>"
	for _, key := range slices.Sorted(maps.Keys(b.objects)) {
		below, matches := strings.CutPrefix(key, prefix)
		item := fmt.Sprintf("<Contents><Key>%s</Key><Size>%d</Size><ETag>v1</ETag></Contents>",
			url.QueryEscape(key), len(b.objects[key]))
		if name, _, isDeep := strings.Cut(below, "/"); isDeep && query.Has("delimiter") {
			key = prefix + name + "/"
			item = "<CommonPrefixes><Prefix>" + url.QueryEscape(key) + "</Prefix></CommonPrefixes>"
		}
		if position := fmt.Sprintf("%x", key); matches && position > last {
			if count++; count > 2 {
				page += "<IsTruncated>true</IsTruncated><NextContinuationToken>" + last + "</NextContinuationToken>"
				break
			}
			page, last = page+item, position
		}
	}
	_, _ = io.WriteString(w, page+"</ListBucketResult>")
}
