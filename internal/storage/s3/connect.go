package s3

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"seqfs/internal/storage/internal/retry"
)

// Options are the AWS command line's flags of the same names.
type Options struct {
	NoSignRequest bool
	RequesterPays bool
}

// An identity is one loading of the user's credentials. Its provider is nil if requests go unsigned.
type identity struct{ provider aws.CredentialsProvider }

func (s *store) connect(options Options, sdk ...func(*config.LoadOptions) error) error {
	if options.NoSignRequest && options.RequesterPays {
		return errors.New("--requester-pays needs signed requests: leave out --no-sign-request")
	}
	ctx, cancel := context.WithTimeout(context.Background(), s.limits.Deadline)
	defer cancel()
	s.sdk = append(slices.Clip(sdk), config.WithLogger(logging.Nop{}))
	settings, err := config.LoadDefaultConfig(ctx, s.sdk...)
	if err == nil && settings.Region == "" {
		// The credentials of a role need the region too, so all is loaded again.
		s.sdk = append(s.sdk, config.WithDefaultRegion(instanceRegion(ctx, settings)))
		settings, err = config.LoadDefaultConfig(ctx, s.sdk...)
	}
	if err != nil {
		return err
	}
	if options.NoSignRequest {
		settings.Credentials = nil
	}
	s.region.Store(settings.Region)
	s.identity.Store(&identity{settings.Credentials})
	s.client = awss3.NewFromConfig(settings, func(o *awss3.Options) { s.configure(o, options) })
	if err := checkEndpoint(s.client.Options().BaseEndpoint); err != nil {
		return err
	}
	return s.identity.Load().check(ctx)
}

// instanceRegion is the AWS command line's last resort: the region of the EC2 instance, if this is one.
func instanceRegion(ctx context.Context, settings aws.Config) string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	metadata := imds.NewFromConfig(settings, func(o *imds.Options) { o.Retryer = aws.NopRetryer{} })
	reply, err := metadata.GetRegion(ctx, nil)
	if err != nil || reply.Region == "" {
		return "us-east-1"
	}
	return reply.Region
}

func (s *store) configure(o *awss3.Options, options Options) {
	o.UsePathStyle = o.BaseEndpoint != nil // other servers seldom have a DNS name for each bucket
	o.Retryer = aws.NopRetryer{}           // call retries, and covers the body as well
	o.HTTPSignerV4 = proxySafeSigner{v4.NewSigner(func(o *v4.SignerOptions) { o.DisableURIPathEscaping = true })}
	// Uploads carry an MD5, which every server knows. S3 has no checksum for a range.
	o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
	o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	if options.RequesterPays {
		o.APIOptions = append(o.APIOptions, smithyhttp.SetHeaderValue("X-Amz-Request-Payer", "requester"))
	}
	if client, ok := o.HTTPClient.(*awshttp.BuildableClient); ok {
		o.HTTPClient = client.WithTransportOptions(s.limits.Tune)
	}
}

// checkEndpoint refuses what the SDK would refuse, but without quoting it.
func checkEndpoint(endpoint *string) error {
	if endpoint == nil {
		return nil
	}
	u, err := url.Parse(*endpoint)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.RawQuery != "" {
		return errors.New("write AWS_ENDPOINT_URL, or the profile's endpoint_url, as https://HOST[:PORT][/PATH]")
	}
	return nil
}

// check fetches the credentials if need be. The SDK retries that itself, so a failure is no outage to wait out.
func (i *identity) check(ctx context.Context) error {
	if i.provider == nil {
		return nil
	}
	if _, err := i.provider.Retrieve(ctx); err != nil {
		return fmt.Errorf("%w (a public bucket needs --no-sign-request): %w", errNoCredentials, withoutSecrets(err))
	}
	return nil
}

// reload replaces a stale identity, unless another request has. The SDK renews only the credentials whose end it
// knows, and not those that some tool keeps fresh in ~/.aws/credentials.
func (s *store) reload(ctx context.Context, stale *identity) error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	if s.identity.Load() != stale || stale.provider == nil {
		return nil
	}
	settings, err := config.LoadDefaultConfig(ctx, s.sdk...)
	if err == nil {
		s.identity.Store(&identity{settings.Credentials})
	}
	return withoutSecrets(err)
}

// proxySafeSigner leaves Accept-Encoding unsigned, as the AWS command line does. Google's front end rewrites it.
type proxySafeSigner struct{ signer *v4.Signer }

func (p proxySafeSigner) SignHTTP(
	ctx context.Context, credentials aws.Credentials, request *http.Request, payloadHash, service, region string,
	at time.Time, options ...func(*v4.SignerOptions),
) error {
	request.Header.Del("Accept-Encoding")
	defer request.Header.Set("Accept-Encoding", "identity")
	return p.signer.SignHTTP(ctx, credentials, request, payloadHash, service, region, at, options...)
}

// An option adapts the client to one attempt.
type option = func(*awss3.Options)

// A request makes one call to the client, and passes it the attempt's option.
type request func(ctx context.Context, attempt option) error

// call makes a request within limits. It follows the bucket to its region, and reloads stale credentials once.
func (s *store) call(ctx context.Context, limits retry.Limits, op, path string, send request) error {
	hasReloaded := false
	return limits.Do(ctx, op, s.URL(path), func(ctx context.Context) error {
		region, user := s.region.Load().(string), s.identity.Load()
		err := user.check(ctx)
		if err == nil {
			err = send(ctx, func(o *awss3.Options) {
				o.Region, o.Credentials = region, user.provider
				o.HTTPClient = retry.Watched{Sender: o.HTTPClient, Stall: limits.Stall}
			})
		}
		if actual := bucketRegion(err); actual != "" && actual != region {
			s.region.Store(actual)
			return withoutSecrets(err)
		}
		if isStale(err) && !hasReloaded {
			hasReloaded = true
			return errors.Join(withoutSecrets(err), retry.Permanent(s.reload(ctx, user)))
		}
		return interpret(err)
	})
}
