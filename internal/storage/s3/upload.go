package s3

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/aws/aws-sdk-go-v2/aws"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	"golang.org/x/sync/semaphore"

	"seqfs/internal/parallel"
	"seqfs/internal/storage/internal/retry"
)

const (
	maxParts = 10_000 // S3's limit
	// sendBudget is the bytes in all parts on their way. A larger part travels alone.
	sendBudget = 32 << 20
	// markName is the metadata by which an upload knows its own object.
	markName = "seqfs-upload"
)

var errTooLarge = errors.New("an object that seqfs writes holds at most 1.4 TiB")

// partSize grows with the number of parts before, since an output's size is unknown: from 8 MiB to 256 MiB.
func partSize(before int) int { return 8 << 20 << min(before/1000, 5) }

// An upload is an object that nobody sees until it is published. It makes no request until it outgrows one part.
// Discard may be called at any time, from any goroutine.
type upload struct {
	store   *store
	path    string
	replace bool
	mark    map[string]string
	buffer  []byte // the part being filled

	ctx     context.Context // ends with the first failure
	fail    context.CancelCauseFunc
	budget  *semaphore.Weighted
	sending sync.WaitGroup

	mu    sync.Mutex // keeps Discard from missing a request that is about to start
	id    *string    // of the multipart upload, while there is one
	parts []*types.CompletedPart
}

func (s *store) newUpload(path string, replace bool) *upload {
	u := &upload{
		store: s, path: path, replace: replace, mark: map[string]string{markName: rand.Text()},
		budget: semaphore.NewWeighted(sendBudget),
	}
	u.ctx, u.fail = context.WithCancelCause(context.Background())
	return u
}

func (u *upload) key() *string { return aws.String(keyOf(u.path)) }

func (u *upload) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if len(u.buffer) == partSize(len(u.parts)) {
			if err := u.sendBuffer(); err != nil {
				return len(p) - len(rest), err
			}
			u.buffer = make([]byte, 0, partSize(len(u.parts)))
		}
		n := min(len(rest), partSize(len(u.parts))-len(u.buffer))
		u.buffer, rest = append(u.buffer, rest[:n]...), rest[n:]
	}
	return len(p), context.Cause(u.ctx)
}

// sendBuffer starts the buffer on its way as the next part, once the budget has room.
func (u *upload) sendBuffer() error {
	data := u.buffer
	weight := int64(min(len(data), sendBudget))
	if u.budget.Acquire(u.ctx, weight) != nil {
		return context.Cause(u.ctx)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if err := u.prepareForPart(); err != nil {
		u.fail(err)
		return err
	}
	part := &types.CompletedPart{PartNumber: aws.Int32(int32(len(u.parts) + 1))}
	u.parts, u.buffer = append(u.parts, part), nil
	u.sending.Go(func() {
		defer u.budget.Release(weight)
		if err := parallel.Guard(func() error { return u.sendPart(part, data) }); err != nil {
			u.fail(err)
		}
	})
	return nil
}

func (u *upload) prepareForPart() error {
	s := u.store
	switch {
	case u.ctx.Err() != nil:
		return context.Cause(u.ctx)
	case len(u.parts) == maxParts:
		return retry.Failure("write", s.URL(u.path), errTooLarge)
	case u.id != nil:
		return nil
	}
	// Discard does not cancel this request, since it needs the reply.
	return s.call(context.Background(), s.limits, "write", u.path, func(ctx context.Context, attempt option) error {
		request := &awss3.CreateMultipartUploadInput{Bucket: &s.bucket, Key: u.key(), Metadata: u.mark}
		reply, err := s.client.CreateMultipartUpload(ctx, request, attempt)
		if err == nil {
			u.id = reply.UploadId
		}
		return err
	})
}

func (u *upload) sendPart(part *types.CompletedPart, data []byte) error {
	s, digest := u.store, digestOf(data)
	return s.call(u.ctx, s.writeLimits, "write", u.path, func(ctx context.Context, attempt option) error {
		reply, err := s.client.UploadPart(ctx, &awss3.UploadPartInput{
			Bucket: &s.bucket, Key: u.key(), UploadId: u.id, PartNumber: part.PartNumber,
			Body: bytes.NewReader(data), ContentMD5: digest,
		}, attempt)
		if err == nil {
			part.ETag = reply.ETag
		}
		return err
	})
}

func digestOf(data []byte) *string {
	sum := md5.Sum(data)
	return aws.String(base64.StdEncoding.EncodeToString(sum[:]))
}

// flush leaves all bytes with the server, and none in memory. Nothing may be written afterwards.
func (u *upload) flush() error {
	if len(u.buffer) > 0 {
		if err := u.sendBuffer(); err != nil {
			return err
		}
	}
	u.sending.Wait()
	return context.Cause(u.ctx)
}

// publish makes the object appear, whole. Without replace, the server refuses if the key is taken.
func (u *upload) publish() error {
	s, send := u.store, u.put
	if len(u.parts) > 0 {
		if err := u.flush(); err != nil {
			return err
		}
		send = u.complete
	}
	err := s.call(u.ctx, s.writeLimits, "create", u.path, send)
	switch {
	case err == nil:
	case (errors.Is(err, fs.ErrExist) || errors.Is(err, fs.ErrNotExist)) && u.isPublished():
	case errors.Is(err, errors.ErrUnsupported) && !u.replace:
		return fmt.Errorf("%w; a server that cannot write only if the name is free needs --force", err)
	default:
		return err
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.id, u.buffer = nil, nil
	return nil
}

func (u *upload) condition() *string {
	if u.replace {
		return nil
	}
	return aws.String("*")
}

func (u *upload) put(ctx context.Context, attempt option) error {
	_, err := u.store.client.PutObject(ctx, &awss3.PutObjectInput{
		Bucket: &u.store.bucket, Key: u.key(), Metadata: u.mark, IfNoneMatch: u.condition(),
		Body: bytes.NewReader(u.buffer), ContentMD5: digestOf(u.buffer),
	}, attempt)
	return err
}

func (u *upload) complete(ctx context.Context, attempt option) error {
	var list types.CompletedMultipartUpload
	for _, part := range u.parts {
		list.Parts = append(list.Parts, *part)
	}
	_, err := u.store.client.CompleteMultipartUpload(ctx, &awss3.CompleteMultipartUploadInput{
		Bucket: &u.store.bucket, Key: u.key(), UploadId: u.id, MultipartUpload: &list, IfNoneMatch: u.condition(),
	}, attempt)
	return err
}

// isPublished reports whether the object is this upload's. A retry is refused if only the first reply was lost.
func (u *upload) isPublished() bool {
	object, err := u.store.headObject(u.path)
	return err == nil && object.Metadata[markName] == u.mark[markName]
}

// Discard aborts the multipart upload, whose parts would otherwise be billed, unseen, for ever.
func (u *upload) Discard() {
	s := u.store
	u.fail(retry.Failure("write", s.URL(u.path), fs.ErrClosed))
	u.mu.Lock()
	defer u.mu.Unlock()
	u.sending.Wait()
	if u.id == nil {
		return
	}
	_ = s.call(context.Background(), s.limits, "abort", u.path, func(ctx context.Context, attempt option) error {
		request := &awss3.AbortMultipartUploadInput{Bucket: &s.bucket, Key: u.key(), UploadId: u.id}
		_, err := s.client.AbortMultipartUpload(ctx, request, attempt)
		return err
	})
	u.id = nil
}
