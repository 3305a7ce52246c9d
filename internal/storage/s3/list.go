package s3

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/url"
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
	page, listErr := s.listPage(awss3.ListObjectsV2Input{Prefix: aws.String(prefixOf(path)), MaxKeys: aws.Int32(1)})
	switch {
	case listErr == nil && (len(page.Contents) > 0 || aws.ToBool(page.IsTruncated) || prefixOf(path) == ""):
		return storage.Entry{Path: path, IsDir: true}, nil
	case listErr != nil && err != nil:
		return storage.Entry{}, listErr // the reply to a HEAD has no body, so it cannot say why
	}
	return object, err
}

// StatFile takes one request, where Stat takes two for a missing key.
func (s *store) StatFile(path string) (storage.Entry, error) {
	object, err := s.head(path)
	if !errors.Is(err, fs.ErrPermission) {
		return object, err
	}
	// A user whose rights end at a prefix gets 403 for a missing key too. A key sorts before all that it starts.
	page, listErr := s.listPage(awss3.ListObjectsV2Input{Prefix: aws.String(keyOf(path)), MaxKeys: aws.Int32(1)})
	if listErr == nil && (len(page.Contents) == 0 || *page.Contents[0].Key != keyOf(path)) {
		err = retry.Failure("stat", s.URL(path), fs.ErrNotExist)
	}
	return object, cmp.Or(listErr, err)
}

func (s *store) head(path string) (entry storage.Entry, err error) {
	if keyOf(path) == prefixOf(path) {
		return entry, retry.Failure("stat", s.URL(path), fs.ErrNotExist)
	}
	object, err := s.headObject(path)
	if err != nil {
		return entry, err
	}
	return newEntry(path, object.ContentLength, object.LastModified, object.ETag), nil
}

func (s *store) headObject(path string) (object *awss3.HeadObjectOutput, err error) {
	request := &awss3.HeadObjectInput{Bucket: &s.bucket, Key: aws.String(keyOf(path))}
	err = s.call(context.Background(), s.limits, "stat", path, func(ctx context.Context, attempt option) (err error) {
		object, err = s.client.HeadObject(ctx, request, attempt)
		return err
	})
	return object, err
}

// ReadDir lists one level. A name can come twice: as an object and as a prefix, or from both "a/b" and "a//b", since
// a directory with an empty name lends its entries to its parent. Paths are never cleaned, so they tell them apart.
func (s *store) ReadDir(dir string) ([]storage.Entry, error) { return s.readPrefix(prefixOf(dir)) }

func (s *store) readPrefix(prefix string) ([]storage.Entry, error) {
	var entries []storage.Entry
	seen := map[string]bool{prefix: true} // some servers repeat a prefix on the next page, or list it below itself
	for page, err := range s.pages(prefix) {
		if err != nil {
			return nil, err
		}
		for _, object := range page.Contents {
			key := *object.Key
			if isMarker := strings.HasSuffix(key, "/") && aws.ToInt64(object.Size) == 0; isMarker {
				page.CommonPrefixes = append(page.CommonPrefixes, types.CommonPrefix{Prefix: &key})
			} else {
				entries = append(entries, newEntry("/"+key, object.Size, object.LastModified, object.ETag))
			}
		}
		for _, common := range page.CommonPrefixes {
			switch below := *common.Prefix; {
			case seen[below]:
			case below == prefix+"/":
				lent, err := s.readPrefix(below)
				if err != nil {
					return nil, err
				}
				entries = append(entries, lent...)
			default:
				entries = append(entries, storage.Entry{Path: "/" + strings.TrimSuffix(below, "/"), IsDir: true})
			}
			seen[*common.Prefix] = true
		}
	}
	return entries, nil
}

// pages lists one level below prefix.
func (s *store) pages(prefix string) iter.Seq2[*awss3.ListObjectsV2Output, error] {
	return func(yield func(*awss3.ListObjectsV2Output, error) bool) {
		request := awss3.ListObjectsV2Input{Prefix: &prefix, Delimiter: aws.String("/"), MaxKeys: aws.Int32(pageSize)}
		for {
			page, err := s.listPage(request)
			if !yield(page, err) || err != nil || !aws.ToBool(page.IsTruncated) {
				return
			}
			next := aws.ToString(page.NextContinuationToken)
			if next == "" || next == aws.ToString(request.ContinuationToken) {
				yield(nil, retry.Failure("list", s.URL("/"+prefix), errors.New("the server cut the listing short")))
				return
			}
			request.ContinuationToken = &next
		}
	}
}

// listPage returns a page whose keys and prefixes are decoded, and start with the prefix of the request.
func (s *store) listPage(request awss3.ListObjectsV2Input) (page *awss3.ListObjectsV2Output, err error) {
	request.Bucket = &s.bucket
	request.EncodingType = types.EncodingTypeUrl // XML cannot carry every byte that a key can
	dir, limits := "/"+*request.Prefix, s.limits
	limits.Stall = limits.Patience // the server may have many deleted keys to pass over
	err = s.call(context.Background(), limits, "list", dir, func(ctx context.Context, attempt option) (err error) {
		if page, err = s.client.ListObjectsV2(ctx, &request, attempt); err != nil {
			return err
		}
		return retry.Permanent(decodeNames(page, *request.Prefix))
	})
	return page, err
}

func decodeNames(page *awss3.ListObjectsV2Output, prefix string) (err error) {
	var names []*string
	for _, object := range page.Contents {
		names = append(names, object.Key)
	}
	for _, common := range page.CommonPrefixes {
		names = append(names, common.Prefix)
	}
	for _, name := range names {
		if name != nil && page.EncodingType == types.EncodingTypeUrl {
			if *name, err = url.QueryUnescape(*name); err != nil {
				return err
			}
		}
		if name == nil || !strings.HasPrefix(*name, prefix) {
			return fmt.Errorf("the server listed %q, which lies elsewhere", aws.ToString(name))
		}
	}
	return nil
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
