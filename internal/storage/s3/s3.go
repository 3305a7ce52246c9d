// Package s3 reads a bucket of Amazon S3, or of a server that speaks its protocol, as a storage.Store.
//
// A path is "/" and an object's key. A directory is a prefix, ending in "/", that some key has.
package s3

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"seqfs/internal/parallel"
	"seqfs/internal/storage"
	"seqfs/internal/storage/internal/readahead"
	"seqfs/internal/storage/internal/retry"
)

var errReadOnly = fmt.Errorf("%w: seqfs only reads from S3", errors.ErrUnsupported)

type store struct {
	bucket string
	client *awss3.Client
	region atomic.Value // a string: the configured region, until S3 names the bucket's own
	limits retry.Limits
	ahead  *readahead.Pool
}

// New returns the store for a bucket. It finds credentials, region and endpoint as every AWS tool does; options go to
// config.LoadDefaultConfig.
func New(bucket string, options ...func(*config.LoadOptions) error) (storage.Store, error) {
	s := &store{bucket: bucket, limits: retry.Default, ahead: readahead.NewPool(readahead.Parallel)}
	if err := s.connect(options...); err != nil {
		return nil, retry.Failure("open", s.URL(""), withoutSecrets(err))
	}
	return s, nil
}

func (s *store) connect(options ...func(*config.LoadOptions) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), s.limits.Deadline)
	defer cancel()
	defaults := []func(*config.LoadOptions) error{config.WithDefaultRegion("us-east-1"), config.WithLogger(logging.Nop{})}
	settings, err := config.LoadDefaultConfig(ctx, append(defaults, options...)...)
	if err != nil {
		return err
	}
	// Missing credentials should fail now, not be retried as if they were an outage.
	if settings.Credentials != nil {
		if _, err := settings.Credentials.Retrieve(ctx); err != nil {
			return fmt.Errorf("no AWS credentials: %w", err)
		}
	}
	s.region.Store(settings.Region)
	s.client = awss3.NewFromConfig(settings, func(o *awss3.Options) {
		o.UsePathStyle = o.BaseEndpoint != nil // other servers seldom have a DNS name for each bucket
		o.Retryer = aws.NopRetryer{}           // call retries, and covers the body as well
		// S3 has no checksum for a range, and some servers send that of the whole object.
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.DisableLogOutputChecksumValidationSkipped = true
		if client, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
			o.HTTPClient = client.WithReadTimeout(s.limits.Stall).
				WithDialerOptions(func(d *net.Dialer) { d.Timeout = s.limits.Stall }).
				WithTransportOptions(func(t *http.Transport) { t.MaxIdleConnsPerHost = parallel.Requests })
		}
	})
	return nil
}

func keyOf(path string) string { return strings.TrimPrefix(path, "/") }

func (s *store) URL(path string) string {
	return strings.TrimRight("s3://"+s.bucket+"/"+keyOf(path), "/")
}

// call makes a request, within the limits. The request must pass inRegion to the client.
func (s *store) call(ctx context.Context, op, path string, request func(context.Context) error) error {
	return s.limits.Do(ctx, op, s.URL(path), func(ctx context.Context) error {
		region := s.region.Load()
		err := request(ctx)
		if actual := bucketRegion(err); actual != "" && actual != region {
			s.region.Store(actual)
			return err
		}
		return interpret(err)
	})
}

func (s *store) inRegion(o *awss3.Options) { o.Region = s.region.Load().(string) }

func (s *store) Open(file storage.Entry) (storage.File, error) {
	if file.Version == "" {
		return nil, retry.Failure("open", s.URL(file.Path), errors.New("the server gave no ETag to tie reads to"))
	}
	return s.ahead.Open(file.Size, func(ctx context.Context, p []byte, offset int64) error {
		return s.call(ctx, "read", file.Path, func(ctx context.Context) error { return s.getRange(ctx, file, p, offset) })
	}), nil
}

// getRange checks the reply as well as asking precisely, because some servers ignore If-Match or Range.
func (s *store) getRange(ctx context.Context, file storage.Entry, p []byte, offset int64) error {
	bounds := fmt.Sprintf("%d-%d", offset, offset+int64(len(p))-1)
	reply, err := s.client.GetObject(ctx, &awss3.GetObjectInput{
		Bucket:  &s.bucket,
		Key:     aws.String(keyOf(file.Path)),
		Range:   aws.String("bytes=" + bounds),
		IfMatch: aws.String(`"` + file.Version + `"`),
	}, s.inRegion)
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

func (s *store) Create(path string, _ storage.CreateOptions) (storage.Output, error) {
	return nil, &fs.PathError{Op: "create", Path: s.URL(path), Err: errReadOnly}
}

func (s *store) CreateDir(path string, _ storage.CreateOptions) (storage.OutputDir, error) {
	return nil, &fs.PathError{Op: "create", Path: s.URL(path), Err: errReadOnly}
}

func (s *store) Remove(path string) error {
	return s.call(context.Background(), "remove", path, func(ctx context.Context) error {
		request := &awss3.DeleteObjectInput{Bucket: &s.bucket, Key: aws.String(keyOf(path))}
		_, err := s.client.DeleteObject(ctx, request, s.inRegion)
		return err
	})
}

// MakeDirs has nothing to do: a directory exists once a key starts with it.
func (s *store) MakeDirs(string, fs.FileMode) error { return nil }
