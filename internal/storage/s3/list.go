package s3

import (
	"context"
	"errors"
	"io/fs"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"

	"seqfs/internal/storage"
	"seqfs/internal/storage/internal/retry"
)

// pageSize is the most keys that S3 lists at once.
const pageSize = 1000

func (s *store) Stat(path string) (storage.Entry, error) {
	object, err := s.head(path)
	// An empty object may only mark a directory, and a user whose rights end at a prefix gets 403 in place of 404.
	mayBeDir := err == nil && object.Size == 0 || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)
	if !mayBeDir {
		return object, err
	}
	page, listErr := s.listPage(path, nil, 1)
	switch {
	case listErr == nil && (len(page.Contents) > 0 || aws.ToBool(page.IsTruncated) || prefixOf(path) == ""):
		return storage.Entry{Path: path, IsDir: true}, nil
	case listErr != nil && err != nil:
		return storage.Entry{}, listErr // the reply to a HEAD has no body, so it cannot say why
	}
	return object, err
}

func (s *store) head(path string) (entry storage.Entry, err error) {
	if keyOf(path) == prefixOf(path) {
		return entry, retry.Failure("stat", s.URL(path), fs.ErrNotExist)
	}
	err = s.call(context.Background(), "stat", path, func(ctx context.Context) error {
		request := &awss3.HeadObjectInput{Bucket: &s.bucket, Key: aws.String(keyOf(path))}
		reply, err := s.client.HeadObject(ctx, request, s.inRegion)
		if err == nil {
			entry = newEntry(path, reply.ContentLength, reply.LastModified, reply.ETag)
		}
		return err
	})
	return entry, err
}

func (s *store) List(dir string, skip func(name string) bool) ([]storage.Entry, error) {
	var files []storage.Entry
	var token *string
	for {
		page, err := s.listPage(dir, token, pageSize)
		if err != nil {
			return nil, err
		}
		for _, object := range page.Contents {
			key := aws.ToString(object.Key)
			if page.EncodingType == types.EncodingTypeUrl {
				if key, err = url.QueryUnescape(key); err != nil {
					return nil, retry.Failure("list", s.URL(dir), err)
				}
			}
			below, ok := strings.CutPrefix(key, prefixOf(dir))
			isSkipped := skip != nil && slices.ContainsFunc(strings.Split(below, "/"), skip)
			if ok && !isSkipped && !strings.HasSuffix(key, "/") {
				// The path is not cleaned: "a//b" and "a/b" are different keys.
				files = append(files, newEntry("/"+key, object.Size, object.LastModified, object.ETag))
			}
		}
		if !aws.ToBool(page.IsTruncated) {
			return files, nil
		}
		if next := aws.ToString(page.NextContinuationToken); next == "" || next == aws.ToString(token) {
			return nil, retry.Failure("list", s.URL(dir), errors.New("the server cut the listing short"))
		}
		token = page.NextContinuationToken
	}
}

func (s *store) ReadDir(dir string) (entries []storage.Entry, err error) {
	files, err := s.List(dir, nil)
	seen := map[string]bool{}
	for _, file := range files {
		name, _, isDir := strings.Cut(strings.TrimPrefix(keyOf(file.Path), prefixOf(dir)), "/")
		if !isDir {
			entries = append(entries, file)
		} else if !seen[name] {
			seen[name], entries = true, append(entries, storage.Entry{Path: "/" + prefixOf(dir) + name, IsDir: true})
		}
	}
	return entries, err
}

func (s *store) listPage(dir string, token *string, size int32) (page *awss3.ListObjectsV2Output, err error) {
	err = s.call(context.Background(), "list", dir, func(ctx context.Context) (err error) {
		page, err = s.client.ListObjectsV2(ctx, &awss3.ListObjectsV2Input{
			Bucket:            &s.bucket,
			Prefix:            aws.String(prefixOf(dir)),
			ContinuationToken: token,
			MaxKeys:           &size,
			EncodingType:      types.EncodingTypeUrl, // XML cannot carry every byte that a key can
		}, s.inRegion)
		return err
	})
	return page, err
}

// prefixOf returns what the keys below dir start with.
func prefixOf(dir string) string { return keyOf(strings.TrimSuffix(dir, "/") + "/") }

// newEntry keeps whole seconds, since a listing may give a finer time than a HEAD does.
func newEntry(path string, size *int64, modified *time.Time, etag *string) storage.Entry {
	return storage.Entry{
		Path:    path,
		Size:    aws.ToInt64(size),
		ModTime: aws.ToTime(modified).Truncate(time.Second),
		Version: versionOf(etag),
	}
}
