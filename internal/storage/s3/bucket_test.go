package s3

import (
	"crypto/md5"
	"encoding/base64"
	"encoding/xml"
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

const markHeader = "X-Amz-Meta-" + markName

// A bucket is a model of S3 that lists two names a page.
type bucket struct {
	mu       sync.Mutex
	objects  map[string]string
	uploads  map[string]*pending
	marks    map[string]string
	requests int
	writes   []string // "PUT key", "POST key" for a completion, or "DELETE key"
}

// pending is a multipart upload.
type pending struct {
	mark  string
	parts map[string]string // by ETag
}

func newBucket(objects map[string]string) *bucket {
	b := &bucket{objects: map[string]string{}, uploads: map[string]*pending{}, marks: map[string]string{}}
	maps.Copy(b.objects, objects)
	return b
}

func serveBucket(t *testing.T, objects map[string]string) (*store, *bucket) {
	t.Helper()
	b := newBucket(objects)
	return serve(t, b.ServeHTTP), b
}

func (b *bucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.requests++
	key := strings.TrimPrefix(r.URL.Path, "/bucket/")
	data, exists := b.objects[key]
	sum := md5.Sum(body)
	switch query := r.URL.Query(); {
	case query.Has("list-type"):
		b.list(w, query)
	case r.Method == http.MethodPut && r.Header.Get("Content-MD5") != base64.StdEncoding.EncodeToString(sum[:]):
		refuse(w, http.StatusBadRequest, "InvalidDigest")
	case exists && r.Header.Get("If-None-Match") == "*":
		refuse(w, http.StatusPreconditionFailed, "PreconditionFailed")
	case query.Has("uploads"):
		b.uploads[fmt.Sprint(b.requests)] = &pending{r.Header.Get(markHeader), map[string]string{}}
		_, _ = fmt.Fprintf(w, "<Result><UploadId>%d</UploadId></Result>", b.requests)
	case query.Has("uploadId"):
		b.serveUpload(w, r, key, body)
	case r.Method == http.MethodPut:
		b.objects[key], b.marks[key], b.writes = string(body), r.Header.Get(markHeader), append(b.writes, "PUT "+key)
	case r.Method == http.MethodDelete:
		delete(b.objects, key)
		b.writes = append(b.writes, "DELETE "+key)
	case !exists:
		refuse(w, http.StatusNotFound, "NoSuchKey")
	default:
		w.Header().Set("ETag", `"v1"`)
		w.Header().Set(markHeader, b.marks[key])
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(data))
	}
}

func (b *bucket) serveUpload(w http.ResponseWriter, r *http.Request, key string, body []byte) {
	id := r.URL.Query().Get("uploadId")
	upload := b.uploads[id]
	var list struct{ Part []struct{ ETag string } }
	switch {
	case upload == nil:
		refuse(w, http.StatusNotFound, "NoSuchUpload")
	case r.Method == http.MethodPut:
		upload.parts[fmt.Sprint(b.requests)] = string(body)
		w.Header().Set("ETag", fmt.Sprint(b.requests))
	case r.Method == http.MethodDelete:
		delete(b.uploads, id)
	case xml.Unmarshal(body, &list) == nil:
		b.objects[key], b.marks[key], b.writes = "", upload.mark, append(b.writes, "POST "+key)
		for _, part := range list.Part {
			b.objects[key] += upload.parts[part.ETag]
		}
		delete(b.uploads, id)
		_, _ = io.WriteString(w, "<Result/>")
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
