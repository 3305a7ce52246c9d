package s3

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"

	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"seqfs/internal/storage/internal/retry"
)

var errCredentialProcess = errors.New("the profile's credential_process gave no credentials: run it to see why")

// response returns the HTTP response that err reports. It is blank if there was none.
func response(err error) *http.Response {
	if failure, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && failure.Response != nil &&
		failure.Response.Response != nil {
		return failure.Response.Response
	}
	return &http.Response{}
}

// bucketRegion returns the region that a refusal says the bucket is in, if it says.
func bucketRegion(err error) string { return response(err).Header.Get("X-Amz-Bucket-Region") }

// isGone reports whether err, from a read of a listed range, means that the object was removed or replaced.
func isGone(err error) bool {
	switch response(err).StatusCode {
	case http.StatusNotFound, http.StatusPreconditionFailed, http.StatusRequestedRangeNotSatisfiable:
		return true
	}
	return false
}

// interpret shortens an error of the SDK to its cause, and marks it if it is permanent.
func interpret(err error) error {
	if unsent, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		return unsent.Err
	}
	refusal, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return withoutSecrets(err)
	}
	cause := fmt.Errorf("%s: %s", refusal.ErrorCode(), refusal.ErrorMessage())
	switch status := response(err).StatusCode; {
	case status == http.StatusNotFound:
		return retry.Permanent(fmt.Errorf("%w (%s)", fs.ErrNotExist, refusal.ErrorCode()))
	case status == http.StatusForbidden:
		return retry.Permanent(fmt.Errorf("%w (%w)", fs.ErrPermission, cause))
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests,
		status == http.StatusRequestTimeout, refusal.ErrorCode() == "RequestTimeout":
		return cause
	}
	return retry.Permanent(cause)
}

// withoutSecrets replaces the one error of the SDK that can hold a key: it quotes output that it could not parse.
func withoutSecrets(err error) error {
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		return errCredentialProcess
	}
	return err
}
