// Package s3 makes a bucket of Amazon S3, or of a server that speaks its protocol, a storage.Store.
//
// A path is "/" and an object's key. A directory is a prefix, ending in "/", that some key has.
package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"

	"seqfs/internal/storage"
	"seqfs/internal/storage/internal/readahead"
	"seqfs/internal/storage/internal/retry"
)

type store struct {
	bucket      string
	limits      retry.Limits
	writeLimits retry.Limits
	ahead       *readahead.Pool

	sdk       []func(*config.LoadOptions) error
	client    *awss3.Client
	region    atomic.Value // a string: the configured region, until S3 names the bucket's own
	identity  atomic.Pointer[identity]
	reloading sync.Mutex
}

// New returns the store for a bucket. It finds credentials, region and endpoint as the AWS command line does; sdk goes
// to config.LoadDefaultConfig.
func New(bucket string, options Options, sdk ...func(*config.LoadOptions) error) (storage.Store, error) {
	s := &store{
		bucket: bucket, limits: retry.Default, writeLimits: retry.Upload, ahead: readahead.NewPool(readahead.Parallel),
	}
	if err := s.connect(options, sdk...); err != nil {
		return nil, retry.Failure("open", s.URL(""), withoutSecrets(err))
	}
	return s, nil
}

func keyOf(path string) string { return strings.TrimPrefix(path, "/") }

func (s *store) URL(path string) string {
	return strings.TrimRight("s3://"+s.bucket+"/"+keyOf(path), "/")
}

func (s *store) Open(file storage.Entry) (storage.File, error) {
	if file.Version == "" {
		return nil, retry.Failure("open", s.URL(file.Path), errors.New("the server gave no ETag to tie reads to"))
	}
	return s.ahead.Open(file.Size, func(ctx context.Context, p []byte, offset int64) error {
		return s.fetch(ctx, file, p, offset)
	}), nil
}

func (s *store) fetch(ctx context.Context, file storage.Entry, p []byte, offset int64) error {
	return s.call(ctx, s.limits, "read", file.Path, func(ctx context.Context, attempt option) error {
		return s.getRange(ctx, attempt, file, p, offset)
	})
}

// getRange checks the reply as well as asking precisely, because some servers ignore If-Match or Range.
func (s *store) getRange(ctx context.Context, attempt option, file storage.Entry, p []byte, offset int64) error {
	bounds := fmt.Sprintf("%d-%d", offset, offset+int64(len(p))-1)
	reply, err := s.client.GetObject(ctx, &awss3.GetObjectInput{
		Bucket:  &s.bucket,
		Key:     aws.String(keyOf(file.Path)),
		Range:   aws.String("bytes=" + bounds),
		IfMatch: aws.String(`"` + file.Version + `"`),
	}, attempt)
	if isGone(err) {
		return retry.Permanent(storage.ErrChanged)
	} else if err != nil {
		return err
	}
	defer reply.Body.Close()
	if versionOf(reply.ETag) != file.Version {
		return retry.Permanent(storage.ErrChanged)
	}
	got := aws.ToString(reply.ContentRange)
	isWhole := got == "" && int64(len(p)) == file.Size && aws.ToInt64(reply.ContentLength) == file.Size
	if !isWhole && got != fmt.Sprintf("bytes %s/%d", bounds, file.Size) {
		return retry.Permanent(fmt.Errorf("asked for bytes %s of %d, but the server sent %q", bounds, file.Size, got))
	}
	_, err = io.ReadFull(reply.Body, p)
	return err
}

// versionOf drops an ETag's quotes, which some servers leave out of listings.
func versionOf(etag *string) string { return strings.Trim(aws.ToString(etag), `"`) }
