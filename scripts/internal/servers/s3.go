package servers

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/cenkalti/backoff/v5"
)

// Bucket is the one bucket of an S3 server.
const Bucket = "archives"

const (
	accessKey = "dummy-access-key"
	secretKey = "dummy-secret-key"
	region    = "us-east-1"
)

// S3 is `rclone serve s3` with its objects in memory. It checks signatures.
type S3 struct {
	// Proxy stands between the server and the clients that use Settings. Put and Upload go round it.
	Proxy *Proxy

	process *exec.Cmd
	client  *s3.Client
}

// StartS3 starts a server with an empty Bucket.
func StartS3() (*S3, error) {
	address, err := freeAddress()
	if err != nil {
		return nil, err
	}
	proxy, err := StartProxy(address.String())
	if err != nil {
		return nil, err
	}
	var log bytes.Buffer
	process := command("rclone", "serve", "s3", ":memory:", "--config", os.DevNull,
		"--addr", address.String(), "--auth-key", accessKey+","+secretKey)
	process.Stderr = &log
	if err := process.Start(); err != nil {
		proxy.Close()
		return nil, err
	}
	s := &S3{Proxy: proxy, process: process, client: s3.New(s3.Options{
		BaseEndpoint: aws.String("http://" + address.String()),
		UsePathStyle: true,
		Region:       region,
		Credentials:  credentials.NewStaticCredentialsProvider(accessKey, secretKey, ""),
		HTTPClient:   LoopbackClient(),
		Retryer:      aws.NopRetryer{},
	})}
	ctx := context.Background()
	_, err = backoff.Retry(ctx, func() (*s3.CreateBucketOutput, error) {
		return s.client.CreateBucket(ctx, &s3.CreateBucketInput{Bucket: aws.String(Bucket)})
	}, backoff.WithBackOff(backoff.NewConstantBackOff(50*time.Millisecond)), backoff.WithMaxElapsedTime(30*time.Second))
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("start rclone: %w\n%s", err, &log)
	}
	return s, nil
}

// Settings returns the environment variables, for Isolate, that lead a client through Proxy and nowhere else.
func (s *S3) Settings() []string {
	return []string{
		"AWS_ENDPOINT_URL=http://" + s.Proxy.Addr(),
		"AWS_ACCESS_KEY_ID=" + accessKey,
		"AWS_SECRET_ACCESS_KEY=" + secretKey,
		"AWS_REGION=" + region,
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull,
		"AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// Put creates or replaces an object.
func (s *S3) Put(key string, data []byte) error {
	_, err := s.client.PutObject(context.Background(),
		&s3.PutObjectInput{Bucket: aws.String(Bucket), Key: &key, Body: bytes.NewReader(data)})
	return err
}

// Get returns an object.
func (s *S3) Get(key string) ([]byte, error) {
	object, err := s.client.GetObject(context.Background(), &s3.GetObjectInput{Bucket: aws.String(Bucket), Key: &key})
	if err != nil {
		return nil, err
	}
	defer object.Body.Close()
	return io.ReadAll(object.Body)
}

// Uploads counts the multipart uploads that are neither complete nor aborted.
func (s *S3) Uploads() (int, error) {
	list, err := s.client.ListMultipartUploads(context.Background(),
		&s3.ListMultipartUploadsInput{Bucket: aws.String(Bucket)})
	if err != nil {
		return 0, err
	}
	return len(list.Uploads), nil
}

// Upload copies a local file to key, or a local directory to the objects below key. It returns the copy's URL.
func (s *S3) Upload(local, key string) (string, error) {
	return "s3://" + Bucket + "/" + key, filepath.WalkDir(local, func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		below, err := filepath.Rel(local, file)
		if err != nil {
			return err
		}
		data, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		return s.Put(path.Join(key, below), data)
	})
}

// Close stops the server and its proxy.
func (s *S3) Close() {
	s.Proxy.Close()
	kill(s.process)
}

// LoopbackClient returns an HTTP client for the AWS SDK that dials nothing but loopback.
func LoopbackClient() *awshttp.BuildableClient {
	return awshttp.NewBuildableClient().WithDialerOptions(func(dialer *net.Dialer) {
		dialer.Control = func(_, address string, _ syscall.RawConn) error { return requireLoopback(address) }
	})
}
