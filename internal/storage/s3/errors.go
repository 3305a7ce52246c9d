package s3

import (
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"seqfs/internal/storage/internal/retry"
)

var (
	errNoBucket          = fmt.Errorf("%w (NoSuchBucket)", fs.ErrNotExist)
	errNoCredentials     = errors.New("no AWS credentials")
	errCredentialProcess = errors.New("the profile's credential_process gave no credentials: run it to see why")
	errMalformedURL      = errors.New("a URL in the AWS settings is malformed")
)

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

// isStale reports whether newer credentials could mend err.
func isStale(err error) bool {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		switch refusal.ErrorCode() {
		case "ExpiredToken", "InvalidToken", "TokenRefreshRequired", "InvalidAccessKeyId":
			return true
		case "BadRequest": // all that the reply to a HEAD says of an expired token
			return true
		}
	}
	return errors.Is(err, errNoCredentials)
}

// interpret shortens an error of the SDK to its cause, and marks it if it is permanent.
func interpret(err error) error {
	if errors.Is(err, errNoCredentials) {
		return retry.Permanent(err)
	}
	if unsent, ok := errors.AsType[*smithyhttp.RequestSendError](err); ok {
		return retry.Unsent(unsent.Err)
	}
	refusal, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return withoutSecrets(err)
	}
	cause := fmt.Errorf("%s: %s", refusal.ErrorCode(), refusal.ErrorMessage())
	switch status := response(err).StatusCode; {
	case refusal.ErrorCode() == "NoSuchBucket":
		return retry.Permanent(errNoBucket)
	case status == http.StatusNotFound:
		return retry.Permanent(fmt.Errorf("%w (%s)", fs.ErrNotExist, refusal.ErrorCode()))
	case refusal.ErrorCode() == "SignatureDoesNotMatch", refusal.ErrorCode() == "InvalidAccessKeyId":
		return retry.Permanent(cause) // not ErrPermission, which leaves hope that another request is allowed
	case status == http.StatusForbidden:
		return retry.Permanent(fmt.Errorf("%w (%w)", fs.ErrPermission, cause))
	case status == http.StatusPreconditionFailed:
		return retry.Permanent(fs.ErrExist)
	case status == http.StatusNotImplemented:
		return retry.Permanent(fmt.Errorf("%w (%w)", errors.ErrUnsupported, cause))
	case status == http.StatusOK, // an upload can fail after the status of its completion has been sent
		refusal.ErrorCode() == "ConditionalRequestConflict", refusal.ErrorCode() == "BadDigest":
		return cause
	case status >= http.StatusInternalServerError, status == http.StatusTooManyRequests,
		status == http.StatusRequestTimeout, refusal.ErrorCode() == "RequestTimeout":
		return cause
	}
	return retry.Permanent(cause)
}

// withoutSecrets rewords the errors of the SDK that can hold a secret: those that quote a URL, which may have a
// password or a token in any part, or the output of a credential process.
func withoutSecrets(err error) error {
	if _, ok := errors.AsType[*processcreds.ProviderError](err); ok {
		return errCredentialProcess
	}
	failure, ok := errors.AsType[*url.Error](err)
	switch {
	case ok && failure.Op == "parse", err != nil && quotesEndpoint(err.Error()):
		return errMalformedURL
	case !ok:
		return err
	}
	return errors.New(strings.ReplaceAll(err.Error(), failure.Error(), failure.Err.Error()))
}

// quotesEndpoint knows the SDK's complaints about an endpoint by their words, since they have no type.
func quotesEndpoint(message string) bool {
	return strings.Contains(message, "Failed to parse uri") || strings.Contains(message, "was not a valid URI")
}
